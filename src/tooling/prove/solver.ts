// A lazy SMT solver. Z3 handles Booleans and numbers, and sees each comparison of strings as a Boolean variable. Once
// Z3 has chosen which comparisons hold, the string theory either finds strings that fit, or gives Z3 a conflict to
// learn.
import { getOrInsert } from "../../util/caches";
import { Circuit } from "./logic/circuit";
import { all, FALSE, not, TRUE, type Bool, type Formula } from "./logic/formula";
import { SolverTimeout, Z3 } from "./logic/z3";
import { Solution } from "./solution";
import { Lemmas } from "./strings/lemmas";
import { StringAtom } from "./strings/relations";
import { restrictToSamples } from "./strings/script-samples";
import { isScriptRelation } from "./strings/scripts";
import type { StringTerm } from "./strings/terms";
import { StringTheory, type TheoryLiteral } from "./strings/theory";
import { Existential, type ListVariable } from "./values/lists";
import { Approximation } from "./values/variables";

/** A query gives up once it has excluded this many assignments without proof that they are impossible. */
const MAX_EXCLUSIONS = 24;
const MAX_SCRIPT_EXCLUSIONS = 2;
/** Z3 is reset this often, since everything asserted so far slows each later query. */
const QUERIES_BETWEEN_RESETS = 12;

/** What a series of queries shares: the Z3 context, the string theory and the time limit. */
export class Solver {
  readonly theory = new StringTheory();
  lemmas = new Lemmas();
  #queryCount = 0;
  #start = performance.now();

  private constructor(
    readonly z3: Z3,
    readonly limitMs: number,
  ) {}

  static use<T>(limitMs: number, job: (solver: Solver) => Promise<T>): Promise<T> {
    return Z3.use((z3) => job(new Solver(z3, limitMs)));
  }

  /** Clears all assertions. Queries that were made earlier must not be used afterwards. */
  reset(): void {
    this.z3.reset();
    this.lemmas = new Lemmas();
  }

  restartClock(): void {
    this.#start = performance.now();
  }

  /**
   * The milliseconds until the time limit.
   *
   * @throws SolverTimeout
   */
  timeLeft(): number {
    const ms = this.#start + this.limitMs - performance.now();
    if (ms <= 0) throw new SolverTimeout();
    return ms;
  }

  query(...goals: Bool[]): SolverQuery {
    const query = new SolverQuery(this);
    for (const goal of all(goals) === FALSE ? [FALSE] : goals) query.require(goal);
    return query;
  }

  /**
   * False only if it is proved that the goals cannot all hold. It may reset the solver, which ends earlier queries.
   *
   * @throws SolverTimeout
   */
  async isSatisfiable(...goals: Bool[]): Promise<boolean> {
    if (all(goals).isConstant) return all(goals) === TRUE;
    if (++this.#queryCount % QUERIES_BETWEEN_RESETS === 0) this.reset();
    const query = this.query(...goals);
    return (await query.next(false)) !== undefined || !query.isExhaustive;
  }
}

/** Enumerates the solutions of a set of goals. */
export class SolverQuery {
  readonly #circuit = new Circuit();
  readonly #goals: Bool[] = [];
  readonly #exclusions: Bool[] = [];
  readonly #instances = new Set<Bool>();
  readonly #conflictCounts = new Map<string, number>();
  /** Assumed until a conflict rules them out: each preference, and that each approximation flag is false. */
  readonly #softConstraints = new Set<Bool>();
  readonly #preferences: Bool[] = [];
  /** The scripts that have been restricted to samples, by their terms' keys. */
  readonly #sampled = new Set<string>();
  /** Those restrictions, each with its `isSample`. They are assumed until a conflict rules them out. */
  readonly #sampleClaims = new Map<Bool, Bool>();

  /** The comparisons of the assignments that the string theory could neither satisfy nor refute. */
  readonly undecided: StringAtom[] = [];

  constructor(readonly solver: Solver) {}

