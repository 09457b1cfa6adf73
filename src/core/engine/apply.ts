import type { JsonObject } from "../../util/json";
import { EVENTS } from "../policy/events";
import { PLAN_EVENTS, type PlanEvent } from "../policy/events/plan-events";
import { Edit } from "../policy/events/precedence";
import type { Rule } from "../policy/model";
import { Level } from "../policy/terms";
import { isSwitchedOn } from "../policy/toggles";
import type { CompiledPolicy } from "./caches/compiled-policy";
import type { Decision } from "./caches/decisions";
import { byFirstMember, type Judged, type Partition } from "./classes";
import { ActionEffects, type Draft } from "./draft";
import { changed, StandIn, type Action, type State, type Target, type TargetClass } from "./tool";

/** An event that reaches beyond a tool's state, and so is applied for each member of a class in turn. */
interface Turn {
  readonly event: PlanEvent;
  readonly effects: ActionEffects;
  readonly paramsOf: (member: Target) => JsonObject;
  /** It is the same for members that share its fact, so neighbours among them take one turn together. */
  readonly isJoint: boolean;
  /** As the phase's earlier events left it. */
  readonly state: State | undefined;
}

/** A stand-in warns of nothing, fails nothing and counts for nothing. */
function concernsItAlone({ event }: Rule): boolean {
  return event.type === "setFact" && event.writes!.level === Level.raw;
}

/** Applies the events that change the class's state, and gives the others. */
function applyToClass(itsClass: TargetClass, decision: Decision, draft: Draft, compiled: CompiledPolicy): Turn[] {
  const member = itsClass.members[0]!;
  const actions = decision.map(({ rule, verdict }): Action => {
    return {
      rule,
      verdict,
      outcome: !verdict.holds ? "failed" : isSwitchedOn(rule, draft.toggles) ? "applied" : "off",
    };
  });
  const before = itsClass.state;
  if (before) {
    const state = (itsClass.state = changed(before));
    state.actions = actions;
    state.before = before;
  } else {
    draft.actions.push(...actions);
  }

  const turns: Turn[] = [];
  const edits: [Action, Edit<State>][] = [];
  for (const action of actions) {
    const { rule } = action;
    if (action.outcome !== "applied") continue;
    const [event, written] = [EVENTS[rule.event.type], compiled.paramsOf(rule)];
    const addTurn = (each: PlanEvent, paramsOf: Turn["paramsOf"], isJoint = false): void => {
      if (member instanceof StandIn && !concernsItAlone(rule)) return;
      turns.push({ event: each, effects: new ActionEffects(draft, action), paramsOf, isJoint, state: itsClass.state });
    };
    if (event.on === "plan") {
      addTurn(
        event,
        written.forMembers(member, draft.facts),
        !written.differ && (rule.event.writes?.level ?? Level.raw) <= Level.server,
      );
      continue;
    }
    // Loading has checked that an event which changes a tool stands in a phase that judges tools.
    if (event.on === "call") continue;
    const params = written.for(member, draft.facts) as Parameters<typeof event.apply>[0];
    const edit = new Edit(changed(itsClass.state!), rule, event.merge);
    if (!event.apply(params, edit)) {
      action.outcome = "overruled";
      continue;
    }
    itsClass.state = edit.state;
    edits.push([action, edit]);
    const message = event.warning?.(params, rule.reason);
    if (message !== undefined) addTurn(PLAN_EVENTS.warn, () => ({ message }));
  }
  if (decision.some(({ rule }) => rule.locked))
    for (const [action, edit] of edits) if (edit.isUndoneIn(itsClass.state!)) action.outcome = "overruled";
  return turns;
}

function take({ event, effects, paramsOf, state }: Turn, target: Target, count: number): void {
  target.itsClass.state = state;
  effects.target = target;
  effects.count = count;
  if (!event.apply(paramsOf(target), effects)) effects.action.outcome = "overruled";
}

/** Goes through the targets in order, a stretch of one class and server at a time. */
function takeTurns(turnsOf: ReadonlyMap<TargetClass, readonly Turn[]>, targets: readonly Target[]): void {
  for (let start = 0, end = 0; start < targets.length; start = end) {
    const { itsClass, serverIndex } = targets[start]!;
    while (targets[end]?.itsClass === itsClass && targets[end]!.serverIndex === serverIndex) end++;
    const [turns = [], last] = [turnsOf.get(itsClass), itsClass.state];
    const single = turns.filter(({ isJoint }) => !isJoint);
    for (const turn of turns) take(turn, targets[start]!, turn.isJoint ? end - start : 1);
    if (single.length > 0)
      for (let place = start + 1; place < end; place++) for (const turn of single) take(turn, targets[place]!, 1);
    itsClass.state = last;
  }
}

/** @param targets In the order in which they take their turns. */
export function applyEvents(
  judged: Judged,
  all: Partition,
  targets: readonly Target[],
  draft: Draft,
  compiled: CompiledPolicy,
): void {
  const turnsOf = new Map<TargetClass, readonly Turn[]>();
  const differs = ({ rule }: Decision[number]): boolean =>
    rule.event.reads.length > 0 && EVENTS[rule.event.type].on === "tool" && compiled.paramsOf(rule).differ;
  for (const [whole, decision] of judged) {
    if (whole.members.length > 1 && decision.some(differs))
      for (const part of all.split(whole, (member) => member).values()) judged.set(part, decision);
  }
  for (const part of [...judged.keys()].sort(byFirstMember)) {
    const turns = applyToClass(part, judged.get(part)!, draft, compiled);
    if (turns.length > 0) turnsOf.set(part, turns);
  }
  if (turnsOf.size > 0) takeTurns(turnsOf, targets);
}
