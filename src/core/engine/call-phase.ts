// The call phase. A call is judged by its tool's residual rules alone.
import attempt from "lodash/attempt";
import difference from "lodash/difference";
import isEqual from "lodash/isEqual";
import { NONE, toArray, withoutKeys } from "../../util/json";
import type { ActionDefinition } from "../actions/types";
import { CALL_DECISIONS } from "../policy/events/call-events";
import type { Fact, Rule } from "../policy/model";
import type { Value } from "../policy/terms";
import type { Caller } from "../step/types";
import { defaultsOf } from "../tools/schema/parameters";
import { constrainedPaths } from "../tools/schema/patch-schemas";
import { actionPathsOf, argumentPathsOf, numberPathsOf } from "./argument-paths";
import { CallEvaluator } from "./call-evaluator";
import type { CompiledPolicy } from "./compiled-policy";
import type { PlanDraft } from "./draft";
import type { ConditionResult } from "./evaluate/conditions";
import type { AddedLabel, CallEffects } from "./history/types";
import { ResidualCallRules, type ToolRules } from "./residual-call-rules";
import type { CallFacts, CallRule, CallPhase, CallConstraints, CallEvaluation, CallDecision } from "./result";
import { ResultJudge } from "./result-phase";
import type { RuleRun, OfferedTool, SyntheticTool } from "./tools/offered-tool";
import { Partition } from "./tools/partition";
import { actionDefinitionOf } from "./tools/tool-action";
import { findingsOf, withFinding, withSource } from "./trace/script-notes";
import { traceStep, ruleLocation, withToggle } from "./trace/trace-step";

const NOT_JUDGED: CallEvaluation = { outcome: undefined, steps: () => [] };

/** Of the rules that hold, a `deny` overrules all others. */
function ruleRunsOf(rules: readonly Rule[], results: readonly ConditionResult[]): RuleRun[] {
  const isDenied = rules.some(({ event }, at) => event.type === "deny" && results[at]!.holds);
  return rules.map((rule, at) => ({
    rule,
    result: results[at]!,
    outcome: !results[at]!.holds ? "failed" : isDenied && rule.event.type !== "deny" ? "overruled" : "applied",
  }));
}

/** All that must stay the same for a call's verdict to stand. */
const essenceOf = ({ outcome, effects }: CallEvaluation): unknown => [outcome?.reasons, effects?.labels];

/** Judges calls against a finished plan. */
export class CallJudge implements CallPhase {
  readonly results: ResultJudge;
  readonly #draft: PlanDraft;
  readonly #compiled: CompiledPolicy;
  readonly #residual: ResidualCallRules;
  readonly #evaluator: CallEvaluator;

