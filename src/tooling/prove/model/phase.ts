// As `engine/phase.ts` and `engine/apply.ts`.
import { getOrInsert } from "../../../util/caches";
import type { JsonObject } from "../../../util/json";
import { EVENTS } from "../../../core/policy/events";
import type { PLAN_EVENTS } from "../../../core/policy/events/plan-events";
import type { ToolEvent } from "../../../core/policy/events/tool-events";
import type { Phase, Rule } from "../../../core/policy/model";
import { always, casesOf, combined, mapCases, type Cases } from "../logic/cases";
import { and, FALSE, type Bool } from "../logic/formula";
import { textIs } from "../values/json";
import type { Firing } from "./draft";
import type { Params } from "./edits";
import type { Facts } from "./facts";
import { Judge } from "./judge";
import { paramsOf } from "./params";
import { leaveOpenIfMixed, MODELS, type Action } from "./plan-events";
import type { Target, Tool } from "./tool";

/** The values that the parameters may have. Those that could have any, such as texts, change no state. */
function choicesOf(event: ToolEvent, params: Params): Cases<JsonObject> {
  const each = Object.entries(params).map(([key, value]): Cases<unknown[]> => {
    const { type, enum: allowed } = event.params[key] ?? {};
    if (type === "boolean") return mapCases(casesOf(value.truth()), (choice) => [key, choice]);
    return (
      allowed?.map((choice) => ({ when: textIs(value.text(), choice), value: [key, choice] })) ??
      always([key, undefined])
    );
  });
  return combined(each).map(({ when, value }) => ({ when, value: Object.fromEntries(value as [string, unknown][]) }));
}

function change(tool: Tool, event: ToolEvent, rule: Rule, params: Params, { fires, holds }: Firing): void {
  if (event.parts) return tool.edits.add(event, rule, params, fires, holds);
  // An event that changes no fact changes no outcome.
  if (event.writes.length === 0) return;
  const choices = choicesOf(event, params);
  for (const { when, value } of choices)
    tool.state.change({ event, params: value, rule, fires: choices.length > 1 ? and(fires, when) : fires });
}

/** When each rule fires for a target. One that would hold on a fact which cannot be read fails the plan. */
export function judgeRules(
  rules: readonly Rule[],
  target: Target,
  isJudged: Bool,
  facts: Facts,
  judge = new Judge(facts, target),
): Firing[] {
  const { draft } = facts;
  return rules.map((rule) => {
    const verdict = judge.holds(rule.judged);
    if (verdict !== FALSE) draft.fail(and(isJudged, verdict, judge.hasFault(rule.judged)), rule);
    const holds = and(verdict, draft.switches.isOn(rule));
    return { target, holds, fires: and(isJudged, holds) };
  });
}

/** Judges every target against the state at the phase's start, then applies the events in order. */
export function runPhase(phase: Phase, targets: readonly Target[], facts: Facts): void {
  const isJudged = ({ tool, exists }: Target): Bool => (!tool || phase.scope === "entry" ? exists : tool.isAlive);
  const byTarget = targets.map((target) => judgeRules(phase.rules, target, isJudged(target), facts));

  const byFact = new Map<unknown, Action[]>();
  const actions = phase.rules.flatMap((rule, at): Action[] => {
    const event = EVENTS[rule.event.type];
    const firings = byTarget.map((each) => each[at]!).filter(({ holds }) => holds !== FALSE);
    getOrInsert(facts.draft.firings, rule, () => []).push(...firings);
    const turns = firings
      .filter(({ fires }) => fires !== FALSE)
      .map((firing) => ({ ...firing, params: paramsOf(rule, firing.target, firing.fires, facts) }));
    if (event.on === "tool") for (const turn of turns) change(turn.target.tool!, event, rule, turn.params, turn);
    if (event.on !== "plan" || turns.length === 0) return [];
    const rivals = getOrInsert(byFact, rule.event.writes, () => []);
    rivals.push({ rule, phase, turns, rivals });
    return rivals.slice(-1);
  });
  for (const action of actions) MODELS[action.rule.event.type as keyof typeof PLAN_EVENTS](action, facts, targets);
  for (const rivals of byFact.values()) leaveOpenIfMixed(rivals, facts, targets);
}
