// Looks for steps on which two releases differ, or proves that there are none.
import partition from "lodash/partition";
import { getOrInsert } from "../../util/caches";
import type { JsonObject } from "../../util/json";
import type { PlannedTool } from "../../core/engine";
import type { ToolCall } from "../../core/plan/authorize";
import { DIRECTIONS, type Direction } from "../../runtime/planner/compare/plans";
import type { PolicySnapshot } from "../../core/policy/snapshot";
import type { Caller } from "../../core/step/types";
import { askUntilSettled, type Answer } from "./asking";
import { Comparison, type Goal } from "./differences";
import { callOf, findExample, ownSteps, type Replay } from "./examples";
import { all, and, any, not, type Bool } from "./logic/formula";
import { OutOfTime } from "./logic/z3";
import { Inputs } from "./model/inputs";
import { Run } from "./model/run";
import type { Solution } from "./solution";
import { Solver } from "./solver";
import { textIs } from "./values/json";

/** A goal is left once this many examples in a row have shown nothing new. */
const MOST_REPEATS = 3;

/** For each direction. More would take long to find, and longer to read. */
const MOST_EXAMPLES = 40;

/** What the solver expects to differ. */
export interface Trial {
  readonly direction: Direction;
  readonly step: JsonObject;
  /** Set where a scoped toggle has an end. */
  readonly now: number | undefined;
  /** The key of the tool to call, and the call that each caller would make. */
  readonly calls?: { readonly key: string; callOf(tool: PlannedTool, caller: Caller): ToolCall };
}

/** What has been seen to differ. */
export interface Witness {
  /** Plans the step under both releases. It gives nothing unless something differs in the trial's direction. */
  replay(trial: Trial): Promise<{ readonly isNews: boolean } | undefined>;
  has(direction?: Direction, key?: string): boolean;
}

export interface Verdicts {
  /** For each direction in which nothing was found: why that is no proof, unless it is one. */
  readonly doubts: Partial<Record<Direction, string>>;
  /** Some changes have no example, for lack of time or since there are too many. */
  readonly isTruncated: boolean;
}

const anyOf = (goals: readonly Goal[]): Bool => any(goals.map(({ when }) => when));

class Search {
  readonly #comparisons = new Map<string, Comparison>();

  constructor(
    private readonly releases: readonly [PolicySnapshot, PolicySnapshot],
    private readonly changed: ReadonlySet<string>,
    private readonly witness: Witness,
    private readonly solver: Solver,
  ) {}