  constructor(draft: PlanDraft, compiled: CompiledPolicy) {
    this.#draft = draft;
    this.#compiled = compiled;
    this.#residual = new ResidualCallRules(draft, compiled);
    this.#evaluator = new CallEvaluator(draft, compiled, this.#residual);
    this.results = new ResultJudge(draft, compiled, this.#residual, this.#evaluator);
  }

  /** Call this after the last planning phase. */
  findResidualRules(): Promise<void> {
    return this.#residual.find();
  }

  /**
   * The provider runs a hosted tool itself, so specplan never sees its calls or results. Each hosted tool is therefore
   * judged while planning, with those unknown, and is dropped if a rule fires. Call this after `findResidualRules`.
   */
  async judgeHostedTools(): Promise<void> {
    for (const [tool, rules] of this.#residual.ofModel) {
      if (tool.state.isHosted && (await this.#dropsHosted(tool, rules))) this.#draft.registry.regroup();
    }
  }

  /** Judges a hosted tool that is not in the registry, in the same way. */
  async judgeSynthetic(tool: SyntheticTool): Promise<void> {
    const rules = (await this.#residual.evaluate(new Partition([tool]))).get(tool);
    if (rules) await this.#dropsHosted(tool, rules);
  }

  /** Drops a listed tool if one of the rules fires. @returns Whether the tool was dropped. */
  async #dropsHosted(tool: OfferedTool, { call, result }: ToolRules): Promise<boolean> {
    if (!tool.state.listed) return false;
    const rules = [...call, ...result];
    const all = ruleRunsOf(rules, await this.#evaluator.evaluateOn(tool, rules));
    const ruleRuns = all.filter(({ outcome }) => outcome !== "failed");
    const reason = this.#decide(ruleRuns, () => tool)?.reasons[0] ?? ruleRuns[0]?.rule.reason;
    if (!reason) return false;
    tool.change({ ruleRuns, before: tool.state });
    const unseen = result.some(({ name }) => name === reason.rule) ? "results" : "calls";
    this.#draft.refuse(tool, reason.rule, `The provider runs it, so its ${unseen} cannot be judged. ${reason.text}`);
    return true;
  }

  #tool(index: number): OfferedTool {
    return this.#draft.registry.offered[index]!;
  }

  #rulesFor(tool: OfferedTool, caller: Caller): readonly Rule[] {
    return tool.isAlive ? this.#residual.of(tool, caller).call : NONE;
  }

  #decide(ruleRuns: readonly RuleRun[], targetOf: (rule: Rule) => OfferedTool): CallDecision | undefined {
    const { facts } = this.#draft;
    const applied = ruleRuns.filter(({ outcome }) => outcome === "applied");
    const decision = CALL_DECISIONS.find((each) => applied.some(({ rule }) => rule.event.type === each));
    if (!decision) return undefined;
    const deciding = applied.filter(({ rule }) => rule.event.type === decision);
    const target = targetOf(deciding[0]!.rule);
    // If the message names a missing fact, the message is left out and the decision stands.
    const message = attempt(() => this.#compiled.paramsOf(deciding[0]!.rule).for(target, facts).message);
    const askEntries = facts.toolContext.entries("ask", target);
    const findings = deciding.map(({ rule, result }) =>
      findingsOf(result.deciding, (fact) => facts.read(fact, targetOf(rule))),
    );
    const unknown = findings.flat().find(({ outcome }) => outcome === undefined);
    return {
      decision,
      reasons: deciding.map(({ rule }, at) =>
        withFinding(withToggle(rule.reason, "ask", askEntries, this.#draft), findings[at]!),
      ),
      ...(unknown && { whyUnknown: withSource(unknown) }),
      message: typeof message === "string" ? message : undefined,
    };
  }

  async judge(index: number, call: CallFacts): Promise<CallEvaluation> {
    const tool = this.#tool(index);
    const rules = this.#rulesFor(tool, call.caller);
    const isTracked = call.history !== undefined && !this.#compiled.tracked.isEmpty;
    if (rules.length === 0 && !isTracked) return NOT_JUDGED;

    const evaluated = await this.#evaluator.evaluate(tool, rules, call);
    const { target, targetOf } = evaluated;
    const ruleRuns = ruleRunsOf(rules, evaluated.results);
    const decision = this.#decide(ruleRuns, targetOf);
    const isInDoubt = ruleRuns.some(({ rule, outcome }) => outcome === "applied" && evaluated.dependsOnLostCalls(rule));
    const evaluation: CallEvaluation = {
      outcome: decision && isInDoubt ? { ...decision, isInDoubt } : decision,
      effects: isTracked ? this.#effectsOf(target, call, evaluated.labels) : undefined,
      recheck: evaluated.hasReadHistory
        ? async (history) => isEqual(essenceOf(await this.judge(index, { ...call, history })), essenceOf(evaluation))
        : undefined,
      steps: () => ruleRuns.map((run) => traceStep(this.#draft, run, targetOf(run.rule))),
    };
    return evaluation;
  }

  #effectsOf(target: OfferedTool, call: CallFacts, labels: readonly AddedLabel[]): CallEffects | undefined {
    const { tracked } = this.#compiled;
    const { key } = target.names;
    const trackers = tracked.trackersFor(key);
    if (trackers.length === 0) return undefined;
    const amounts = this.#evaluator.cellsOf(target).amounts(tracked.definitionsFor(key));
    return { trackers, amounts, labels, mayHaveRun: this.#evaluator.possibleTools(call).includes(key) };
  }

  read(index: number, call: CallFacts, fact: Fact): Value {
    return this.#draft.facts.read(fact, this.#evaluator.targetOf(this.#tool(index), call));
  }

  readAll(index: number, call: CallFacts, facts: readonly Fact[]): Promise<Map<Fact, Value>> {
    return this.#evaluator.readAll(this.#tool(index), call, facts);
  }

  isBound(index: number): boolean {
    const tool = this.#tool(index);
    return tool.state.bound !== undefined && (tool.takesUndeclaredKeys || tool.bound.length > 0);
  }

  actionDefinition(index: number, lock?: Rule): ActionDefinition | undefined {
    return actionDefinitionOf(this.#tool(index), lock);
  }

  rules(index: number): CallRule[] {
    const tool = this.#tool(index);
    const rules = tool.isRegistered ? this.#residual.allOf(tool) : [];
    return rules.map((rule) => ({
      ...ruleLocation(rule),
      decision: rule.event.type as CallRule["decision"],
      params: rule.event.params,
    }));
  }

  constraints(index: number, caller: Caller): CallConstraints {
    const tool = this.#tool(index);
    const { call, result } = tool.isAlive ? this.#residual.of(tool, caller) : { call: NONE, result: NONE };
    const definitions = this.#compiled.tracked.definitionsFor(tool.names.key);
    const inputs = definitions.flatMap(({ value, same, per }) => [...toArray(value), ...same, ...toArray(per)]);
    const { bound = {}, patch } = tool.state;
    const target = this.#evaluator.targetOf(tool, { caller, arguments: {}, calledTools: NONE });
    const read = (fact: Fact): Value => this.#draft.facts.read(fact, target);
    return {
      parameters: tool.parameters,
      bound: Object.fromEntries(tool.bound.map((name) => [name, bound[name]])),
      boundIfSent: withoutKeys(bound, tool.bound),
      spec: tool.isRegistered ? tool.specForCalls : undefined,
      patchedDefaults: defaultsOf(
        tool.origin.inputSchema,
        difference(Object.keys(patch?.parameters ?? {}), patch?.omitParameters ?? []),
      ),
      isJudged: call.length + result.length + definitions.length > 0,
      paths: [
        ...argumentPathsOf([...call, ...result], inputs, read),
        ...actionPathsOf(tool, [...call, ...result], inputs),
        ...[...Object.keys(bound), ...(patch?.omitParameters ?? [])].map((name) => [name]),
        ...constrainedPaths({ properties: patch?.parameters }),
      ],
      ...numberPathsOf([...call, ...result], inputs, patch?.parameters ?? {}, read),
    };
  }
}
