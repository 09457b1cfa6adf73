import type { JsonObject } from "../common/json";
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
import { Params } from "./params";
import { changed, StandIn, type Action, type State, type Target, type TargetClass } from "./tool";

/** An event that reaches beyond a tool's state, and so is applied for each member of a class in turn. */
interface Turn {
  readonly event: PlanEvent;
  readonly effects: ActionEffects;
  /** Filled in, unless they differ between the members. */
  readonly params: JsonObject | Params;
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
  if (itsClass.state) itsClass.state = changed(itsClass.state, { actions, before: itsClass.state });
  else draft.actions.push(...actions);

  const turns: Turn[] = [];
  const edits: [Action, Edit<State>][] = [];
  for (const action of actions) {
    const { rule } = action;
    if (action.outcome !== "applied") continue;
    const [event, written] = [EVENTS[rule.event.type], compiled.paramsOf(rule)];
    const addTurn = (each: PlanEvent, params: Turn["params"]): void => {
      if (member instanceof StandIn && !concernsItAlone(rule)) return;
      turns.push({ event: each, effects: new ActionEffects(draft, action), params, state: itsClass.state });
    };
    if (event.on === "plan") {
      addTurn(event, written.differ ? written : written.for(member, draft.facts));
      continue;
    }
    // Loading has checked that an event which changes a tool stands in a phase that judges tools.
    const params = written.for(member, draft.facts) as Parameters<typeof event.apply>[0];
    const edit = new Edit(changed(itsClass.state!), rule, event.merge);
    if (!event.apply(params, edit)) {
      action.outcome = "overruled";
      continue;
    }
    itsClass.state = edit.state;
    edits.push([action, edit]);
    const message = event.warning?.(params, rule.reason);
    if (message !== undefined) addTurn(PLAN_EVENTS.warn, { message });
  }
  if (decision.some(({ rule }) => rule.locked))
    for (const [action, edit] of edits) if (edit.isUndoneIn(itsClass.state!)) action.outcome = "overruled";
  return turns;
}

function takeTurns(
  turnsOf: ReadonlyMap<TargetClass, readonly Turn[]>,
  targets: readonly Target[],
  { facts }: Draft,
): void {
  let itsClass: TargetClass | undefined;
  let turns: readonly Turn[] | undefined;
  for (const target of targets) {
    if (target.itsClass !== itsClass) turns = turnsOf.get((itsClass = target.itsClass));
    if (!turns) continue;
    const last = itsClass.state;
    for (const { event, effects, params, state } of turns) {
      itsClass.state = state;
      effects.target = target;
      const values = (params instanceof Params ? params.for(target, facts) : params) as Parameters<
        typeof event.apply
      >[0];
      if (!event.apply(values, effects)) effects.action.outcome = "overruled";
    }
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
  const changesEachOtherwise = ({ rule }: Decision[number]): boolean =>
    EVENTS[rule.event.type].on === "tool" && compiled.paramsOf(rule).differ;
  const parts = [...judged].flatMap(([whole, decision]) => {
    const classes = decision.some(changesEachOtherwise) ? [...all.split(whole, (member) => member).values()] : [whole];
    return classes.map((part) => ({ part, decision }));
  });
  for (const { part, decision } of parts.sort((a, b) => byFirstMember(a.part, b.part))) {
    const turns = applyToClass(part, decision, draft, compiled);
    if (turns.length > 0) turnsOf.set(part, turns);
  }
  if (turnsOf.size > 0) takeTurns(turnsOf, targets, draft);
}