  #comparison(witnessed: ReadonlySet<string>): Comparison {
    return getOrInsert(this.#comparisons, [...witnessed].join(), () => {
      const { releases, changed } = this;
      const inputs = new Inputs(
        releases.map(({ policy }) => policy),
        witnessed,
      );
      const [before, after] = releases.map(
        (release, at) => new Run(release, inputs, { side: { name: `${at}`, changed } }),
      );
      return new Comparison(before!, after!);
    });
  }

  /** The search tool follows other tools, so its own changes are told only where they are all there is. */
  #goals(comparison: Comparison, direction: Direction): Goal[] {
    const isEcho = ({ tool }: Goal): boolean =>
      direction === "moved" && tool?.origin.defined?.kind === "search" && this.witness.has();
    return comparison.goals(direction).filter((goal) => !isEcho(goal));
  }

  #replayer({ inputs }: Comparison, direction: Direction, { kind, tool }: Goal): Replay<{ isNews: boolean }> {
    return (step, solution) => {
      const key = kind === "call" ? solution.text(solution.case(tool!.origin.key)) : undefined;
      const calls: Trial["calls"] =
        key === undefined ? key : { key, callOf: (planned, caller) => callOf(planned, caller, inputs, solution) };
      return this.witness.replay({ direction, step, now: inputs.scopes.momentOf(solution), calls });
    };
  }

  async #show(
    comparison: Comparison,
    direction: Direction,
    goal: Goal,
    solution: Solution,
  ): ReturnType<Witness["replay"]> {
    for (const step of ownSteps(comparison.inputs, solution)) {
      const shown = await this.#replayer(comparison, direction, goal)(step, solution);
      if (shown) return shown;
    }
    return undefined;
  }

  /** Finds one difference of that direction. */
  decide(direction: Direction): Promise<Answer<unknown>> {
    return askUntilSettled(this.solver, async (witnessed, obstacles) => {
      if (this.witness.has(direction)) return true;
      const comparison = this.#comparison(witnessed);
      const goals = this.#goals(comparison, direction);
      for (const [at, goal] of goals.entries()) {
        // Most differences show in the first goal. Where there are none, one question settles all the others.
        if (at === 1 && !(await this.solver.isPossible(comparison.premise, anyOf(goals.slice(1))))) break;
        const [query, replay] = [
          this.solver.query(comparison.premise, goal.when),
          this.#replayer(comparison, direction, goal),
        ];
        if (await findExample(query, comparison.inputs, replay, obstacles)) return true;
      }
      return undefined;
    });
  }

  /**
   * Finds more examples of a direction that has one.
   *
   * @returns False if there are too many.
   * @throws OutOfTime
   */
  async list(direction: Direction): Promise<boolean> {
    const comparison = this.#comparison(new Set());
    const [ofPacks, others] = partition(this.#goals(comparison, direction), ({ tool }) => tool?.origin.defined);
    await this.#listByTool(comparison, direction, ofPacks);
    return this.#listByRule(comparison, direction, others);
  }

  /** Shows each tool of a pack that changes in some ordinary step. */
  async #listByTool(comparison: Comparison, direction: Direction, goals: readonly Goal[]): Promise<void> {
    const query = this.solver.query(comparison.premise);
    let open = goals.map((goal) => ({ ...goal, when: and(goal.when, textIs(goal.tool!.spelt("id"), goal.tool!.id)) }));
    while ((open = open.filter(({ tool }) => !this.witness.has(direction, tool!.id))).length > 0) {
      query.require(anyOf(open));
      const solution = await query.next();
      const goal = solution?.doubts.length === 0 && open.find(({ when }) => solution.holds(when));
      if (!goal) return;
      await this.#show(comparison, direction, goal, solution);
      open = open.filter((each) => each !== goal);
    }
  }

  /** Shows each changed rule that has an effect on the tools of a step. */
  async #listByRule(comparison: Comparison, direction: Direction, goals: readonly Goal[]): Promise<boolean> {
    const explained = new Map<string, string[][]>();
    let examples = 0;
    for (const goal of goals) {
      const effects = comparison.effectsOn(goal.tool, this.changed);
      // A rule that takes a tool away stops the host's calls to it too, which is no news.
      const causes = getOrInsert(explained, goal.kind === "call" ? "surface" : goal.kind, () => []);
      const without = (rules: readonly string[]): Bool => not(all(rules.map((rule) => effects.get(rule)!)));
      const query = this.solver.query(comparison.premise, goal.when, ...causes.map(without));
      for (let repeats = 0; repeats < MOST_REPEATS;) {
        const solution = await query.next();
        const shown = solution && (await this.#show(comparison, direction, goal, solution));
        if (!shown) break;
        if (shown.isNews && ++examples >= MOST_EXAMPLES) return false;
        repeats = shown.isNews ? 0 : repeats + 1;
        causes.push([...effects].flatMap(([rule, when]) => (solution.holds(when) ? rule : [])));
        query.require(without(causes.at(-1)!));
      }
    }
    return true;
  }
}

/** Whether there is a difference of each direction is settled first. What time is left goes to listing them. */
export function compareReleases(
  releases: readonly [PolicySnapshot, PolicySnapshot],
  changed: ReadonlySet<string>,
  witness: Witness,
  timeoutMs: number,
): Promise<Verdicts> {
  return Solver.lend(timeoutMs, async (solver) => {
    const search = new Search(releases, changed, witness, solver);
    const doubts: Verdicts["doubts"] = {};
    for (const direction of DIRECTIONS) {
      doubts[direction] = (await search.decide(direction)).reason;
    }
    try {
      let isTruncated = false;
      for (const direction of DIRECTIONS)
        if (witness.has(direction) && !(await search.list(direction))) isTruncated = true;
      return { doubts, isTruncated };
    } catch (error) {
      if (error instanceof OutOfTime) return { doubts, isTruncated: true };
      throw error;
    }
  });
}
