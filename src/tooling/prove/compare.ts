// Looks for steps on which two releases differ, or proves that there are none.
import partition from "lodash/partition";
import { getOrInsert } from "../../util/caches";
import type { JsonObject } from "../../util/json";
import type { PlannedTool } from "../../core/engine";
import type { ToolCall } from "../../core/plan/authorize";
import { DIRECTIONS, type Direction } from "../../runtime/planner/compare/plans";
import type { PolicySnapshot } from "../../core/policy/snapshot";
import type { Caller } from "../../core/step/types";
import { solveWithRefinement, type SolverAnswer } from "./refinement";
import { RunComparison, type DifferenceGoal } from "./differences";
import { callOf, findExample, directStepsOf, type ReplayStep } from "./examples";
import { all, and, any, not, type Bool } from "./logic/formula";
import { SolverTimeout } from "./logic/z3";
import { SymbolicInputs } from "./model/inputs";
import { SymbolicRun } from "./model/run";
import type { Solution } from "./solution";
import { Solver } from "./solver";
import { textIs } from "./values/json";

/** A goal is left once this many examples in a row have shown nothing new. */
const MAX_REPEATS = 3;

/** For each direction. More would take long to find, and longer to read. */
const MAX_EXAMPLES = 40;

/** What the solver expects to differ. */
export interface PredictedDifference {
  readonly direction: Direction;
  readonly step: JsonObject;
  /** Set where a scoped toggle has an end. */
  readonly now: number | undefined;
  /** The key of the tool to call, and the call that each caller would make. */
  readonly calls?: { readonly key: string; callOf(tool: PlannedTool, caller: Caller): ToolCall };
}

/** What has been seen to differ. */
export interface DifferenceRecorder {
  /** Plans the step under both releases. It gives nothing unless something differs in the trial's direction. */
  replay(prediction: PredictedDifference): Promise<{ readonly isNew: boolean } | undefined>;
  has(direction?: Direction, key?: string): boolean;
}

export interface ComparisonResult {
  /** For each direction in which nothing was found: why that is no proof, unless it is one. */
  readonly unknownReasons: Partial<Record<Direction, string>>;
  /** Some changes have no example, for lack of time or since there are too many. */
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
        (snapshot, at) => new SymbolicRun(snapshot, inputs, { side: { name: `${at}`, changed } }),
      );
      return new RunComparison(before!, after!);
    });
  }

  /** The search tool follows other tools, so its own changes are told only where they are all there is. */
  #goals(comparison: RunComparison, direction: Direction): DifferenceGoal[] {
    const isSideEffect = ({ tool }: DifferenceGoal): boolean =>
      direction === "moved" && tool?.origin.defined?.kind === "search" && this.recorder.has();
    return comparison.goals(direction).filter((goal) => !isSideEffect(goal));
  }

  #replayer(
    { inputs }: RunComparison,
    direction: Direction,
    { kind, tool }: DifferenceGoal,
  ): ReplayStep<{ isNew: boolean }> {
    return (step, solution) => {
      const key = kind === "call" ? solution.text(solution.case(tool!.origin.key)) : undefined;
      const calls: PredictedDifference["calls"] =
        key === undefined ? key : { key, callOf: (planned, caller) => callOf(planned, caller, inputs, solution) };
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

  /** Finds one difference of that direction. */
  findFirst(direction: Direction): Promise<SolverAnswer<unknown>> {
    return solveWithRefinement(this.solver, async (refinedFacts, reasons) => {
      if (this.recorder.has(direction)) return true;
      const comparison = this.#comparison(refinedFacts);
      const goals = this.#goals(comparison, direction);
      for (const [at, goal] of goals.entries()) {
        // Most differences show in the first goal. Where there are none, one question settles all the others.
        if (at === 1 && !(await this.solver.isSatisfiable(comparison.assumptions, anyOf(goals.slice(1))))) break;
        const [query, replay] = [
          this.solver.query(comparison.assumptions, goal.when),
          this.#replayer(comparison, direction, goal),
        ];
        if (await findExample(query, comparison.inputs, replay, reasons)) return true;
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
  async findMore(direction: Direction): Promise<boolean> {
    const comparison = this.#comparison(new Set());
    const [ofPacks, others] = partition(this.#goals(comparison, direction), ({ tool }) => tool?.origin.defined);
    await this.#listByTool(comparison, direction, ofPacks);
    return this.#listByRule(comparison, direction, others);
  }

  /** Shows each tool of a pack that changes in some ordinary step. */
  async #listByTool(comparison: RunComparison, direction: Direction, goals: readonly DifferenceGoal[]): Promise<void> {
    const query = this.solver.query(comparison.assumptions);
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

  /** Shows each changed rule that has an effect on the tools of a step. */
  async #listByRule(
    comparison: RunComparison,
    direction: Direction,
    goals: readonly DifferenceGoal[],
  ): Promise<boolean> {
    const explained = new Map<string, string[][]>();
    let examples = 0;
    for (const goal of goals) {
      const effects = comparison.effectsOn(goal.tool, this.changed);
      // A rule that takes a tool away stops the host's calls to it too, which is no news.
      const causes = getOrInsert(explained, goal.kind === "call" ? "surface" : goal.kind, () => []);
      const without = (rules: readonly string[]): Bool => not(all(rules.map((rule) => effects.get(rule)!)));
      const query = this.solver.query(comparison.assumptions, goal.when, ...causes.map(without));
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

/** Whether there is a difference of each direction is settled first. What time is left goes to listing them. */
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
