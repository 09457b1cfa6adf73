// What `specplan diff` does: it plans steps under two policy snapshots and reports the differences. The steps are those
// that the user gives and those that the solver finds.
import omit from "lodash/omit";
import { factsReadBy, withInputs } from "../../../core/policy/model";
import type { PolicySnapshot } from "../../../core/policy/snapshot";
import { prepareCatalog } from "../../../core/step/catalog";
import type { Catalog } from "../../../core/step/types";
import { changedRules } from "../../../runtime/planner/compare/changed-rules";
import {
  planOrError,
  comparePlans,
  DIRECTIONS,
  type PlanDifference,
  type Direction,
  type PlanOrError,
} from "../../../runtime/planner/compare/plans";
import { PlanMaker } from "../../../runtime/planner/make-plan";
import { getOrInsert } from "../../../util/caches";
import { SpecplanError } from "../../../util/errors";
import type { JsonObject } from "../../../util/json";
import {
  compareSnapshots,
  type PredictedDifference,
  type ComparisonResult,
  type DifferenceRecorder,
} from "../../prove/compare";
import { isSolverInstalled, SOLVER_MISSING } from "../../prove/logic/z3-package";
import { DEFAULT_TIMEOUT_MS } from "../../prove/refinement";
import { compareCalls, type CallDifference } from "./compare-calls";
import { compareLocks } from "./compare-locks";

/** A group of tools that change in the same way because of the same rule. */
export interface DiffEffect extends Omit<CallDifference, "tool"> {
  readonly tools: string[];
  /** A step that shows the change, or the name of a given step that does. A change to a lock has no example. */
  readonly example?: JsonObject | string;
  /** Set if a scoped toggle expires: a time at which the example shows the change. */
  readonly at?: string;
}

export const CHANGE_KINDS = ["widened", "narrowed", "any"] as const;
export type ChangeKind = (typeof CHANGE_KINDS)[number];

/** The result for the claim that there is no change of one kind. */
export type DiffProof =
  { readonly result: "proved" | "refuted" } | { readonly result: "unknown"; readonly reason: string };

export interface DiffReport {
  readonly effects: readonly DiffEffect[];
  readonly proofs: Readonly<Record<ChangeKind, DiffProof>>;
  readonly coverage: {
    readonly changedRules: readonly string[];
    /** The changed rules that fired in none of the planned steps. */
    readonly notExercised: readonly string[];
    readonly givenSteps: number;
    /** How many of the solver's steps showed a difference. */
    readonly derivedSteps: number;
    /** The step facts that the changed rules read. They are listed here if the solver ran, and else in `notVaried`. */
    readonly variedFacts: readonly string[];
    readonly notVaried: readonly string[];
    /** True if some changes have no example, because time ran short or there are too many. */
    readonly isTruncated: boolean;
  };
  /** Set if the solver was wanted and is not installed. Says what was left out, and what to install. */
  readonly skipped?: string;
}

export interface DiffOptions {
  /** The steps to compare, by name. */
  readonly steps?: ReadonlyMap<string, unknown>;
  /** Real catalogs, by server name. They are planned in each of the solver's steps too. */
  readonly catalogs?: Readonly<Record<string, Catalog>>;
  /** False compares only the given steps, without the solver. The default is true. */
  readonly derive?: boolean;
  readonly timeoutMs?: number;
}

const identityOf = ({ direction, gained, lost, note, rule }: PlanDifference): string =>
  JSON.stringify([direction, gained, lost, note, rule]);

/** Plans steps under both snapshots, and collects the differences. */
class DifferenceLog implements DifferenceRecorder {
  readonly effects = new Map<string, DiffEffect>();
  readonly fired = new Set<string>();
  /** The solver's steps without their tools, as JSON, each with the time at which to plan it. */
  readonly stepContexts = new Map<string, number | undefined>();
  derivedSteps = 0;
  readonly #maker = new PlanMaker();

  constructor(
    private readonly snapshots: readonly [PolicySnapshot, PolicySnapshot],
    private readonly changed: ReadonlySet<string>,
  ) {}

