// Applies the events of the rules that hold. An event that changes only a tool's state, such as `deny`, is applied once
// for a whole class. An event that changes the plan, such as `tally`, is then applied for each target in order.
import type { JsonObject } from "../../util/json";
import { EVENTS } from "../policy/events";
import { PLAN_EVENTS, type PlanEvent } from "../policy/events/plan-events";
import { RuleEdit } from "../policy/events/precedence";
import type { Rule } from "../policy/model";
import { Level } from "../policy/terms";
import { isSwitchedOn } from "../policy/toggles";
import type { CompiledPolicy } from "./compiled-policy";
import { DraftEffects, type PlanDraft } from "./draft";
import type { EvaluatedRules, PhaseResults } from "./evaluate/evaluator";
import {
  withChanges,
  SyntheticTool,
  type RuleRun,
  type TracedState,
  type RuleTarget,
  type EquivalenceClass,
} from "./tools/offered-tool";
import { byFirstMember, type Partition } from "./tools/partition";

/** An event that changes the plan, and is still to be applied for each member of a class. */
interface PendingEvent {
  readonly event: PlanEvent;
  readonly effects: DraftEffects;
  readonly paramsOf: (member: RuleTarget) => JsonObject;
  /** True if the event has one effect for neighbours on the same server, and can be applied once for them all. */
  readonly isShared: boolean;
  /** The state of the class, as the phase's earlier events left it. */
  readonly state: TracedState | undefined;
}

/** Of the events that change the plan, only these apply to a synthetic tool: it must not warn, fail or be counted. */
function setsOnlyToolFact({ event }: Rule): boolean {
  return event.type === "setFact" && event.writes!.level === Level.raw;
}

/** Applies the events that change the state of the class. @returns The events that change the plan. */
function applyToClass(
  eqClass: EquivalenceClass,
  rules: EvaluatedRules,
  draft: PlanDraft,
  compiled: CompiledPolicy,
): PendingEvent[] {
  const member = eqClass.members[0]!;
  const runs = rules.map(({ rule, result }): RuleRun => {
    return {
      rule,
      result,
      outcome: !result.holds ? "failed" : isSwitchedOn(rule, draft.toggles) ? "applied" : "off",
    };
  });
  const before = eqClass.state;
  if (before) {
    const state = (eqClass.state = withChanges(before));
    state.ruleRuns = runs;
    state.before = before;
  } else {
    draft.ruleRuns.push(...runs);
  }

  const pending: PendingEvent[] = [];
  const edits: [RuleRun, RuleEdit<TracedState>][] = [];
  for (const run of runs) {
    const { rule } = run;
    if (run.outcome !== "applied") continue;
    const [event, ruleParams] = [EVENTS[rule.event.type], compiled.paramsOf(rule)];
    const postpone = (each: PlanEvent, paramsOf: PendingEvent["paramsOf"], isShared = false): void => {
      if (member instanceof SyntheticTool && !setsOnlyToolFact(rule)) return;
      pending.push({ event: each, effects: new DraftEffects(draft, run), paramsOf, isShared, state: eqClass.state });
    };
    if (event.on === "plan") {
      postpone(
        event,
        ruleParams.forMembers(member, draft.facts),
        !ruleParams.differ && (rule.event.writes?.level ?? Level.raw) <= Level.server,
      );
      continue;
    }
    // A call event has no effect on a plan. What is left changes a tool, so the loader has put it in a phase of tools.
    if (event.on === "call") continue;
    const params = ruleParams.for(member, draft.facts) as Parameters<typeof event.apply>[0];
    const edit = new RuleEdit(withChanges(eqClass.state!), rule, event.merge);
    if (!event.apply(params, edit)) {
      run.outcome = "overruled";
      continue;
    }
    eqClass.state = edit.state;
    edits.push([run, edit]);
    const message = event.warning?.(params, rule.reason);
    if (message !== undefined) postpone(PLAN_EVENTS.warn, () => ({ message }));
  }
  if (rules.some(({ rule }) => rule.locked))
    for (const [run, edit] of edits) if (edit.isUndoneIn(eqClass.state!)) run.outcome = "overruled";
  return pending;
}

function applyToTarget({ event, effects, paramsOf, state }: PendingEvent, target: RuleTarget, count: number): void {
  target.eqClass.state = state;
  effects.target = target;
  effects.count = count;
  if (!event.apply(paramsOf(target), effects)) effects.run.outcome = "overruled";
}

/** Goes through the targets in order, taking neighbours of the same class and server together. */
function applyPending(
  pendingOf: ReadonlyMap<EquivalenceClass, readonly PendingEvent[]>,
  targets: readonly RuleTarget[],
): void {
  for (let start = 0, end = 0; start < targets.length; start = end) {
    const { eqClass, serverIndex } = targets[start]!;
    while (targets[end]?.eqClass === eqClass && targets[end]!.serverIndex === serverIndex) end++;
    const [pending = [], last] = [pendingOf.get(eqClass), eqClass.state];
    const perMember = pending.filter(({ isShared }) => !isShared);
    for (const each of pending) applyToTarget(each, targets[start]!, each.isShared ? end - start : 1);
    if (perMember.length > 0)
      for (let position = start + 1; position < end; position++)
        for (const each of perMember) applyToTarget(each, targets[position]!, 1);
    eqClass.state = last;
  }
}

/** @param targets The members of `all`, in the order in which events apply to them. */
export function applyEvents(
  results: PhaseResults,
  all: Partition,
  targets: readonly RuleTarget[],
  draft: PlanDraft,
  compiled: CompiledPolicy,
): void {
  const pendingOf = new Map<EquivalenceClass, readonly PendingEvent[]>();
  const differs = ({ rule }: EvaluatedRules[number]): boolean =>
    rule.event.reads.length > 0 && EVENTS[rule.event.type].on === "tool" && compiled.paramsOf(rule).differ;
  for (const [whole, rules] of results) {
    if (whole.members.length > 1 && rules.some(differs))
      for (const part of all.splitIntoSingles(whole)) results.set(part, rules);
  }
  for (const part of [...results.keys()].sort(byFirstMember)) {
    const pending = applyToClass(part, results.get(part)!, draft, compiled);
    if (pending.length > 0) pendingOf.set(part, pending);
  }
  if (pendingOf.size > 0) applyPending(pendingOf, targets);
}
