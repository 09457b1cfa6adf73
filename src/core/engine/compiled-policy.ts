import { getOrInsert, SmallCache } from "../../util/caches";
import { readsAction, readsCalledTools, readsLabels } from "../policy/facts";
import { isTotal } from "../policy/history-facts";
import {
  factsOf,
  factsReadBy,
  withInputs,
  type Fact,
  type Leaf,
  type Phase,
  type Policy,
  type Rule,
  type ToolDefinition,
} from "../policy/model";
import { firingWhenUnknown } from "../policy/operators";
import { runsPerCall } from "../policy/terms";
import { assumingUndeclaredKeys, firingOnUndeclaredKeys } from "../policy/undeclared-arguments";
import { wordingFacts, type WordingFacts } from "../policy/wording";
import { CALLERS, type Caller } from "../step/types";
import { factsUsedBy, StepKey } from "./caches/step-key";
import { partiallyEvaluate } from "./evaluate/conditions";
import type { Evaluator } from "./evaluate/evaluator";
import { initialFactsOf, type FactStore, type InitialFacts } from "./facts/fact-store";
import { TypoFinder } from "./facts/typos";
import { labelOf, TrackedFacts } from "./history/tracked-facts";
import { RuleParams } from "./params";
import { STEP } from "./tools/offered-tool";
import { definedTool, type NamedSourceTool } from "./tools/source-tool";

/** True for a fact whose value depends on what the store keeps for history facts, labels or the user's words. */
export const needsStore = (fact: Fact): boolean => !!fact.history || !!fact.notFrom?.user || readsLabels(fact);

/** A rule that holds unless the given rule certainly holds. */
function opposite(rule: Rule): Rule {
  return { ...rule, judged: firingWhenUnknown(firingOnUndeclaredKeys({ kind: "not", children: [rule.condition] })) };
}

/** What is computed once for a policy, and used by every step. It is released with the policy. */
export class CompiledPolicy {
  /** The phases of registration, which every offered tool passes through. */
  readonly registration: Readonly<Record<"beforeNaming" | "beforeConversion" | "afterConversion", readonly Phase[]>>;
  /** All the call rules and result rules, as one phase. */
  readonly calls: Phase;
  readonly resultRules: ReadonlySet<Rule>;
  /** The rules of `calls`, and the opposite of each rule that adds a label. */
  readonly evaluatedPerCall: Phase;
  /** The rules of `calls`, partially evaluated: arguments, history and results are not known while planning. */
  readonly partialCalls: Phase;
  /** The callers that the call rules can tell apart. If no rule reads `caller`, only the model is listed. */
  readonly callers: readonly Caller[];
  readonly factsRead: ReadonlySet<Fact>;
  readonly readsHistory: boolean;
  readonly readsAction: boolean;
  /** The locked call rules and result rules that read an action. */
  readonly locksOnActions: ReadonlySet<Rule>;
  /** True if a rule or a history fact has to see results. */
  readonly readsResults: boolean;
  readonly tracked: TrackedFacts;
  readonly initialFacts: InitialFacts;
  readonly stepKey: StepKey;
  readonly typos: TypoFinder;
  readonly wording: WordingFacts;
  readonly #opposites: ReadonlyMap<Rule, Rule>;
  readonly #storedFacts: ReadonlyMap<Rule, readonly Fact[]>;
  readonly #params = new Map<Rule, RuleParams>();
  /** The tools that packs define, by definition and then by namespace. */
  readonly #tools = new Map<ToolDefinition, SmallCache<NamedSourceTool>>();

  constructor(
    policy: Policy,
    readonly id: number,
    readonly evaluator: Evaluator,
  ) {
    this.factsRead = factsUsedBy(policy);
    this.readsHistory = [...this.factsRead].some(
      (fact) => readsCalledTools(fact) || !!fact.history || readsLabels(fact),
    );
    this.readsAction = [...this.factsRead].some(readsAction);
    this.tracked = new TrackedFacts(policy);
    this.initialFacts = initialFactsOf(policy);
    this.stepKey = new StepKey(this.factsRead, policy, !this.tracked.isEmpty);
    this.typos = new TypoFinder(policy, this.factsRead);
    this.wording = wordingFacts(policy);
    const ofCalls = policy.phases.filter(({ scope }) => runsPerCall(scope));
    this.calls = { ...ofCalls[0]!, rules: ofCalls.flatMap(({ rules }) => rules) };
    this.resultRules = new Set(ofCalls.flatMap(({ scope, rules }) => (scope === "result" ? rules : [])));
    this.readsResults = this.resultRules.size > 0 || !this.tracked.facts.every(({ history }) => isTotal(history!));
    this.locksOnActions = new Set(
      this.calls.rules.filter((rule) => rule.locked && [...withInputs(factsReadBy(rule))].some(readsAction)),
    );
    const labelling = this.calls.rules.filter((rule) => labelOf(rule) !== undefined);
    this.#opposites = new Map(labelling.map((rule) => [rule, opposite(rule)]));
    this.evaluatedPerCall = { ...this.calls, rules: [...this.calls.rules, ...this.#opposites.values()] };
    this.#storedFacts = new Map(
      this.calls.rules.map((rule) => [rule, [...withInputs(factsReadBy(rule))].filter(needsStore)]),
    );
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

  /** For a rule that adds a label: a rule that holds unless the label certainly applies. */
  oppositeOf(rule: Rule): Rule {
    return this.#opposites.get(rule)!;
  }

  /** The facts that these call rules or result rules need the store for. */
  historyReadBy(rules: readonly Rule[]): Fact[] {
    return [...new Set(rules.flatMap((rule) => this.#storedFacts.get(rule)!))];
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
