// Models core/engine/phase.ts and core/engine/apply-events.ts.
import { EVENTS } from "../../../core/policy/events";
import type { PLAN_EVENTS } from "../../../core/policy/events/plan-events";
import type { ToolEvent } from "../../../core/policy/events/tool-events";
import type { Phase, Rule } from "../../../core/policy/model";
import { getOrInsert } from "../../../util/caches";
import type { JsonObject } from "../../../util/json";
import { always, casesOf, combined, mapCases, type Cases } from "../logic/cases";
import { and, FALSE, type Bool } from "../logic/formula";
import { textIs } from "../values/json";
import { SymbolicEvaluator } from "./conditions";
import type { RuleFiring } from "./draft";
import type { SymbolicParams } from "./edits";
import type { SymbolicFacts } from "./facts";
import { paramsOf } from "./params";
import { approximateIfMixed, PLAN_EVENT_MODELS, type RuleAction } from "./plan-events";
import type { SymbolicTarget, SymbolicTool } from "./tool";

/** Enumerates the values of an event's Boolean and enum parameters. Other parameters, such as text, affect no state. */
function choicesOf(event: ToolEvent, params: SymbolicParams): Cases<JsonObject> {
  const each = Object.entries(params).map(([key, value]): Cases<unknown[]> => {
    const { type, enum: allowed } = event.params[key] ?? {};
    if (type === "boolean") return mapCases(casesOf(value.bool()), (choice) => [key, choice]);
    return (
      allowed?.map((choice) => ({ when: textIs(value.text(), choice), value: [key, choice] })) ??
      always([key, undefined])
    );
  });
  return combined(each).map(({ when, value }) => ({ when, value: Object.fromEntries(value as [string, unknown][]) }));
}

function change(
  tool: SymbolicTool,
  event: ToolEvent,
  rule: Rule,
  params: SymbolicParams,
  { fires, holds }: RuleFiring,
): void {
  if (event.parts) return tool.edits.add(event, rule, params, fires, holds);
  if (rule.event.type === "setAction") return void tool.actionSetters.push({ rule, holds });
  // Any other event that writes no fact cannot change an outcome.
  if (event.writes.length === 0) return;
  const choices = choicesOf(event, params);
  for (const { when, value } of choices)
    tool.state.change({ event, params: value, rule, fires: choices.length > 1 ? and(fires, when) : fires });
}

/** When each rule fires for a target. The plan fails if a rule would hold while one of its facts is unreadable. */
export function evaluateRules(
  rules: readonly Rule[],
  target: SymbolicTarget,
  isEvaluated: Bool,
  facts: SymbolicFacts,
  evaluator = new SymbolicEvaluator(facts, target),
): RuleFiring[] {
  const { draft } = facts;
  return rules.map((rule) => {
    const verdict = evaluator.holds(rule.judged);
    if (verdict !== FALSE) draft.fail(and(isEvaluated, verdict, evaluator.hasUnknownComparison(rule.judged)), rule);
    const holds = and(verdict, draft.toggles.isOn(rule));
    return { target, holds, fires: and(isEvaluated, holds) };
  });
}

/**
 * Evaluates the rules for every target against the state at the start of the phase, then applies the events in order.
 */
export function runPhase(phase: Phase, targets: readonly SymbolicTarget[], facts: SymbolicFacts): void {
  const isEvaluated = ({ tool, exists }: SymbolicTarget): Bool =>
    !tool || phase.scope === "entry" ? exists : tool.isAlive;
  const byTarget = targets.map((target) => evaluateRules(phase.rules, target, isEvaluated(target), facts));

  const byFact = new Map<unknown, RuleAction[]>();
  const actions = phase.rules.flatMap((rule, at): RuleAction[] => {
    const event = EVENTS[rule.event.type];
    const firings = byTarget.map((each) => each[at]!).filter(({ holds }) => holds !== FALSE);
    getOrInsert(facts.draft.firings, rule, () => []).push(...firings);
    const targetEvents = firings
      .filter(({ fires }) => fires !== FALSE)
      .map((firing) => ({ ...firing, params: paramsOf(rule, firing.target, firing.fires, facts) }));
    if (event.on === "tool")
      for (const targetEvent of targetEvents)
        change(targetEvent.target.tool!, event, rule, targetEvent.params, targetEvent);
    if (event.on !== "plan" || targetEvents.length === 0) return [];
    const sameFactActions = getOrInsert(byFact, rule.event.writes, () => []);
    sameFactActions.push({ rule, phase, targetEvents, sameFactActions });
    return sameFactActions.slice(-1);
  });
  for (const action of actions)
    PLAN_EVENT_MODELS[action.rule.event.type as keyof typeof PLAN_EVENTS](action, facts, targets);
  for (const sameFactActions of byFact.values()) approximateIfMixed(sameFactActions, facts, targets);
}
