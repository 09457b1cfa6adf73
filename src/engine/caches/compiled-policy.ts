import { getOrInsert, SmallCache } from "../../common/caches";
import type { Fact, Phase, Policy, Rule, ToolDefinition } from "../../policy/model";
import { wordingFacts, type WordingFacts } from "../../policy/wording";
import type { Facts } from "../facts";
import { Params } from "../params";
import { definedTool, type NamedTool } from "../source-tool";
import { STEP } from "../tool";
import { Decisions } from "./decisions";
import { factsUsedBy, StepKey } from "./step-key";

/** All that is worked out once for a policy, or remembered under it. It goes when the policy does. */
export class CompiledPolicy {
  /** Undefined if json-rules-engine is to be asked about every tool. */
  readonly decisions: Decisions | undefined;
  /** The phases that each batch of tools passes through. */
  readonly registration: Readonly<Record<"beforeNaming" | "beforeConversion" | "afterConversion", readonly Phase[]>>;
  readonly factsRead: ReadonlySet<Fact>;
  readonly stepKey: StepKey;
  readonly wording: WordingFacts;
  readonly #params = new Map<Rule, Params>();
  /** By namespace. */
  readonly #tools = new Map<ToolDefinition, SmallCache<NamedTool>>();

  constructor(
    policy: Policy,
    readonly id: number,
    remembers: boolean,
  ) {
    this.decisions = remembers ? new Decisions(id) : undefined;
    this.factsRead = factsUsedBy(policy);
    this.stepKey = new StepKey(this.factsRead, policy);
    this.wording = wordingFacts(policy);
    const offer = policy.phases.filter(({ scope }) => scope === "offer");
    const shaped = offer.findLastIndex(({ events }) => events.includes("shape")) + 1;
    this.registration = {
      beforeNaming: policy.phases.filter(({ scope }) => scope === "raw"),
      beforeConversion: offer.slice(0, shaped),
      afterConversion: offer.slice(shaped),
    };
  }

  paramsOf(rule: Rule): Params {
    return getOrInsert(this.#params, rule, () => new Params(rule));
  }

  definedTool(defined: ToolDefinition, facts: Facts): NamedTool {
    const namespace = defined.namespaceFrom ? (facts.read(defined.namespaceFrom, STEP) as string) : defined.namespace;
    const known = getOrInsert(this.#tools, defined, () => new SmallCache<NamedTool>());
    return getOrInsert(known, namespace, () => definedTool(defined, namespace));
  }
}
