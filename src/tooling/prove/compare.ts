// Searches for steps on which two policy snapshots differ, or proves that there are none.
import partition from "lodash/partition";
import type { History, PlannedTool, ResultFacts } from "../../core/engine";
import type { ToolCall } from "../../core/plan/authorize";
import type { PolicySnapshot } from "../../core/policy/snapshot";
import type { Caller } from "../../core/step/types";
import { DIRECTIONS, type Direction } from "../../runtime/planner/compare/plans";
import { getOrInsert } from "../../util/caches";
import type { JsonObject } from "../../util/json";
import { RunComparison, type DifferenceGoal } from "./differences";
import { historyOf } from "./example-history";
import { callOf, findExample, directStepsOf, type ReplayStep } from "./examples";
import { all, and, any, not, type Bool } from "./logic/formula";
import { SolverTimeout } from "./logic/z3";
import { SymbolicInputs } from "./model/inputs";
import { SymbolicRun } from "./model/run";
import { solveWithRefinement, type SolverAnswer } from "./refinement";
import type { Solution } from "./solution";
import { Solver, type SolverQuery } from "./solver";
import { textIs } from "./values/json";

/** The search leaves a goal once this many examples in a row have shown nothing new. */
const MAX_REPEATS = 3;

/** The limit for each direction. More examples would take long to find, and longer to read. */
const MAX_EXAMPLES = 40;

export interface PredictedCalls {
  /** The key of the tool to call. */
  readonly key: string;
  /** The conversation's history, as each of the two policies reads it. */
  readonly histories: readonly (History | undefined)[];
  /** Set if the difference shows only once the call has started. */
  readonly result?: ResultFacts;
  callOf(tool: PlannedTool, caller: Caller): ToolCall;
}

/** A step on which the solver expects the two snapshots to differ. Only a replay on the real planner confirms it. */
export interface PredictedDifference {
  readonly direction: Direction;
  readonly step: JsonObject;
  /** The time at which to plan the step. Set only if a scoped toggle expires. */
  readonly now: number | undefined;
  /** Set for a difference in calls or in their results. */
  readonly calls?: PredictedCalls;
}

/** Replays predictions on the real planner, and records the differences that it sees. */
export interface DifferenceRecorder {
  /** Plans the step under both snapshots. Returns undefined unless they differ in the predicted direction. */
  replay(prediction: PredictedDifference): Promise<{ readonly isNew: boolean } | undefined>;
  /** True if a difference has been recorded. The arguments narrow this to one direction and one tool. */
  has(direction?: Direction, key?: string): boolean;
}

export interface ComparisonResult {
  /** For each direction with neither an example nor a proof that there is none: the reason. */
  readonly unknownReasons: Partial<Record<Direction, string>>;
  /** True if some changes have no example, because time ran short or there are too many. */
  readonly isTruncated: boolean;
}

const anyOf = (goals: readonly DifferenceGoal[]): Bool => any(goals.map(({ when }) => when));

class DifferenceSearch {
  readonly #comparisons = new Map<string, RunComparison>();

  constructor(
    private readonly snapshots: readonly [PolicySnapshot, PolicySnapshot],
    private readonly changed: ReadonlySet<string>,
    private readonly recorder: DifferenceRecorder,
    private readonly solver: Solver,
  ) {}

