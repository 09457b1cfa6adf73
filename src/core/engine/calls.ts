import attempt from "lodash/attempt";
import takeWhile from "lodash/takeWhile";
import { NONE } from "../../util/json";
import { CALL_DECISIONS } from "../policy/events/call-events";
import { ARGUMENTS_ROOT, HISTORY_ROOT } from "../policy/facts";
import { factsReadBy, withKeyFacts, type Fact, type FactPath, type Rule } from "../policy/model";
import type { Value } from "../policy/terms";
import { isSwitchedOn } from "../policy/toggles";
import type { Caller } from "../step/types";
import type { CompiledPolicy } from "./caches/compiled-policy";
import type { Draft } from "./draft";
import { evaluate } from "./judge";
import { judgePhase } from "./phase";
import type { CallFacts, CallRule, CallPhase, CallConstraints, CallEvaluation, CallDecision } from "./result";
import type { Action, Tool } from "./tool";
import { traceStep, whereWritten, withToggle } from "./trace-step";

const decisionOf = ({ event }: Rule): CallDecision["decision"] => event.type as CallDecision["decision"];

/** The call phase. Planning finds the rules that could fire for each tool, and a call is judged by those alone. */
export class CallJudge implements CallPhase {
  readonly #draft: Draft;
  readonly #compiled: CompiledPolicy;
  /** The rules that could fire. A caller that no rule tells apart goes by the model's. */
  readonly #foreseen = new Map<Caller, Map<Tool, readonly Rule[]>>();

  constructor(draft: Draft, compiled: CompiledPolicy) {
    this.#draft = draft;
    this.#compiled = compiled;
  }

  /** Runs after the last phase. A hosted tool passes no gate, so it is judged now, with its arguments unknown. */
  async foresee(): Promise<void> {
    const { policy, toggles, facts, registry } = this.#draft;
    for (const caller of this.#compiled.callers) {
      facts.around.caller = caller;
      const judged = await judgePhase(this.#compiled.foreseen, registry.partition, facts, this.#compiled);
      const byTool = new Map<Tool, readonly Rule[]>();
      this.#foreseen.set(caller, byTool);
      for (const [{ members }, decision] of judged) {
        const rules = decision.flatMap(({ rule }) => (isSwitchedOn(rule, toggles) ? policy.rules.get(rule.name)! : []));
        for (const tool of members as Tool[]) byTool.set(tool, rules);
      }
    }
    facts.around.caller = "model";
    for (const tool of this.#foreseen.get("model")!.keys()) {
      if (tool.state.isHosted && tool.state.listed) await this.#judgeHosted(tool);
    }
  }

  async #judgeHosted(tool: Tool): Promise<void> {
    const actions = (await this.#actions(this.#rulesFor(tool, "model"), tool)).filter(
      ({ outcome }) => outcome !== "failed",
    );
    const reason = this.#ruling(actions, tool)?.reason;
    if (!reason) return;
    tool.change({ actions, before: tool.state });
    this.#draft.refuse(tool, reason.rule, `The provider runs it, so its calls cannot be judged. ${reason.text}`);
    this.#draft.registry.regroup();
  }

  #tool(index: number): Tool {
    return this.#draft.registry.offered[index]!;
  }

  #rulesFor(tool: Tool, caller: Caller): readonly Rule[] {
    return (this.#foreseen.get(caller) ?? this.#foreseen.get("model"))!.get(tool) ?? NONE;
  }

  #called(tool: Tool, { caller, arguments: given, calledTools }: CallFacts): Tool {
    const ofStep = (this.#draft.context.data[HISTORY_ROOT] ?? NONE) as readonly string[];
    const history = calledTools.length > 0 && { [HISTORY_ROOT]: [...new Set([...ofStep, ...calledTools])] };
    return tool.inCall({ caller, data: { [ARGUMENTS_ROOT]: given, ...history }, values: new Map() });
  }

  /** The strongest of the rules that fire overrules the others. */
  async #actions(rules: readonly Rule[], target: Tool): Promise<Action[]> {
    const [{ facts }, { decisions, calls }] = [this.#draft, this.#compiled];
    const verdicts = await (decisions?.verdicts(calls, rules, target, facts) ??
      evaluate(
        rules.map(({ judged }) => judged),
        (fact) => facts.read(fact, target),
      ));
    const fired = rules.filter((_, at) => verdicts[at]!.holds);
    const strongest = CALL_DECISIONS.find((decision) => fired.some((rule) => decisionOf(rule) === decision));
    return rules.map((rule, at) => ({
      rule,
      verdict: verdicts[at]!,
      outcome: !verdicts[at]!.holds ? "failed" : decisionOf(rule) === strongest ? "applied" : "overruled",
    }));
  }

  #ruling(actions: readonly Action[], target: Tool): CallDecision | undefined {
    const { facts } = this.#draft;
    const rule = actions.find(({ outcome }) => outcome === "applied")?.rule;
    if (!rule) return undefined;
    // A message that names a missing fact is passed over, and the ruling stands.
    const message = attempt(() => this.#compiled.paramsOf(rule).for(target, facts).message as string | undefined);
    return {
      decision: decisionOf(rule),
      reason: withToggle(rule.reason, "ask", facts.around.entries("ask", target), this.#draft),
      message: typeof message === "string" ? message : undefined,
    };
  }

  async judge(index: number, call: CallFacts): Promise<CallEvaluation> {
    const rules = this.#rulesFor(this.#tool(index), call.caller);
    if (rules.length === 0) return { outcome: undefined, steps: () => [] };
    const target = this.#called(this.#tool(index), call);
    const actions = await this.#actions(rules, target);
    return {
      outcome: this.#ruling(actions, target),
      steps: () => actions.map((action) => traceStep(this.#draft, action, target)),
    };
  }

  read(index: number, call: CallFacts, fact: Fact): Value {
    return this.#draft.facts.read(fact, this.#called(this.#tool(index), call));
  }

  isBound(index: number): boolean {
    return this.#tool(index).state.bound !== undefined;
  }

  rules(index: number): CallRule[] {
    const tool = this.#tool(index);
    const rules = tool.isRegistered ? this.#compiled.callers.flatMap((caller) => this.#rulesFor(tool, caller)) : [];
    return [...new Set(rules)].map((rule) => ({ ...whereWritten(rule), decision: decisionOf(rule) }));
  }

  constraints(index: number, caller: Caller): CallConstraints {
    const tool = this.#tool(index);
    const rules = this.#rulesFor(tool, caller);
    const { bound = {} } = tool.state;
    const target = this.#called(tool, { caller, arguments: {}, calledTools: NONE });
    // A key that is itself an argument ends what can be known of a path.
    const keysOf = ([, ...keys]: FactPath): string[] => {
      const read = keys.map((key) =>
        typeof key === "string" ? key : !key.perCall && this.#draft.facts.read(key, target),
      );
      return takeWhile(read, (key) => typeof key === "string") as string[];
    };
    const paths = [...withKeyFacts(rules.flatMap(factsReadBy))].flatMap(({ from = [] }) => from);
    return {
      parameters: tool.parameters,
      bound: Object.fromEntries(tool.bound.map((name) => [name, bound[name]])),
      isJudged: rules.length > 0,
      paths: [
        ...paths.filter(([root]) => root === ARGUMENTS_ROOT).map(keysOf),
        ...Object.keys(bound).map((name) => [name]),
      ],
    };
  }
}
