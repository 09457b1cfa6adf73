import type { JsonObject } from "../common/json";
import { EVENTS } from "../policy/events";
import { PLAN_EVENTS, type PlanEvent } from "../policy/events/plan-events";
import { Edit } from "../policy/events/precedence";
import type { Rule } from "../policy/model";
import { Level } from "../policy/terms";
import { isSwitchedOn } from "../policy/toggles";
import type { Decision } from "./caches/decisions";
import type { Classified, TargetClass } from "./classes";
import { ActionEffects, type Draft } from "./draft";
import { differsByTool, paramsOf } from "./params";
import { StandIn, Tool, type Action, type State, type Target } from "./tool";

/** An event that is applied for each member of a class. */
interface Turn {
  readonly event: PlanEvent;
  readonly effects: ActionEffects;
  /** Undefined if they differ by tool. */
  readonly params: JsonObject | undefined;
  /** As the phase's earlier events left it. */
  readonly state: State | undefined;
}

/** What a decision comes to for the members of a class. */
interface Outcome {
  readonly actions: readonly Action[];
  readonly turns: readonly Turn[];
  readonly state: State | undefined;
  /** False if it holds for one tool only. */
  readonly isShared: boolean;
}

/** Applies the events that change a tool's state to one member, and lists those that each member needs. */
function outcomeOf(decision: Decision, member: Target, draft: Draft): Outcome {
  const tool = member instanceof Tool ? member : undefined;
  const actions: Action[] = [];
  const turns: Turn[] = [];
  const edits = new Map<Action, Edit<State>>();
  let isShared = true;
  if (tool) tool.state = { ...tool.state, actions, before: tool.state };

  for (const { rule, verdict } of decision) {
    const action: Action = {
      rule,
      verdict,
      outcome: !verdict.holds ? "failed" : isSwitchedOn(rule, draft.toggles) ? "applied" : "off",
    };
    actions.push(action);
    if (action.outcome !== "applied") continue;
    const event = EVENTS[rule.event.type];
    const addTurn = (each: PlanEvent, params: JsonObject | undefined): void =>
      void turns.push({ event: each, effects: new ActionEffects(draft, action), params, state: tool?.state });
    if (event.on === "plan") {
      addTurn(event, differsByTool(rule) ? undefined : paramsOf(rule, member, draft.facts));
      continue;
    }
    // Loading has checked that an event which changes a tool stands in a phase that judges tools.
    const params = paramsOf(rule, member, draft.facts) as Parameters<typeof event.apply>[0];
    const edit = new Edit({ ...tool!.state }, rule, event.merge);
    isShared &&= !differsByTool(rule);
    edits.set(action, edit);
    if (event.apply(params, edit)) tool!.state = edit.state;
    else action.outcome = "overruled";
    const message = action.outcome === "applied" ? event.warning?.(params, rule.reason) : undefined;
    if (message !== undefined) addTurn(PLAN_EVENTS.warn, { message });
  }
  if (decision.some(({ rule }) => rule.locked))
    for (const [action, edit] of edits) if (edit.isUndoneIn(tool!.state)) action.outcome = "overruled";
  return { actions, turns, state: tool?.state, isShared };
}

/** A stand-in warns of nothing, fails nothing and counts for nothing. */
function concernsItAlone({ event }: Rule): boolean {
  return event.type === "setFact" && event.writes!.level === Level.raw;
}

/** Applies each class's events to its members, in the order of the targets. */
export function applyEvents({ targets, classes }: Classified, draft: Draft): void {
  const outcomes = new Map<TargetClass, Outcome>();
  let outcome: Outcome | undefined;
  for (let index = 0; index < targets.length; index++) {
    const [target, itsClass] = [targets[index]!, classes[index]!];
    if (itsClass.decision.length === 0) continue;
    if (itsClass !== classes[index - 1]) outcome = outcomes.get(itsClass);
    if (!outcome?.isShared) outcomes.set(itsClass, (outcome = outcomeOf(itsClass.decision, target, draft)));

    for (const { event, effects, params, state } of outcome.turns) {
      if (target instanceof StandIn && !concernsItAlone(effects.rule)) continue;
      if (state) (target as Tool).state = state;
      effects.target = target;
      const values = (params ?? paramsOf(effects.rule, target, draft.facts)) as Parameters<typeof event.apply>[0];
      if (!event.apply(values, effects)) effects.action.outcome = "overruled";
    }
    if (outcome.state) (target as Tool).state = outcome.state;
    else draft.actions.push(...outcome.actions);
  }
}
