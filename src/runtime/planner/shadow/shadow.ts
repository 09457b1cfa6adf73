// Plans real steps again under a candidate policy, once their answers are out, and counts what differs.
import { setImmediate } from "node:timers/promises";
import { SpecplanError } from "../../../util/errors";
import { MIB } from "../../../util/limits";
import type { PolicyStore } from "../load/policy-store";
import { snapshotOf, type PolicySnapshot } from "../../../core/policy/snapshot";
import type { ActiveToggles } from "../../../core/policy/toggles";
import type { StepContext } from "../../../core/step/context";
import { changedRules } from "../compare/changed-rules";
import { compareTools } from "../compare/plans";
import { PlanMaker } from "../make-plan";
import type { Plan } from "../plan";
import { keyed, Tally, type Row, type ShadowEvent, type ShadowReport } from "./report";

/** What the steps that wait may hold, by an estimate from the heap. Past it, steps are skipped. */
const MOST_WAITING_BYTES = 128 * MIB;
const STEP_BYTES = 56_000;
const TOOL_BYTES = 330;
const TOOLS_A_TURN = 100;

/** Its multiples spread evenly from 0 to 1, so a sample falls in step with no pattern of the traffic. */
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** A step that has had its answer. */
export interface Answered {
  readonly release: PolicySnapshot;
  readonly context: StepContext;
  readonly now: number;
  /** Set where a toggles function had a say. */
  readonly toggles: ActiveToggles | undefined;
  readonly plan: Plan;
}

/** The policy in force and the candidate, as they stand together. */
interface Pair {
  readonly live: PolicySnapshot;
  readonly given: PolicySnapshot;
  readonly candidate: PolicySnapshot;
  readonly tally: Tally;
  changed?: ReadonlySet<string>;
}

export interface Candidate {
  readonly store: PolicyStore;
  /** Without toggles of its own it has those in force, or each of these would show as a change. */
  readonly hasToggles: boolean;
  readonly sample: number;
}

/** It gives way to requests after each slice of work. */
async function rowsOf(plan: Plan, tried: Plan, pair: Pair): Promise<Map<string, Row>> {
  pair.changed ??= new Set(changedRules(pair.live, pair.candidate).map(({ rule }) => rule.name));
  const rows: Row[] = [];
  let tools = 0;
  for (const differences of compareTools(plan, tried, pair.changed, true)) {
    rows.push(...differences.map(({ tool, direction, rule }) => ({ tool: tool!, change: direction, rule })));
    if (tools++ % TOOLS_A_TURN === 0) await setImmediate();
  }
  return keyed(rows);
}

export class Shadow {
  /** Its own, so that the candidate's plans push none of the real ones out of a cache. */
  readonly #maker = new PlanMaker();
  /** A conversation gets the same two plans again and again. */
  readonly #compared = new WeakMap<Plan, { readonly tried: Plan; readonly rows: ReadonlyMap<string, Row> }>();
  #pair: Pair | undefined;
  #steps = 0;
  #waitingBytes = 0;
  #last = Promise.resolve();
  #isClosed = false;

  constructor(
    private readonly candidate: Candidate,
    private readonly onStep: (event: ShadowEvent) => void,
  ) {}

  /** It returns at once. One step is planned in each turn of the event loop, so requests that wait go first. */
  offer(answered: Answered): void {
    if (this.#isClosed || (this.#steps++ * GOLDEN_RATIO) % 1 >= this.candidate.sample) return;
    const pair = this.#pairWith(answered.release);
    if (this.#waitingBytes >= MOST_WAITING_BYTES) return this.onStep(pair.tally.add("skipped"));
    const bytes = STEP_BYTES + 2 * answered.context.bytes + TOOL_BYTES * answered.plan.result.tools.length;
    this.#waitingBytes += bytes;
    this.#last = this.#last.then(async () => {
      await setImmediate();
      if (!this.#isClosed) this.onStep(await this.#try(answered, pair));
      this.#waitingBytes -= bytes;
    });
  }

  /** It waits for the steps that were offered before. */
  async report(live: PolicyStore): Promise<Omit<ShadowReport, "lastError">> {
    await this.#last;
    const { live: inForce, candidate, tally } = this.#pairWith(live.snapshot);
    return { revision: inForce.revision, shadowRevision: candidate.revision, ...tally.report() };
  }

  /** Drops the steps that wait. */
  close(): void {
    this.#isClosed = true;
  }

  #pairWith(live: PolicySnapshot): Pair {
    const [last, given] = [this.#pair, this.candidate.store.snapshot];
    if (last?.live === live && last.given === given) return last;
    const candidate = this.candidate.hasToggles ? given : snapshotOf(given.policy, live.parts);
    const isSame = last?.live.revision === live.revision && last.candidate.revision === candidate.revision;
    return (this.#pair = { live, given, candidate, tally: isSame ? last.tally : new Tally() });
  }

  async #try({ context, now, toggles, plan }: Answered, pair: Pair): Promise<ShadowEvent> {
    const { candidate, tally } = pair;
    try {
      const inherited = toggles && !this.candidate.hasToggles ? snapshotOf(candidate.policy, [toggles]) : candidate;
      const tried = await this.#maker.planned(inherited, context, now);
      const known = this.#compared.get(plan);
      const rows = known?.tried === tried ? known.rows : await rowsOf(plan, tried, pair);
      this.#compared.set(plan, { tried, rows });
      return tally.add(rows.size > 0 ? "differing" : "same", rows);
    } catch (error) {
      // A message may quote the step.
      const { code = "internal", rule = null } =
        error instanceof SpecplanError ? (error as { code: string; rule?: string }) : {};
      return tally.add("error", keyed([{ code, rule }]));
    }
  }
}
