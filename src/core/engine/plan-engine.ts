// The entry point of the core: a policy and a step go in, and the planned tools come out.
//
// 1. The facts are read from the step (facts/).
// 2. The phases run in order (phase.ts). In each phase json-rules-engine says which rules hold (evaluate/), and the
//    events of those rules change the draft of the plan (apply-events.ts).
// 3. Tools that a phase offers go through registration into the registry (registration.ts).
// 4. The rules judge what the plan lacks: servers that are down, and the caller's own web search (tools/).
// 5. The draft becomes an immutable result (finish.ts), which can also judge calls (call-phase.ts) and their results
//    (result-phase.ts).
//
// Nothing here uses a file, the network or a clock, so the same input always gives the same result.
import { getOrInsert } from "../../util/caches";
import type { Policy } from "../policy/model";
import { isRegistration } from "../policy/phases";
import type { PolicySnapshot } from "../policy/snapshot";
import { runsPerCall } from "../policy/terms";
import type { StepContext } from "../step/context";
import { CatalogCache } from "./caches/catalog-cache";
import type { CatalogSet } from "./caches/catalog-set";
import { CallJudge } from "./call-phase";
import { CompiledPolicy } from "./compiled-policy";
import { PlanDraft } from "./draft";
import { CachedEvaluator } from "./evaluate/cached/cached-evaluator";
import { PlainEvaluator } from "./evaluate/evaluator";
import { FactStore } from "./facts/fact-store";
import { finish } from "./finish";
import { runPhase } from "./phase";
import { Registration } from "./registration";
import type { PlanResult } from "./result";
import { CallersSearch } from "./tools/callers-search";
import { RuleTarget } from "./tools/offered-tool";
import { Partition } from "./tools/partition";
import { ServerAccess } from "./tools/server-access";

/** What the engine keeps for as long as a policy lives. */
interface PolicyState {
  readonly compiled: CompiledPolicy;
  readonly callersSearch: CallersSearch;
}

async function runPhases(
  draft: PlanDraft,
  { compiled, callersSearch }: PolicyState,
  catalogs: CatalogSet,
  revision: string,
): Promise<PlanResult> {
  draft.facts.readServers();
  const access = new ServerAccess(draft, compiled);
  const registration = new Registration(draft, compiled, catalogs, access);
  const [step, servers] = [new Partition([new RuleTarget()]), new Partition(draft.facts.servers)];
  for (const phase of draft.policy.phases) {
    // Registration runs its own phases whenever tools are offered, and call and result phases run for each call.
    if (isRegistration(phase) || runsPerCall(phase.scope)) continue;
    const targets = phase.scope === "step" ? step : phase.scope === "server" ? servers : draft.registry.partition;
    await runPhase(phase, targets, draft, compiled);
    if (draft.pendingOffers.length > 0) await registration.register(draft.pendingOffers.splice(0));
  }
  const calls = new CallJudge(draft, compiled);
  await calls.findResidualRules();
  await calls.judgeHostedTools();
  const search = await callersSearch.judge({ draft, compiled, registration, calls });
  return finish(draft, compiled, revision, calls, await access.reportableServers(), search);
}

/** Takes steps through the phases of a policy. */
export class PlanEngine {
  readonly #catalogs = new CatalogCache();
  readonly #policies = new WeakMap<Policy, PolicyState>();
  #policyCount = 0;

  /** @param cache If false, json-rules-engine runs for every tool in every phase of every step. */
  constructor(private readonly cache = true) {}

  /** Plans a step. A step that agrees with an earlier step on all that the policy reads gets the cached result. */
  async run({ policy, toggles, revision }: PolicySnapshot, context: StepContext): Promise<PlanResult> {
    const state = getOrInsert(this.#policies, policy, () => this.#compile(policy));
    const { compiled } = state;
    const facts = new FactStore(policy, context, toggles, compiled.initialFacts);
    const catalogs = this.#catalogs.setOf(context.servers, context.isPrepared);
    const typos = compiled.typos.warningsFor(context.data);
    const plan = (): Promise<PlanResult> => {
      const draft = new PlanDraft(policy, context, toggles, facts);
      for (const typo of typos) draft.warn(null, null, typo);
      return runPhases(draft, state, catalogs, revision);
    };
    const isCacheable = this.cache && context.isPrepared && context.isJson && facts.areValid;
    if (!isCacheable) return plan();

    const key = `${compiled.id} ${revision} ${compiled.stepKey.of(context, toggles, facts)}${typos.join("\n")}`;
    let result = this.#catalogs.results.get(catalogs, key);
    if (!result) this.#catalogs.results.add(catalogs, key, (result = await plan()), context.bytes);
    return result;
  }

  #compile(policy: Policy): PolicyState {
    const id = this.#policyCount++;
    const evaluator = this.cache ? new CachedEvaluator(id) : new PlainEvaluator();
    return { compiled: new CompiledPolicy(policy, id, evaluator), callersSearch: new CallersSearch(this.cache) };
  }
}