  /** True if no assignment was excluded without proof. Only then does finding no solution prove that there is none. */
  get isExhaustive(): boolean {
    return this.#exclusions.length === 0;
  }

  /** Where no sample fits a script, further guesses are slow and rarely succeed. */
  get #maxExclusions(): number {
    return this.#sampleClaims.size < this.#sampled.size ? MAX_SCRIPT_EXCLUSIONS : MAX_EXCLUSIONS;
  }

  require(goal: Bool): void {
    this.#goals.push(goal);
    this.#include(goal);
  }

  /** Adds a soft constraint, which later solutions satisfy as long as some solution can. */
  prefer(preference: Bool): void {
    this.#preferences.push(preference);
    this.#softConstraints.add(preference);
    this.#include(preference);
  }

  /**
   * Blocks a solution. Later ones must drop one of its approximations or, if it has none, one of its true variables.
   */
  exclude({ trueVariables }: Solution): void {
    const approximations = trueVariables.filter(({ meaning }) => meaning instanceof Approximation);
    this.#excludeAll(approximations.length > 0 ? approximations : trueVariables);
  }

  #include(claim: Bool): void {
    const variables = this.#circuit.add(claim);
    for (const lemma of this.solver.lemmas.about(variables)) this.solver.z3.assert(lemma);
    for (const each of variables) {
      if (each.meaning instanceof Approximation) this.#softConstraints.add(not(each));
      if (each.definition) this.#assert(each.definition());
    }
  }

  #assert(claim: Bool): void {
    this.solver.z3.assert(claim);
    this.#include(claim);
  }

  /**
   * The next solution, or undefined if none is found.
   *
   * @param prefersExact If true, a solution relies on approximations only if there is none without them. If false, the
   *   search also ends once it can no longer prove that there is no solution.
   * @throws SolverTimeout
   */
  async next(prefersExact = true): Promise<Solution | undefined> {
    while (this.#exclusions.length < (prefersExact ? this.#maxExclusions : 1) && !this.#goals.includes(FALSE)) {
      const soft = [...this.#sampleClaims.keys(), ...(prefersExact ? this.#softConstraints : [])];
      const assumptions = [...this.#goals, ...this.#exclusions, ...soft];
      const answer = await this.solver.z3.check(assumptions, this.#circuit.variables, this.solver.timeLeft());
      if ("unsatCore" in answer) {
        const dropped = answer.unsatCore.filter((claim) => this.#softConstraints.delete(claim));
        if (dropped.length > 0) continue;
        const restriction = answer.unsatCore.find((claim) => this.#sampleClaims.delete(claim));
        if (!restriction) break;
        this.#circuit.release(restriction);
      } else {
        const solution = this.#checkModel(answer.values, prefersExact);
        if (solution) return solution;
      }
    }
    return undefined;
  }

  /**
   * Checks Z3's assignment against the theories of lists and strings. Returns a solution, or tells Z3 what is wrong.
   */
  #checkModel(values: readonly number[], needsExample: boolean): Solution | undefined {
    const circuit = this.#circuit;
    // First try with as few true comparisons as possible, which gives a simpler example. Then try Z3's own choice,
    // which alone is sure to respect all that Z3 has learnt.
    for (const keepsComparisons of [false, true]) {
      if (
        !circuit.minimise(
          values,
          ({ meaning }) => !keepsComparisons || !(meaning instanceof StringAtom || meaning instanceof Existential),
        )
      )
        return this.#excludeAll(circuit.variables.filter(({ sort }, at) => sort === "boolean" && values[at]));
      const chosen = this.#relevantVariables();
      if (!chosen) return undefined;
      const claims = new Map<TheoryLiteral, Bool>();
      for (const [each, value] of chosen)
        if (each.meaning instanceof StringAtom)
          claims.set({ atom: each.meaning, holds: value === 1 }, value ? each : not(each));
      const literals = [...claims.keys()];
      const claimsOf = (some: readonly TheoryLiteral[]): Bool[] => some.map((literal) => claims.get(literal)!);
      // Samples find a script faster than guesses do, and only an example needs either.
      const script = this.#unsampledScriptIn(literals);
      const found = this.solver.theory.solve(literals, script === undefined);
      if (found && "textOf" in found) return new Solution(chosen, found.textOf);
      if (!found && script && needsExample) return this.#restrict(script);
      if (found) for (const conflict of found.conflicts) this.#learnConflict(conflict, claimsOf(conflict));
      else if (keepsComparisons) {
        this.undecided.push(...literals.map(({ atom }) => atom));
        this.#excludeAll(claimsOf(literals.filter(({ atom, holds }) => holds || atom.right.text === undefined)));
      }
    }
    return undefined;
  }

  #unsampledScriptIn(literals: readonly TheoryLiteral[]): StringTerm | undefined {
    return literals.find(({ atom }) => isScriptRelation(atom.relation) && !this.#sampled.has(atom.left.key))?.atom.left;
  }

  #restrict(script: StringTerm): undefined {
    const { isSample, restriction } = restrictToSamples(script, this.#circuit.variables);
    this.#sampled.add(script.key);
    this.#sampleClaims.set(restriction, isSample);
    this.#include(restriction);
  }

  /**
   * Teaches Z3 a conflict. With hundreds of rules on one fact, Z3 would try their strings one by one. So when a
   * conflict recurs with only one comparison changed, all other comparisons of that term are checked for the same
   * conflict at once.
   */
  #learnConflict(conflict: readonly TheoryLiteral[], claims: readonly Bool[]): void {
    const { z3, theory } = this.solver;
    z3.assert(not(all(claims)));
    conflict.forEach(({ atom: { left }, holds }, at) => {
      const pattern = `${left.key} ${all(claims.toSpliced(at, 1)).key}`;
      this.#conflictCounts.set(pattern, (this.#conflictCounts.get(pattern) ?? 0) + 1);
      for (const other of holds && this.#conflictCounts.get(pattern) === 2 ? this.#circuit.variables : []) {
        const atom = other.meaning;
        if (!(atom instanceof StringAtom) || atom.left.key !== left.key) continue;
        this.solver.timeLeft();
        if (theory.isConflict(conflict.with(at, { atom, holds }))) z3.assert(not(all(claims.with(at, other))));
      }
    });
  }

  #excludeAll(claims: readonly Bool[]): undefined {
    this.#exclusions.push(not(all(claims)));
  }

  /**
   * The variables that the goals depend on, with their values. Undefined if new instances of the list axioms had to be
   * asserted, so that Z3 must be asked again.
   */
  #relevantVariables(): Map<Formula, number> | undefined {
    const [justify, chosen] = [this.#circuit.justifier(), new Map<Formula, number>()];
    const claims = new Set([
      ...this.#goals,
      ...this.#sampleClaims.values(),
      ...this.#preferences.filter((preference) => this.#softConstraints.has(preference)),
    ]);
    const lists = new Map<ListVariable, Record<"holding" | "failing", Existential[]>>();
    const missing = new Set<Bool>();
    for (let known = 0; known < claims.size;) {
      // Iterating over a set also visits the items that are added meanwhile.
      for (const claim of claims) {
        for (const each of justify(claim)) {
          const { meaning, definition } = each;
          const value = this.#circuit.valueOf(each);
          chosen.set(each, value);
          if (definition) claims.add(definition());
          if (meaning instanceof Existential)
            getOrInsert(lists, meaning.list, () => ({ holding: [], failing: [] }))[value ? "holding" : "failing"].push(
              meaning,
            );
        }
      }
      known = claims.size;
      for (const [list, { holding, failing }] of lists) {
        const instances = [
          list.isLongEnoughFor(holding),
          ...failing.flatMap((none) => holding.map((some) => none.appliedTo(some))),
        ];
        for (const instance of instances)
          if (instance !== TRUE) (this.#instances.has(instance) ? claims : missing).add(instance);
      }
    }
    for (const instance of missing) {
      this.#instances.add(instance);
      this.#assert(instance);
    }
    return missing.size > 0 ? undefined : chosen;
  }
}
