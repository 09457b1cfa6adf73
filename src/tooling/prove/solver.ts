// Z3 chooses which comparisons hold. The theory of texts then finds texts for them, or tells Z3 why there are none.
import { getOrInsert } from "../../util/caches";
import { Circuit } from "./logic/circuit";
import { all, FALSE, not, TRUE, type Bool, type Formula } from "./logic/formula";
import { SolverTimeout, Z3 } from "./logic/z3";
import { Solution } from "./solution";
import { Lemmas } from "./strings/lemmas";
import { StringAtom } from "./strings/relations";
import { StringTheory, type TheoryLiteral } from "./strings/theory";
import { Existential, type ListVariable } from "./values/lists";
import { Approximation } from "./values/variables";

/** A query gives up once it has passed over this many choices with no proof that they are impossible. */
const MAX_EXCLUSIONS = 24;
/** All that Z3 has been told slows each later question. */
const QUERIES_BETWEEN_RESETS = 12;

/** What the queries about one set of unknowns share. */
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

  /** Earlier queries are of no use after this. */
  reset(): void {
    this.z3.reset();
    this.lemmas = new Lemmas();
  }

  restartClock(): void {
    this.#start = performance.now();
  }

  /** @throws OutOfTime */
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

  /** False only with a proof. Earlier queries are of no use after it. @throws OutOfTime */
  async isSatisfiable(...goals: Bool[]): Promise<boolean> {
    if (all(goals).isConstant) return all(goals) === TRUE;
    if (++this.#queryCount % QUERIES_BETWEEN_RESETS === 0) this.reset();
    const query = this.query(...goals);
    return (await query.next(false)) !== undefined || !query.isExhaustive;
  }
}

/** Goes through the ways in which some goals can hold. */
export class SolverQuery {
  readonly #circuit = new Circuit();
  readonly #goals: Bool[] = [];
  readonly #exclusions: Bool[] = [];
  readonly #instances = new Set<Bool>();
  readonly #conflictCounts = new Map<string, number>();
  /** What no solution has had to give up yet: each wish, and for each doubt the claim that it is false. */
  readonly #softConstraints = new Set<Bool>();
  readonly #preferences: Bool[] = [];

  constructor(readonly solver: Solver) {}

  /** Nothing was passed over without a proof that it is impossible. */
  get isExhaustive(): boolean {
    return this.#exclusions.length === 0;
  }

  require(goal: Bool): void {
    this.#goals.push(goal);
    this.#include(goal);
  }

  /** Later solutions meet it as long as some can. */
  prefer(preference: Bool): void {
    this.#preferences.push(preference);
    this.#softConstraints.add(preference);
    this.#include(preference);
  }

  /** Asks for other solutions: ones that do without one of its doubts, or else without something else in it. */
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
   * @param avoidsDoubts It gives a solution with doubts only once there is none without.
   * @throws OutOfTime
   */
  async next(prefersExact = true): Promise<Solution | undefined> {
    while (this.#exclusions.length < MAX_EXCLUSIONS && !this.#goals.includes(FALSE)) {
      const assumptions = [...this.#goals, ...this.#exclusions, ...(prefersExact ? this.#softConstraints : [])];
      const answer = await this.solver.z3.check(assumptions, this.#circuit.variables, this.solver.timeLeft());
      if ("unsatCore" in answer) {
        if (!prefersExact || answer.unsatCore.filter((claim) => this.#softConstraints.delete(claim)).length === 0)
          break;
      } else {
        const solution = this.#checkModel(answer.values);
        if (solution) return solution;
      }
    }
    return undefined;
  }

  /** Makes a solution of Z3's choice, or else tells Z3 what is wrong with it. */
  #checkModel(values: readonly number[]): Solution | undefined {
    const circuit = this.#circuit;
    // With fewer comparisons holding, an example is plainer. Only Z3's own are sure to respect what it has been told.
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
      const found = this.solver.theory.solve(literals);
      if (found && "textOf" in found) return new Solution(chosen, found.textOf);
      if (found) for (const conflict of found.conflicts) this.#learnConflict(conflict, claimsOf(conflict));
      else if (keepsComparisons)
        this.#excludeAll(claimsOf(literals.filter(({ atom, holds }) => holds || atom.right.text === undefined)));
    }
    return undefined;
  }

  /**
   * Tells Z3 of a clash. Given hundreds of rules on one fact it would try each in turn, so once it has come back with
   * another text in the same place, all the others are tried for it.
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

  /** The variables that the goals rest on. Undefined if Z3 must first be told more of the lists among them. */
  #relevantVariables(): Map<Formula, number> | undefined {
    const [justify, chosen] = [this.#circuit.justifier(), new Map<Formula, number>()];
    const claims = new Set([
      ...this.#goals,
      ...this.#preferences.filter((preference) => this.#softConstraints.has(preference)),
    ]);
    const lists = new Map<ListVariable, Record<"holding" | "failing", Existential[]>>();
    const missing = new Set<Bool>();
    for (let known = 0; known < claims.size;) {
      // A set's iterator also reaches what is added meanwhile.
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
