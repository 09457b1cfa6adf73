// Z3 chooses which comparisons hold. The theory of texts then finds texts for them, or tells Z3 why there are none.
import { getOrInsert } from "../../util/caches";
import { Circuit } from "./logic/circuit";
import { all, FALSE, not, TRUE, type Bool, type Formula } from "./logic/formula";
import { OutOfTime, Z3 } from "./logic/z3";
import { Solution } from "./solution";
import { Lemmas } from "./texts/lemmas";
import { Atom } from "./texts/relations";
import { Theory, type Literal } from "./texts/theory";
import { Some, type UnknownList } from "./values/lists";
import { Doubt } from "./values/unknowns";

/** A query gives up once it has passed over this many choices with no proof that they are impossible. */
const MOST_PASSED_OVER = 24;
/** All that Z3 has been told slows each later question. */
const QUESTIONS_REMEMBERED = 12;

/** What the queries about one set of unknowns share. */
export class Solver {
  readonly theory = new Theory();
  lemmas = new Lemmas();
  #asked = 0;
  #start = performance.now();

  private constructor(
    readonly z3: Z3,
    readonly limitMs: number,
  ) {}

  static lend<T>(limitMs: number, job: (solver: Solver) => Promise<T>): Promise<T> {
    return Z3.lend((z3) => job(new Solver(z3, limitMs)));
  }

  /** Earlier queries are of no use after this. */
  forget(): void {
    this.z3.forget();
    this.lemmas = new Lemmas();
  }

  restartClock(): void {
    this.#start = performance.now();
  }

  /** @throws OutOfTime */
  timeLeft(): number {
    const ms = this.#start + this.limitMs - performance.now();
    if (ms <= 0) throw new OutOfTime();
    return ms;
  }

  query(...goals: Bool[]): Query {
    const query = new Query(this);
    for (const goal of all(goals) === FALSE ? [FALSE] : goals) query.require(goal);
    return query;
  }

  /** False only with a proof. Earlier queries are of no use after it. @throws OutOfTime */
  async isPossible(...goals: Bool[]): Promise<boolean> {
    if (all(goals).isConstant) return all(goals) === TRUE;
    if (++this.#asked % QUESTIONS_REMEMBERED === 0) this.forget();
    const query = this.query(...goals);
    return (await query.next(false)) !== undefined || !query.isExhaustive;
  }
}

/** Goes through the ways in which some goals can hold. */
export class Query {
  readonly #circuit = new Circuit();
  readonly #goals: Bool[] = [];
  readonly #passedOver: Bool[] = [];
  readonly #instances = new Set<Bool>();
  readonly #clashes = new Map<string, number>();
  /** What no solution has had to give up yet: each wish, and for each doubt the claim that it is false. */
  readonly #hopes = new Set<Bool>();
  readonly #wishes: Bool[] = [];

  constructor(readonly solver: Solver) {}

  /** Nothing was passed over without a proof that it is impossible. */
  get isExhaustive(): boolean {
    return this.#passedOver.length === 0;
  }

  require(goal: Bool): void {
    this.#goals.push(goal);
    this.#include(goal);
  }

  /** Later solutions meet it as long as some can. */
  prefer(wish: Bool): void {
    this.#wishes.push(wish);
    this.#hopes.add(wish);
    this.#include(wish);
  }

  /** Asks for other solutions: ones that do without one of its doubts, or else without something else in it. */
  passOver({ truths }: Solution): void {
    const doubts = truths.filter(({ meaning }) => meaning instanceof Doubt);
    this.#skip(doubts.length > 0 ? doubts : truths);
  }

