import { getOrInsert } from "../../util/caches";
import type { Policy } from "../policy/model";
import { isRegistration } from "../policy/phases";
import type { PolicySnapshot } from "../policy/snapshot";
import type { StepContext } from "../step/context";
import { CatalogCache } from "./caches/catalog-cache";
import type { CatalogSet } from "./caches/catalog-set";
import { CompiledPolicy } from "./caches/compiled-policy";
import { CallJudge } from "./calls";
import { Partition } from "./classes";
import { Draft } from "./draft";
import { Facts } from "./facts";
import { finish } from "./finish";
import { Intake } from "./intake";
import { runPhase } from "./phase";
import type { PlanResult } from "./result";
import { ServerAccess } from "./server-access";
import { Target } from "./tool";

async function runPhases(
  draft: Draft,
  compiled: CompiledPolicy,
  catalogs: CatalogSet,
  revision: string,
): Promise<PlanResult> {
  draft.facts.readServers();
  const access = new ServerAccess(draft, compiled);
  const intake = new Intake(draft, compiled, catalogs, access);
  const [step, servers] = [new Partition([new Target()]), new Partition(draft.facts.servers)];
  for (const phase of draft.policy.phases) {
    if (isRegistration(phase) || phase.scope === "call") continue;
    const targets = phase.scope === "step" ? step : phase.scope === "server" ? servers : draft.registry.partition;
    await runPhase(phase, targets, draft, compiled);
    if (draft.waiting.length > 0) await intake.admit(draft.waiting.splice(0));
  }
  const calls = new CallJudge(draft, compiled);
  await calls.foresee();
  return finish(draft, compiled, revision, calls, await access.mentionable());
}

/** Takes steps through the phases of a policy. It does no I/O and reads no clock. */
export class PlanEngine {
  readonly catalogs = new CatalogCache();
  readonly #policies = new WeakMap<Policy, CompiledPolicy>();
  #count = 0;

  /** @param remembers If false, json-rules-engine is run for every tool in every phase of every step. */
  constructor(private readonly remembers = true) {}

  /** A step that agrees with an earlier one on all that the policy reads gets the same result. */
  async run(release: PolicySnapshot, context: StepContext): Promise<PlanResult> {
    const { policy, toggles, revision } = release;
    const compiled = getOrInsert(
      this.#policies,
      policy,
      () => new CompiledPolicy(policy, this.#count++, this.remembers),
    );
    const facts = new Facts(policy, context, toggles, compiled.start);
    const set = this.catalogs.setOf(context.servers, context.isPrepared);
    const slips = compiled.nearMisses.in(context.data);
    const plan = (): Promise<PlanResult> => {
      const draft = new Draft(policy, context, toggles, facts);
      for (const slip of slips) draft.warn(null, null, slip);
      return runPhases(draft, compiled, set, revision);
    };
    if (!this.remembers || !context.isPrepared || !context.isJson || !facts.areSound) return plan();

    const key = `${compiled.id} ${revision} ${compiled.stepKey.of(context, toggles, facts)}${slips.join("\n")}`;
    let result = this.catalogs.results.get(set, key);
    if (!result) this.catalogs.results.add(set, key, (result = await plan()), context.bytes);
    return result;
  }
}
