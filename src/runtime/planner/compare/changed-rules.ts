import { factsBehind } from "../../../core/policy/locks";
import { pathsOf, toolId, type Condition, type Fact, type Policy, type Rule } from "../../../core/policy/model";
import type { PolicySnapshot } from "../../../core/policy/snapshot";
import { isSwitchedOn, toggledValue, type Switches } from "../../../core/policy/toggles";
import { own } from "../../../util/json";

export interface ChangedRule {
  readonly rule: Rule;
  readonly policy: Policy;
}

/**
 * Serializes everything that a rule's behaviour depends on, including the named conditions, facts, values, tools and
 * toggles that it refers to.
 */
function fingerprint(rule: Rule, { policy, toggles }: PolicySnapshot): string {
  const inScopes = (read: (entry: Switches) => unknown): unknown[] =>
    (toggles.scoped ?? []).flatMap((entry) =>
      read(entry) === undefined ? [] : [[entry.name, entry.where, entry.percent, entry.by, entry.until, read(entry)]],
    );
  const fact = (each: Fact): unknown => [
    each.name,
    each.type,
    each.default,
    each.enum,
    pathsOf(each),
    each.read,
    each.where,
    toggledValue(each, toggles),
    inScopes((entry) => toggledValue(each, entry)),
    factsBehind(each, policy.facts).map(fact),
  ];
  const condition = (each: Condition): unknown =>
    each.kind === "leaf"
      ? [fact(each.fact), each.operator, each.other ? fact(each.other) : each.value]
      : [each.kind, each.children.map(condition)];
  const phase = policy.phases.find(({ name }) => name === rule.phase)!;
  const { type, params, reads, writes } = rule.event;
  const tools =
    type === "register" ? (params.tools as string[]).map((name) => policy.tools.get(toolId(name))?.body) : [];
  return JSON.stringify([
    rule.phase,
    rule.locked,
    phase.place.layer.shipped,
    phase.order.map((key) => [fact(key.fact), key.descending]),
    isSwitchedOn(rule, toggles),
    inScopes(({ rules = {} }) => own(rules, rule.name)),
    condition(rule.condition),
    type,
    params,
    reads.map(fact),
    writes && fact(writes),
    tools,
  ]);
}

/**
 * The rules that were added, removed, changed or reordered. A rule that is in both policies is listed once for each.
 */
export function changedRules(before: PolicySnapshot, after: PolicySnapshot): ChangedRule[] {
  const fingerprints = (snapshot: PolicySnapshot, other: PolicySnapshot): Map<string, string> => {
    const ordered = snapshot.policy.phases.flatMap((phase) =>
      phase.rules.filter(({ name }) => other.policy.rules.get(name)?.phase === phase.name),
    );
    return new Map(
      ordered.map((rule, index) => [
        rule.name,
        `${ordered[index - 1]?.phase === rule.phase ? ordered[index - 1]!.name : ""} ${fingerprint(rule, snapshot)}`,
      ]),
    );
  };
  const [oldPrints, newPrints] = [fingerprints(before, after), fingerprints(after, before)];
  return [before, after].flatMap(({ policy }) =>
    [...policy.rules.values()]
      .filter(({ name }) => !oldPrints.has(name) || oldPrints.get(name) !== newPrints.get(name))
      .map((rule) => ({ rule, policy })),
  );
}
