import { isValidCondition } from "../../core/policy/conditions";
import { EVENTS } from "../../core/policy/events";
import { factsReadBy, type Phase, type Policy, type Rule, type RuleEvent } from "../../core/policy/model";
import type { Diagnostic } from "../../util/diagnostics";

const NO_OP_EVENT: RuleEvent = { type: "warn", params: {}, expressions: new Map(), reads: [], writes: undefined };

const canBeJudged = (rule: Rule, phase: Phase): boolean =>
  isValidCondition(rule.condition) && factsReadBy(rule).every(({ level }) => level <= phase.level);

function canBeApplied({ event: { type, params, writes } }: Rule, { events }: Phase): boolean {
  const setsFact = Object.keys(params).some((key) => EVENTS[type].params[key]?.sets);
  return events.includes(type) && setsFact === (writes !== undefined);
}

/**
 * The part of a policy with errors that the solver can still analyse. The author's events cannot be trusted, so they
 * are replaced by one that does nothing, and rules that read facts which those events might set are left out.
 *
 * @returns Undefined if the errors affect what all rules depend on: facts, phases, shipped rules or the offered tools.
 */
export function validPart(policy: Policy, errors: readonly Diagnostic[]): Policy | undefined {
  const isReliable = (rule: Rule, phase: Phase): boolean =>
    rule.place.layer.shipped
      ? canBeJudged(rule, phase) && canBeApplied(rule, phase)
      : rule.event.type !== "register" && rule.event.type !== "offer";
  if (errors.some(({ code }) => ["invalid_fact", "invalid_phase", "shadowed_name"].includes(code))) return undefined;
  if (!policy.phases.every((phase) => phase.rules.every((rule) => isReliable(rule, phase)))) return undefined;

  const own = [...policy.rules.values()].filter(({ place }) => !place.layer.shipped);
  const unreliable = new Set<string>(own.flatMap(({ event }) => EVENTS[event.type].writes));
  const kept = (rule: Rule, phase: Phase): Rule[] => {
    if (rule.place.layer.shipped) return [rule];
    const isUnreliable = factsReadBy(rule).some(({ name, origin }) => origin === "derived" || unreliable.has(name));
    return canBeJudged(rule, phase) && !isUnreliable ? [{ ...rule, event: NO_OP_EVENT }] : [];
  };
  const phases = policy.phases.map((phase) => ({ ...phase, rules: phase.rules.flatMap((rule) => kept(rule, phase)) }));
  return {
    ...policy,
    phases,
    tools: new Map([...policy.tools].map(([id, tool]) => [id, { ...tool, namespaceFrom: undefined }])),
    rules: new Map(phases.flatMap(({ rules }) => rules.map((rule) => [rule.name, rule]))),
    invariants: [],
  };
}