  #include(claim: Bool): void {
    const variables = this.#circuit.add(claim);
    for (const lemma of this.solver.lemmas.about(variables)) this.solver.z3.assert(lemma);
    for (const each of variables) {
      if (each.meaning instanceof Doubt) this.#hopes.add(not(each));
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
  async next(avoidsDoubts = true): Promise<Solution | undefined> {
    while (this.#passedOver.length < MOST_PASSED_OVER && !this.#goals.includes(FALSE)) {
      const assumptions = [...this.#goals, ...this.#passedOver, ...(avoidsDoubts ? this.#hopes : [])];
      const answer = await this.solver.z3.check(assumptions, this.#circuit.variables, this.solver.timeLeft());
      if ("clash" in answer) {
        if (!avoidsDoubts || answer.clash.filter((claim) => this.#hopes.delete(claim)).length === 0) break;
      } else {
        const solution = this.#examine(answer.values);
        if (solution) return solution;
      }
    }
    return undefined;
  }

  /** Makes a solution of Z3's choice, or else tells Z3 what is wrong with it. */
  #examine(values: readonly number[]): Solution | undefined {
    const circuit = this.#circuit;
    // With fewer comparisons holding, an example is plainer. Only Z3's own are sure to respect what it has been told.
    for (const keepsComparisons of [false, true]) {
      if (
        !circuit.settle(
          values,
          ({ meaning }) => !keepsComparisons || !(meaning instanceof Atom || meaning instanceof Some),
        )
      )
        return this.#skip(circuit.variables.filter(({ sort }, at) => sort === "truth" && values[at]));
      const chosen = this.#grounds();
      if (!chosen) return undefined;
      const claims = new Map<Literal, Bool>();
      for (const [each, value] of chosen)
        if (each.meaning instanceof Atom)
          claims.set({ atom: each.meaning, holds: value === 1 }, value ? each : not(each));
      const literals = [...claims.keys()];
      const claimsOf = (some: readonly Literal[]): Bool[] => some.map((literal) => claims.get(literal)!);
      const found = this.solver.theory.solve(literals);
      if (found && "textOf" in found) return new Solution(chosen, found.textOf);
      if (found) for (const clash of found.clashes) this.#learn(clash, claimsOf(clash));
      else if (keepsComparisons)
        this.#skip(claimsOf(literals.filter(({ atom, holds }) => holds || atom.right.text === undefined)));
    }
    return undefined;
  }

  /**
   * Tells Z3 of a clash. Given hundreds of rules on one fact it would try each in turn, so once it has come back with
   * another text in the same place, all the others are tried for it.
   */
  #learn(clash: readonly Literal[], claims: readonly Bool[]): void {
    const { z3, theory } = this.solver;
    z3.assert(not(all(claims)));
    clash.forEach(({ atom: { left }, holds }, at) => {
      const place = `${left.key} ${all(claims.toSpliced(at, 1)).key}`;
      this.#clashes.set(place, (this.#clashes.get(place) ?? 0) + 1);
      for (const other of holds && this.#clashes.get(place) === 2 ? this.#circuit.variables : []) {
        const atom = other.meaning;
        if (!(atom instanceof Atom) || atom.left.key !== left.key) continue;
        this.solver.timeLeft();
        if (theory.isClash(clash.with(at, { atom, holds }))) z3.assert(not(all(claims.with(at, other))));
      }
    });
  }

  #skip(claims: readonly Bool[]): undefined {
    this.#passedOver.push(not(all(claims)));
  }

  /** The variables that the goals rest on. Undefined if Z3 must first be told more of the lists among them. */
  #grounds(): Map<Formula, number> | undefined {
    const [justify, chosen] = [this.#circuit.justifier(), new Map<Formula, number>()];
    const claims = new Set([...this.#goals, ...this.#wishes.filter((wish) => this.#hopes.has(wish))]);
    const lists = new Map<UnknownList, Record<"holding" | "failing", Some[]>>();
    const missing = new Set<Bool>();
    for (let known = 0; known < claims.size;) {
      // A set's iterator also reaches what is added meanwhile.
      for (const claim of claims) {
        for (const each of justify(claim)) {
          const { meaning, definition } = each;
          const value = this.#circuit.valueOf(each);
          chosen.set(each, value);
          if (definition) claims.add(definition());
          if (meaning instanceof Some)
            getOrInsert(lists, meaning.list, () => ({ holding: [], failing: [] }))[value ? "holding" : "failing"].push(
              meaning,
            );
        }
      }
      known = claims.size;
      for (const [list, { holding, failing }] of lists) {
        const instances = [
          list.hasRoomFor(holding),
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
