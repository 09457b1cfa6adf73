import { getOrInsert, SmallCache } from "../../../util/caches";
import {
  factsOf,
  type Fact,
  type Leaf,
  type Phase,
  type Policy,
  type Rule,
  type ToolDefinition,
} from "../../policy/model";
import { wordingFacts, type WordingFacts } from "../../policy/wording";
import { CALLERS, type Caller } from "../../step/types";
import { startOf, type Facts, type Start } from "../facts";
import { partiallyEvaluate } from "../judge";
import { NearMisses } from "../near-misses";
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
  /** All the call rules as one phase. */
  readonly calls: Phase;
  /** The same as far as a plan can judge them: with any arguments, and after any calls. */
  readonly foreseen: Phase;
  /** The model, and each caller that those rules can tell from it. */
  readonly callers: readonly Caller[];
  readonly factsRead: ReadonlySet<Fact>;
  readonly start: Start;
  readonly stepKey: StepKey;
  readonly nearMisses: NearMisses;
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
    this.start = startOf(policy);
    this.stepKey = new StepKey(this.factsRead, policy);
    this.nearMisses = new NearMisses(policy, this.factsRead);
    this.wording = wordingFacts(policy);
    const ofCalls = policy.phases.filter(({ scope }) => scope === "call");
    this.calls = { ...ofCalls[0]!, rules: ofCalls.flatMap(({ rules }) => rules) };
    const isOpen = (leaf: Leaf): boolean => factsOf(leaf).some(({ perCall }) => perCall);
    const rules = this.calls.rules.map((rule) => ({ ...rule, judged: partiallyEvaluate(rule.judged, isOpen) }));
    this.foreseen = { ...this.calls, index: policy.phases.length, rules };
    this.callers = this.factsRead.has(policy.facts.get("caller")!) ? CALLERS : ["model"];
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
