// The call phase. Planning ends by partially evaluating the call rules: arguments and history are not known yet, so
// each tool keeps the rules that could still match. A call is then judged by those residual rules alone.
import attempt from "lodash/attempt";
import difference from "lodash/difference";
import { NONE, withoutKeys } from "../../util/json";
import { CALL_DECISIONS } from "../policy/events/call-events";
import { ARGUMENTS_ROOT, HISTORY_ROOT } from "../policy/facts";
import { leavesOf, type Fact, type Leaf, type Rule } from "../policy/model";
import type { Value } from "../policy/terms";
import { isSwitchedOn } from "../policy/toggles";
import type { Caller } from "../step/types";
import { defaultsOf } from "../tools/schema/parameters";
import { constrainedPaths } from "../tools/schema/patch-schemas";
import { argumentPathsOf } from "./argument-paths";
import type { CompiledPolicy } from "./compiled-policy";
import type { PlanDraft } from "./draft";
import { evaluate, partiallyEvaluate } from "./evaluate/conditions";
import type { CallFacts, CallRule, CallPhase, CallConstraints, CallEvaluation, CallDecision } from "./result";
import type { RuleRun, OfferedTool, SyntheticTool } from "./tools/offered-tool";
import { Partition } from "./tools/partition";
import { traceStep, ruleLocation, withToggle } from "./trace/trace-step";

const decisionOf = ({ event }: Rule): CallDecision["decision"] => event.type as CallDecision["decision"];

/** Judges calls against a finished plan. */
export class CallJudge implements CallPhase {
  readonly #draft: PlanDraft;
  readonly #compiled: CompiledPolicy;
  /** The residual rules, by caller and tool. A caller that no rule tells apart gets the model's rules. */
  readonly #residual = new Map<Caller, Map<OfferedTool, readonly Rule[]>>();

  constructor(draft: PlanDraft, compiled: CompiledPolicy) {
    this.#draft = draft;
    this.#compiled = compiled;
  }

  /**
   * Finds, for each tool and caller, the call rules that could still match. Call this after the last planning phase.
   */
  async findResidualRules(): Promise<void> {
    const { facts, registry } = this.#draft;
    for (const caller of this.#compiled.callers) {
      facts.toolContext.caller = caller;
      this.#residual.set(caller, await this.#residualRules(registry.partition));
    }
    facts.toolContext.caller = "model";
  }

