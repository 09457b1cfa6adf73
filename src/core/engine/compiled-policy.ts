import { getOrInsert, SmallCache } from "../../util/caches";
import { isHistoryFact } from "../policy/facts";
import {
  factsOf,
  type Fact,
  type Leaf,
  type Phase,
  type Policy,
  type Rule,
  type ToolDefinition,
} from "../policy/model";
import { assumingUndeclaredKeys } from "../policy/undeclared-arguments";
import { wordingFacts, type WordingFacts } from "../policy/wording";
import { CALLERS, type Caller } from "../step/types";
import { factsUsedBy, StepKey } from "./caches/step-key";
import { partiallyEvaluate } from "./evaluate/conditions";
import type { Evaluator } from "./evaluate/evaluator";
import { initialFactsOf, type FactStore, type InitialFacts } from "./facts/fact-store";
import { TypoFinder } from "./facts/typos";
import { RuleParams } from "./params";
import { STEP } from "./tools/offered-tool";
import { definedTool, type NamedSourceTool } from "./tools/source-tool";

/** What is computed once for a policy, and used by every step. It is released with the policy. */
export class CompiledPolicy {
  /** The phases of registration, which every offered tool passes through. */
  readonly registration: Readonly<Record<"beforeNaming" | "beforeConversion" | "afterConversion", readonly Phase[]>>;
  /** All the call rules as one phase. */
  readonly calls: Phase;
  /** The call rules, partially evaluated: the arguments and `calledTools` are not known while planning. */
  readonly partialCalls: Phase;
  /** The callers that the call rules can tell apart. If no rule reads `caller`, only the model is listed. */
  readonly callers: readonly Caller[];
  readonly factsRead: ReadonlySet<Fact>;
  readonly readsHistory: boolean;
  readonly initialFacts: InitialFacts;
  readonly stepKey: StepKey;
  readonly typos: TypoFinder;
  readonly wording: WordingFacts;
  readonly #params = new Map<Rule, RuleParams>();
  /** The tools that packs define, by definition and then by namespace. */
  readonly #tools = new Map<ToolDefinition, SmallCache<NamedSourceTool>>();

  constructor(
    policy: Policy,
    readonly id: number,
    readonly evaluator: Evaluator,
  ) {
    this.factsRead = factsUsedBy(policy);
    this.readsHistory = [...this.factsRead].some(isHistoryFact);
    this.initialFacts = initialFactsOf(policy);
    this.stepKey = new StepKey(this.factsRead, policy);
    this.typos = new TypoFinder(policy, this.factsRead);
    this.wording = wordingFacts(policy);
    const ofCalls = policy.phases.filter(({ scope }) => scope === "call");
    this.calls = { ...ofCalls[0]!, rules: ofCalls.flatMap(({ rules }) => rules) };
    const isUnknown = (leaf: Leaf): boolean => factsOf(leaf).some(({ perCall }) => perCall);
    const rules = this.calls.rules.map((rule) => ({
      ...rule,
      judged: partiallyEvaluate(assumingUndeclaredKeys(rule.judged), isUnknown),
    }));
    this.partialCalls = { ...this.calls, index: policy.phases.length, rules };
    this.callers = this.factsRead.has(policy.facts.get("caller")!) ? CALLERS : ["model"];
    const offer = policy.phases.filter(({ scope }) => scope === "offer");
    const shaped = offer.findLastIndex(({ events }) => events.includes("shape")) + 1;
    this.registration = {
      beforeNaming: policy.phases.filter(({ scope }) => scope === "raw"),
      beforeConversion: offer.slice(0, shaped),
      afterConversion: offer.slice(shaped),
    };
  }

  paramsOf(rule: Rule): RuleParams {
    return getOrInsert(this.#params, rule, () => new RuleParams(rule));
  }

  definedTool(defined: ToolDefinition, facts: FactStore): NamedSourceTool {
    const namespace = defined.namespaceFrom ? (facts.read(defined.namespaceFrom, STEP) as string) : defined.namespace;
    const known = getOrInsert(this.#tools, defined, () => new SmallCache<NamedSourceTool>());
    return getOrInsert(known, namespace, () => definedTool(defined, namespace));
  }
}
