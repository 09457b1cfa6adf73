import { dependenciesOf, factsBehind } from "../../../core/policy/dependencies";
import { readsAction } from "../../../core/policy/facts";
import {
  pathsOf,
  toolId,
  withInputs,
  type Branch,
  type Condition,
  type Fact,
  type HistoryDefinition,
  type Policy,
  type Rule,
} from "../../../core/policy/model";
import type { PolicySnapshot } from "../../../core/policy/snapshot";
import { isSwitchedOn, toggledValue, type Switches } from "../../../core/policy/toggles";
import { own, toArray } from "../../../util/json";

export interface ChangedRule {
  readonly rule: Rule;
  readonly policy: Policy;
}

/** The parts of an `all` or `any`, with nested groups of the same kind, and groups of one, opened. */
function partsOf({ children }: Branch, kind: Branch["kind"]): Condition[] {
  return children.flatMap((child) => {
    const isGroup = child.kind === "all" || child.kind === "any";
    return isGroup && (child.kind === kind || child.children.length === 1) ? partsOf(child, kind) : child;
  });
}

function inScopes({ toggles }: PolicySnapshot, read: (entry: Switches) => unknown): unknown[] {
  return (toggles.scoped ?? []).flatMap((entry) =>
    read(entry) === undefined ? [] : [[entry.name, entry.where, entry.percent, entry.by, entry.until, read(entry)]],
  );
}

function factFingerprint(fact: Fact, snapshot: PolicySnapshot): unknown {
  return [
    fact.name,
    fact.type,
    fact.default,
    fact.enum,
    fact.gather ? { gather: pathsOf(fact).sort() } : pathsOf(fact),
    fact.read,
    fact.where,
    fact.history?.id,
    fact.notFrom?.user,
    toggledValue(fact, snapshot.toggles),
    inScopes(snapshot, (entry) => toggledValue(fact, entry)),
    factsBehind(fact, snapshot.policy.facts).map((behind) => factFingerprint(behind, snapshot)),
  ];
}

/**
 * Serializes everything that a rule's behaviour depends on, including the named conditions, facts, values, tools and
 * toggles that it refers to.
 */
function fingerprint(rule: Rule, snapshot: PolicySnapshot): string {
  const { policy, toggles } = snapshot;
  const fact = (each: Fact): unknown => factFingerprint(each, snapshot);
  // The same comparisons may be grouped and ordered in many ways, as when a condition is rewritten with `when`.
  const condition = (each: Condition): string => {
    if (each.kind === "leaf")
      return JSON.stringify([fact(each.fact), each.operator, each.other ? fact(each.other) : each.value]);
    const parts = partsOf(each, each.kind).map(condition).sort();
    return parts.length === 1 && each.kind !== "not" ? parts[0]! : `${each.kind}(${parts.join()})`;
  };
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
    inScopes(snapshot, ({ rules = {} }) => own(rules, rule.name)),
    condition(rule.condition),
    type,
    params,
    reads.map(fact),
    writes && fact(writes),
    tools,
  ]);
}

/**
 * Serializes what a history fact depends on beside its definition: the values, derived facts and rules behind its
 * inputs. Two facts read the same history only if this key is equal too.
 */
export function historyInputsKey({ value, same, per }: HistoryDefinition, snapshot: PolicySnapshot): string {
  const { policy } = snapshot;
  const inputs = [...toArray(value), ...same, ...toArray(per)];
  const behind = inputs.flatMap((input) => (input.origin === "step" ? factsBehind(input, policy.facts) : input));
  const rules = [...withInputs(inputs)].some(readsAction) ? policy.phases.flatMap((phase) => phase.rules) : [];
  const actionSetters = rules.filter(({ event }) => event.type === "setAction");
  return JSON.stringify([
    // A string is the same key whether it is read as text or as a value.
    per?.read !== "text" && per?.read !== "value" ? [per?.read, per?.where] : [undefined, undefined],
    behind.map((fact) => factFingerprint(fact, snapshot)),
    [...dependenciesOf(behind, actionSetters, policy).rules].map((rule) => fingerprint(rule, snapshot)),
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