  #comparison(refinedFacts: ReadonlySet<string>): RunComparison {
    return getOrInsert(this.#comparisons, [...refinedFacts].join(), () => {
      const { snapshots, changed } = this;
      const inputs = new SymbolicInputs(
        snapshots.map(({ policy }) => policy),
        refinedFacts,
      );
      const [before, after] = snapshots.map(
        (snapshot, at) => new SymbolicRun(snapshot, inputs, { diffSide: { name: `${at}`, changed } }),
      );
      return new RunComparison(before!, after!);
    });
  }

  /** The search tool comes and goes with other tools, so its own moves are reported only if nothing else changes. */
  #goals(comparison: RunComparison, direction: Direction): DifferenceGoal[] {
    const isSideEffect = ({ tool }: DifferenceGoal): boolean =>
      direction === "moved" && tool?.origin.defined?.kind === "search" && this.recorder.has();
    return comparison.goals(direction).filter((goal) => !isSideEffect(goal));
  }

  #query({ assumptions, inputs }: RunComparison, ...goals: Bool[]): SolverQuery {
    const query = this.solver.query(assumptions, ...goals);
    for (const isKnown of inputs.history.knownParts) query.prefer(isKnown);
    return query;
  }

  #replayer(
    { inputs, before, after }: RunComparison,
    direction: Direction,
    { kind, tool }: DifferenceGoal,
  ): ReplayStep<{ isNew: boolean }> {
    return (step, solution) => {
      const needsResult = kind === "result" || kind === "label";
      const calls: PredictedCalls | undefined =
        kind === "call" || needsResult
          ? {
              key: solution.text(solution.case(tool!.origin.key)),
              histories: [before, after].map(({ draft }) => historyOf(draft, solution)),
              result: needsResult ? (inputs.result.concretize(solution) as ResultFacts) : undefined,
              callOf: (planned, caller) => callOf(planned, caller, inputs, solution),
            }
          : undefined;
      return this.recorder.replay({ direction, step, now: inputs.scopes.timeOf(solution), calls });
    };
  }

  async #replaySolution(
    comparison: RunComparison,
    direction: Direction,
    goal: DifferenceGoal,
    solution: Solution,
  ): ReturnType<DifferenceRecorder["replay"]> {
    for (const step of directStepsOf(comparison.inputs, solution)) {
      const shown = await this.#replayer(comparison, direction, goal)(step, solution);
      if (shown) return shown;
    }
    return undefined;
  }

  /** Finds one difference in the direction, or proves that there is none. */
  findFirst(direction: Direction): Promise<SolverAnswer<unknown>> {
    return solveWithRefinement(this.solver, async (refinedFacts, reasons) => {
      if (this.recorder.has(direction)) return true;
      const comparison = this.#comparison(refinedFacts);
      const goals = this.#goals(comparison, direction);
      for (const [at, goal] of goals.entries()) {
        // Most differences show in the first goal. If there is none, a single query rules out all the other goals.
        if (at === 1 && !(await this.solver.isSatisfiable(comparison.assumptions, anyOf(goals.slice(1))))) break;
        const [query, replay] = [this.#query(comparison, goal.when), this.#replayer(comparison, direction, goal)];
        if (await findExample(query, comparison.inputs, replay, reasons)) return true;
      }
      return undefined;
    });
  }

  /**
   * Finds more examples in a direction that already has one.
   *
   * @returns False if there are too many to list.
   * @throws SolverTimeout
   */
  async findMore(direction: Direction): Promise<boolean> {
    const comparison = this.#comparison(new Set());
    const [ofPacks, others] = partition(this.#goals(comparison, direction), ({ tool }) => tool?.origin.defined);
    await this.#listByTool(comparison, direction, ofPacks);
    return this.#listByRule(comparison, direction, others);
  }

  /** Finds an example for each tool that a pack defines and that changes in a step which needs no approximation. */
  async #listByTool(comparison: RunComparison, direction: Direction, goals: readonly DifferenceGoal[]): Promise<void> {
    const query = this.#query(comparison);
    let open = goals.map((goal) => ({ ...goal, when: and(goal.when, textIs(goal.tool!.nameAs("id"), goal.tool!.id)) }));
    while ((open = open.filter(({ tool }) => !this.recorder.has(direction, tool!.id))).length > 0) {
      query.require(anyOf(open));
      const solution = await query.next();
      const goal = solution?.approximations.length === 0 && open.find(({ when }) => solution.holds(when));
      if (!goal) return;
      await this.#replaySolution(comparison, direction, goal, solution);
      open = open.filter((each) => each !== goal);
    }
  }

  /** Finds an example for each changed rule that affects the tools which a step supplies. */
  async #listByRule(
    comparison: RunComparison,
    direction: Direction,
    goals: readonly DifferenceGoal[],
  ): Promise<boolean> {
    const explained = new Map<string, string[][]>();
    let examples = 0;
    for (const goal of goals) {
      const effects = comparison.effectsOn(goal.tool, this.changed);
      // A rule that removes a tool also stops the host's calls to that tool, which is not worth a second example.
      const causes = getOrInsert(explained, goal.kind === "call" ? "surface" : goal.kind, () => []);
      const without = (rules: readonly string[]): Bool => not(all(rules.map((rule) => effects.get(rule)!)));
      const query = this.#query(comparison, goal.when, ...causes.map(without));
      for (let repeats = 0; repeats < MAX_REPEATS;) {
        const solution = await query.next();
        const shown = solution && (await this.#replaySolution(comparison, direction, goal, solution));
        if (!shown) break;
        if (shown.isNew && ++examples >= MAX_EXAMPLES) return false;
        repeats = shown.isNew ? 0 : repeats + 1;
        causes.push([...effects].flatMap(([rule, when]) => (solution.holds(when) ? rule : [])));
        query.require(without(causes.at(-1)!));
      }
    }
    return true;
  }
}

/**
 * First decides for each direction whether there is any difference, then spends the remaining time on more examples.
 */
export function compareSnapshots(
  snapshots: readonly [PolicySnapshot, PolicySnapshot],
  changed: ReadonlySet<string>,
  recorder: DifferenceRecorder,
  timeoutMs: number,
): Promise<ComparisonResult> {
  return Solver.use(timeoutMs, async (solver) => {
    const search = new DifferenceSearch(snapshots, changed, recorder, solver);
    const unknownReasons: ComparisonResult["unknownReasons"] = {};
    for (const direction of DIRECTIONS) {
      unknownReasons[direction] = (await search.findFirst(direction)).reason;
    }
    try {
      let isTruncated = false;
      for (const direction of DIRECTIONS)
        if (recorder.has(direction) && !(await search.findMore(direction))) isTruncated = true;
      return { unknownReasons, isTruncated };
    } catch (error) {
      if (error instanceof SolverTimeout) return { unknownReasons, isTruncated: true };
      throw error;
    }
  });
}