  async #residualRules(tools: Partition): Promise<Map<OfferedTool, readonly Rule[]>> {
    const { policy, toggles, facts } = this.#draft;
    const { evaluator, partialCalls } = this.#compiled;
    const byTool = new Map<OfferedTool, readonly Rule[]>();
    for (const [{ members }, possible] of await evaluator.evaluatePhase(partialCalls, tools, facts)) {
      const rules = possible.flatMap(({ rule }) => (isSwitchedOn(rule, toggles) ? policy.rules.get(rule.name)! : []));
      for (const tool of members as OfferedTool[]) byTool.set(tool, rules);
    }
    return byTool;
  }

  /**
   * The provider runs a hosted tool itself, so specplan never sees its calls. Each hosted tool is therefore judged
   * while planning, with its arguments unknown, and is dropped if a call rule fires. Call this after
   * `findResidualRules`.
   */
  async judgeHostedTools(): Promise<void> {
    for (const [tool, rules] of this.#residual.get("model")!) {
      if (tool.state.isHosted && (await this.#dropsHosted(tool, rules))) this.#draft.registry.regroup();
    }
  }

  /** Judges a hosted tool that is not in the registry, in the same way. */
  async judgeSynthetic(tool: SyntheticTool): Promise<void> {
    const rules = (await this.#residualRules(new Partition([tool]))).get(tool);
    if (rules) await this.#dropsHosted(tool, rules);
  }

  /** Drops a listed tool if one of the rules fires. @returns Whether the tool was dropped. */
  async #dropsHosted(tool: OfferedTool, rules: readonly Rule[]): Promise<boolean> {
    if (!tool.state.listed) return false;
    const ruleRuns = (await this.#runRules(rules, tool)).filter(({ outcome }) => outcome !== "failed");
    const reason = this.#decide(ruleRuns, tool)?.reasons[0];
    if (!reason) return false;
    tool.change({ ruleRuns, before: tool.state });
    this.#draft.refuse(tool, reason.rule, `The provider runs it, so its calls cannot be judged. ${reason.text}`);
    return true;
  }

  #tool(index: number): OfferedTool {
    return this.#draft.registry.offered[index]!;
  }

  #rulesFor(tool: OfferedTool, caller: Caller): readonly Rule[] {
    return (this.#residual.get(caller) ?? this.#residual.get("model"))!.get(tool) ?? NONE;
  }

  #inCall(tool: OfferedTool, { caller, arguments: given, calledTools }: CallFacts): OfferedTool {
    const ofStep = (this.#draft.context.data[HISTORY_ROOT] ?? NONE) as readonly string[];
    const history = calledTools.length > 0 && { [HISTORY_ROOT]: [...new Set([...ofStep, ...calledTools])] };
    return tool.inCall({ caller, data: { [ARGUMENTS_ROOT]: given, ...history }, values: new Map() });
  }

  /** The comparisons whose outcome depends on whether the call's unconfirmed tools have run. */
  async #leavesInDoubt(rules: readonly Rule[], tool: OfferedTool, call: CallFacts): Promise<Set<Leaf>> {
    const leaves = rules.flatMap(({ judged }) => leavesOf(judged));
    const [without, withAll] = await Promise.all(
      [call.calledTools, [...call.calledTools, ...call.unconfirmedTools!]].map((calledTools) => {
        const target = this.#inCall(tool, { ...call, calledTools });
        return evaluate(leaves, (fact) => this.#draft.facts.read(fact, target));
      }),
    );
    return new Set(leaves.filter((_, at) => without![at]!.holds !== withAll![at]!.holds));
  }

  /**
   * Evaluates the rules. Of the rules that hold, a `deny` overrules an `ask`.
   *
   * @param inDoubt Comparisons with an unknown outcome, which help their rules to fire.
   */
  async #runRules(rules: readonly Rule[], target: OfferedTool, inDoubt?: ReadonlySet<Leaf>): Promise<RuleRun[]> {
    const { evaluator, calls } = this.#compiled;
    const { facts } = this.#draft;
    const results = await (inDoubt?.size
      ? evaluate(
          rules.map(({ judged }) => partiallyEvaluate(judged, (leaf) => inDoubt.has(leaf))),
          (fact) => facts.read(fact, target),
        )
      : evaluator.evaluateRules(calls, rules, target, facts));
    const fired = rules.filter((_, at) => results[at]!.holds);
    const strongest = CALL_DECISIONS.find((decision) => fired.some((rule) => decisionOf(rule) === decision));
    return rules.map((rule, at) => ({
      rule,
      result: results[at]!,
      outcome: !results[at]!.holds ? "failed" : decisionOf(rule) === strongest ? "applied" : "overruled",
    }));
  }

  #decide(ruleRuns: readonly RuleRun[], target: OfferedTool): CallDecision | undefined {
    const { facts } = this.#draft;
    const applied = ruleRuns.flatMap(({ rule, outcome }) => (outcome === "applied" ? rule : []));
    const [rule] = applied;
    if (!rule) return undefined;
    // If the message names a missing fact, the message is left out and the decision stands.
    const message = attempt(() => this.#compiled.paramsOf(rule).for(target, facts).message as string | undefined);
    const askEntries = facts.toolContext.entries("ask", target);
    return {
      decision: decisionOf(rule),
      reasons: applied.map(({ reason }) => withToggle(reason, "ask", askEntries, this.#draft)),
      message: typeof message === "string" ? message : undefined,
    };
  }

  async judge(index: number, call: CallFacts): Promise<CallEvaluation> {
    const rules = this.#rulesFor(this.#tool(index), call.caller);
    if (rules.length === 0) return { outcome: undefined, steps: () => [] };
    const target = this.#inCall(this.#tool(index), call);
    const inDoubt = call.unconfirmedTools?.length
      ? await this.#leavesInDoubt(rules, this.#tool(index), call)
      : undefined;
    const ruleRuns = await this.#runRules(rules, target, inDoubt);
    const decision = this.#decide(ruleRuns, target);
    const isInDoubt =
      inDoubt &&
      ruleRuns.some(
        ({ rule, outcome }) => outcome === "applied" && leavesOf(rule.judged).some((leaf) => inDoubt.has(leaf)),
      );
    return {
      outcome: decision && isInDoubt ? { ...decision, isInDoubt } : decision,
      steps: () => ruleRuns.map((run) => traceStep(this.#draft, run, target)),
    };
  }

  read(index: number, call: CallFacts, fact: Fact): Value {
    return this.#draft.facts.read(fact, this.#inCall(this.#tool(index), call));
  }

  isBound(index: number): boolean {
    const tool = this.#tool(index);
    return tool.state.bound !== undefined && (tool.takesUndeclaredKeys || tool.bound.length > 0);
  }

  rules(index: number): CallRule[] {
    const tool = this.#tool(index);
    const rules = tool.isRegistered ? this.#compiled.callers.flatMap((caller) => this.#rulesFor(tool, caller)) : [];
    return [...new Set(rules)].map((rule) => ({ ...ruleLocation(rule), decision: decisionOf(rule) }));
  }

  constraints(index: number, caller: Caller): CallConstraints {
    const tool = this.#tool(index);
    const rules = this.#rulesFor(tool, caller);
    const { bound = {}, patch } = tool.state;
    const target = this.#inCall(tool, { caller, arguments: {}, calledTools: NONE });
    return {
      parameters: tool.parameters,
      bound: Object.fromEntries(tool.bound.map((name) => [name, bound[name]])),
      boundIfSent: withoutKeys(bound, tool.bound),
      spec: tool.isRegistered ? tool.specForCalls : undefined,
      patchedDefaults: defaultsOf(
        tool.origin.inputSchema,
        difference(Object.keys(patch?.parameters ?? {}), patch?.omitParameters ?? []),
      ),
      isJudged: rules.length > 0,
      paths: [
        ...argumentPathsOf(rules, (key) => this.#draft.facts.read(key, target)),
        ...[...Object.keys(bound), ...(patch?.omitParameters ?? [])].map((name) => [name]),
        ...constrainedPaths({ properties: patch?.parameters }),
      ],
    };
  }
}