  async plan(step: unknown, now = Date.now()): Promise<[PlanOrError, PlanOrError]> {
    const [before, after] = this.snapshots;
    const outcomes: [PlanOrError, PlanOrError] = [
      await planOrError(this.#maker.make(before, step, now)),
      await planOrError(this.#maker.make(after, step, now)),
    ];
    for (const outcome of outcomes) {
      const fired =
        outcome instanceof SpecplanError ? [(outcome as { rule?: string }).rule ?? ""] : outcome.result.trace.fired();
      for (const rule of fired) this.fired.add(rule);
    }
    return outcomes;
  }

  record(differences: readonly CallDifference[], example?: DiffEffect["example"], now?: number): void {
    for (const difference of differences) {
      const { tool, ...rest } = difference;
      const { tools } = getOrInsert(this.effects, identityOf(difference), (): DiffEffect => ({
        ...rest,
        tools: [],
        example,
        ...(now !== undefined && { at: new Date(now).toISOString() }),
      }));
      if (tool !== null && !tools.includes(tool)) tools.push(tool);
      if (difference.call) this.fired.add(difference.rule);
    }
  }

  has(direction?: Direction, key?: string): boolean {
    return [...this.effects.values()].some(
      (effect) =>
        (direction ?? effect.direction) === effect.direction && (key === undefined || effect.tools.includes(key)),
    );
  }

  async replay({ direction, step, now, calls }: PredictedDifference): ReturnType<DifferenceRecorder["replay"]> {
    const outcomes = await this.plan(step, now);
    const differences = [
      ...comparePlans(...outcomes, this.changed),
      ...(calls ? await compareCalls(...outcomes, calls, this.changed) : []),
    ];
    const known = this.effects.size;
    if (!differences.some((each) => each.direction === direction)) return undefined;
    this.record(differences, step, now);
    this.derivedSteps++;
    this.stepContexts.set(JSON.stringify(omit(step, "mcp", "extensionTools", "dynamicTools")), now);
    return { isNew: this.effects.size > known };
  }
}

function proofsOf(log: DifferenceLog, { unknownReasons }: ComparisonResult): DiffReport["proofs"] {
  const proofOf = (directions: readonly Direction[]): DiffProof => {
    if (directions.some((direction) => log.has(direction))) return { result: "refuted" };
    const reason = directions.map((direction) => unknownReasons[direction]).find(Boolean);
    return reason ? { result: "unknown", reason } : { result: "proved" };
  };
  return { widened: proofOf(["widened"]), narrowed: proofOf(["narrowed"]), any: proofOf(DIRECTIONS) };
}

const nothingProved = (reason: string): ComparisonResult => ({
  unknownReasons: Object.fromEntries(DIRECTIONS.map((direction) => [direction, reason])),
  isTruncated: false,
});

/** Compares the plans of two policy snapshots: directly on the given steps, and with the solver on all other steps. */
export async function diff(
  before: PolicySnapshot,
  after: PolicySnapshot,
  options: DiffOptions = {},
): Promise<DiffReport> {
  const { steps = new Map<string, unknown>(), catalogs = {}, derive = true, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const changed = changedRules(before, after);
  const names = new Set(changed.map(({ rule }) => rule.name));
  const log = new DifferenceLog([before, after], names);
  const usesSolver = derive && isSolverInstalled();
  const lacksSolver = derive && !usesSolver;

  const given = new Map<string, [PlanOrError, PlanOrError]>();
  for (const [name, step] of steps) {
    const outcomes = await log.plan(step);
    if (outcomes[0] instanceof SpecplanError && outcomes[1] instanceof SpecplanError) throw outcomes[1];
    log.record(comparePlans(...outcomes, names), name);
    given.set(name, outcomes);
  }
  const verdicts = usesSolver
    ? await compareSnapshots([before, after], names, log, timeoutMs)
    : nothingProved(lacksSolver ? SOLVER_MISSING : "Only the given steps were planned.");
  const isAnyUnknown = Object.values(verdicts.unknownReasons).some(Boolean);
  // Where the solver has no answer, a call rule that may stop other calls than before counts as a change.
  const unprovedChanges = (outcomes: [PlanOrError, PlanOrError]): PlanDifference[] =>
    isAnyUnknown
      ? comparePlans(...outcomes, names, true).filter(({ direction }) => verdicts.unknownReasons[direction])
      : [];
  for (const [name, outcomes] of given) log.record(unprovedChanges(outcomes), name);
  // With no steps from the solver, the catalogs are planned in an otherwise empty step.
  if (derive && log.stepContexts.size === 0 && isAnyUnknown) log.stepContexts.set("{}", undefined);
  const mcp = Object.fromEntries(
    Object.entries(catalogs).map(([server, catalog]) => [server, prepareCatalog(catalog)]),
  );
  for (const [stepContext, now] of Object.keys(mcp).length > 0 ? log.stepContexts : []) {
    const outcomes = await log.plan({ ...(JSON.parse(stepContext) as JsonObject), mcp }, now);
    const differences = [...comparePlans(...outcomes, names), ...unprovedChanges(outcomes)];
    log.record(differences, `${stepContext} with the given catalogs`, now);
  }
  log.record(compareLocks(before.policy, after.policy));

  const read = withInputs(changed.flatMap(({ rule }) => factsReadBy(rule)));
  const facts = [...new Set([...read].flatMap(({ name, origin }) => (origin === "step" ? name : [])))].sort();
  return {
    effects: [...log.effects.values()].sort(
      (a, b) => DIRECTIONS.indexOf(a.direction) - DIRECTIONS.indexOf(b.direction),
    ),
    proofs: proofsOf(log, verdicts),
    coverage: {
      changedRules: [...names],
      notExercised: [...names].filter((name) => !log.fired.has(name)),
      givenSteps: steps.size,
      derivedSteps: log.derivedSteps,
      variedFacts: usesSolver ? facts : [],
      notVaried: usesSolver ? [] : facts,
      isTruncated: verdicts.isTruncated,
    },
    ...(lacksSolver && { skipped: `Skipped the search for other steps that differ. ${SOLVER_MISSING}` }),
  };
}
