// Plans real steps again under a candidate policy, after their real plans have been returned, and counts the
// differences.
import { setImmediate } from "node:timers/promises";
import { snapshotOf, type PolicySnapshot } from "../../../core/policy/snapshot";
import type { ActiveToggles } from "../../../core/policy/toggles";
import type { StepContext } from "../../../core/step/context";
import { SpecplanError } from "../../../util/errors";
import { MIB } from "../../../util/limits";
import { changedRules } from "../compare/changed-rules";
import { compareTools } from "../compare/plans";
import type { PolicyStore } from "../load/policy-store";
import { PlanMaker } from "../make-plan";
import type { Plan } from "../plan";
import { rowsByKey, ShadowTally, type ShadowRow, type ShadowEvent, type ShadowReport } from "./report";

/**
 * The memory that queued steps may hold. Further steps are skipped. The two sizes below are estimates from the heap.
 */
const MAX_QUEUED_BYTES = 128 * MIB;
const STEP_BYTES = 56_000;
const TOOL_BYTES = 330;
const TOOLS_PER_TICK = 100;

/**
 * The fractional parts of its multiples spread evenly from 0 to 1 (a low-discrepancy sequence), so sampling does not
 * line up with any periodic pattern in the traffic.
 */
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** A step with its real plan. */
export interface PlannedStep {
  readonly snapshot: PolicySnapshot;
  readonly context: StepContext;
  readonly now: number;
  /** The merged toggles of this step. Set only if the planner has a toggles function. */
  readonly toggles: ActiveToggles | undefined;
  readonly plan: Plan;
}

/** The live policy and the candidate, with the counts for that combination. */
interface PolicyPair {
  readonly live: PolicySnapshot;
  /** The candidate as loaded from its files. */
  readonly loaded: PolicySnapshot;
  /** The candidate as used for planning: `loaded`, with the live toggles if it has none of its own. */
  readonly candidate: PolicySnapshot;
  readonly tally: ShadowTally;
  /** The names of the rules that differ, computed on first use. */
  changed?: ReadonlySet<string>;
}

export interface ShadowCandidate {
  readonly store: PolicyStore;
  /** If false, the candidate uses the live toggles. Otherwise every live toggle would be reported as a change. */
  readonly hasToggles: boolean;
  readonly sample: number;
}

/** Compares two plans. It yields to the event loop regularly, so that real requests are not delayed. */
async function differenceRows(plan: Plan, shadowPlan: Plan, pair: PolicyPair): Promise<Map<string, ShadowRow>> {
  pair.changed ??= new Set(changedRules(pair.live, pair.candidate).map(({ rule }) => rule.name));
  const rows: ShadowRow[] = [];
  let tools = 0;
  for (const differences of compareTools(plan, shadowPlan, pair.changed, true)) {
    rows.push(...differences.map(({ tool, direction, rule }) => ({ tool: tool!, change: direction, rule })));
    if (tools++ % TOOLS_PER_TICK === 0) await setImmediate();
  }
  return rowsByKey(rows);
}

export class Shadow {
  /** Separate from the planner's, so that the candidate's plans evict no real plan from a cache. */
  readonly #maker = new PlanMaker();
  /** Caches comparisons, because a conversation gets the same two plans again and again. */
  readonly #compared = new WeakMap<
    Plan,
    { readonly shadowPlan: Plan; readonly rows: ReadonlyMap<string, ShadowRow> }
  >();
  #pair: PolicyPair | undefined;
  #steps = 0;
  #queuedBytes = 0;
  #queueTail = Promise.resolve();
  #isClosed = false;

  constructor(
    private readonly candidate: ShadowCandidate,
    private readonly onStep: (event: ShadowEvent) => void,
  ) {}

  /**
   * Queues a step, and returns immediately. One step is planned per turn of the event loop, so real requests go first.
   */
  enqueue(step: PlannedStep): void {
    if (this.#isClosed || (this.#steps++ * GOLDEN_RATIO) % 1 >= this.candidate.sample) return;
    const pair = this.#pairWith(step.snapshot);
    if (this.#queuedBytes >= MAX_QUEUED_BYTES) return this.onStep(pair.tally.add("skipped"));
    const bytes = STEP_BYTES + 2 * step.context.bytes + TOOL_BYTES * step.plan.result.tools.length;
    this.#queuedBytes += bytes;
    this.#queueTail = this.#queueTail.then(async () => {
      await setImmediate();
      if (!this.#isClosed) this.onStep(await this.#planAndCompare(step, pair));
      this.#queuedBytes -= bytes;
    });
  }

  /** Waits for the steps that are already queued, and then reports. */
  async report(live: PolicyStore): Promise<Omit<ShadowReport, "lastError">> {
    await this.#queueTail;
    const { live: inForce, candidate, tally } = this.#pairWith(live.snapshot);
    return { revision: inForce.revision, shadowRevision: candidate.revision, ...tally.report() };
  }

  /** Drops the queued steps. */
  close(): void {
    this.#isClosed = true;
  }

  #pairWith(live: PolicySnapshot): PolicyPair {
    const [last, loaded] = [this.#pair, this.candidate.store.snapshot];
    if (last?.live === live && last.loaded === loaded) return last;
    const candidate = this.candidate.hasToggles ? loaded : snapshotOf(loaded.policy, live.parts);
    const isSame = last?.live.revision === live.revision && last.candidate.revision === candidate.revision;
    return (this.#pair = { live, loaded, candidate, tally: isSame ? last.tally : new ShadowTally() });
  }

  async #planAndCompare({ context, now, toggles, plan }: PlannedStep, pair: PolicyPair): Promise<ShadowEvent> {
    const { candidate, tally } = pair;
    try {
      const inherited = toggles && !this.candidate.hasToggles ? snapshotOf(candidate.policy, [toggles]) : candidate;
      const shadowPlan = await this.#maker.makeFromContext(inherited, context, now);
      const known = this.#compared.get(plan);
      const rows = known?.shadowPlan === shadowPlan ? known.rows : await differenceRows(plan, shadowPlan, pair);
      this.#compared.set(plan, { shadowPlan, rows });
      return tally.add(rows.size > 0 ? "differing" : "same", rows);
    } catch (error) {
      // Only the code and the rule are recorded, because the error's message may quote data from the step.
      const { code = "internal", rule = null } =
        error instanceof SpecplanError ? (error as { code: string; rule?: string }) : {};
      return tally.add("error", rowsByKey([{ code, rule }]));
    }
  }
}
