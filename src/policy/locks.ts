import { matchesGlob } from "../common/glob";
import { quote } from "../common/text";
import { VALUES_ROOT } from "./facts";
import type { Touch } from "./merge";
import {
  factsReadBy,
  leavesOf,
  type Condition,
  type Fact,
  type Layer,
  type Lock,
  type Place,
  type Policy,
  type Rule,
} from "./model";
import { within, type Report } from "./report";

type Parts = Pick<Policy, "layers" | "facts" | "rules" | "tools">;

function namedIn(condition: Condition): string[] {
  return condition.kind === "leaf"
    ? []
    : [...(condition.name ? [condition.name] : []), ...condition.children.flatMap(namedIn)];
}

/** The facts that a fact's paths go through, and the values that they may end at. */
export function factsBehind(fact: Fact, facts: ReadonlyMap<string, Fact>): Fact[] {
  return (fact.from ?? []).flatMap((path) => {
    const pattern = path.map((key) => (typeof key === "string" ? key : "*")).join(".");
    const values = path[0] === VALUES_ROOT ? [...facts.values()].filter(({ name }) => matchesGlob(name, pattern)) : [];
    return [...path.filter((key) => typeof key !== "string"), ...values];
  });
}

function lockOf(rule: Rule, policy: Parts): Lock {
  const rules = new Set([rule]);
  const facts = new Set<Fact>();
  const visit = (fact: Fact): void => {
    if (facts.has(fact)) return;
    facts.add(fact);
    factsBehind(fact, policy.facts).forEach(visit);
    for (const setter of policy.rules.values()) if (setter.event.writes === fact) rules.add(setter);
  };
  // A set's iterator also reaches what is added meanwhile.
  for (const member of rules) factsReadBy(member).forEach(visit);
  const conditions = new Set([...rules].flatMap((member) => namedIn(member.condition)));
  return { rule, rules: new Set([...rules].map(({ name }) => name)), facts, conditions };
}

function concerns(touch: Touch, lock: Lock): boolean {
  const reads = (name: unknown): boolean => [...lock.facts].some((fact) => fact.name === name);
  switch (touch.kind) {
    case "phase":
      return true;
    case "fact":
      return reads(touch.name);
    case "condition":
      return lock.conditions.has(touch.name);
    case "tool":
      return false;
    case "rule": {
      const { params } = (touch.before.body.event ?? {}) as { params?: { fact?: unknown; into?: unknown } };
      return lock.rules.has(touch.name) || reads(params?.fact ?? params?.into);
    }
  }
}

/** The tool names that a locked rule spells out, itself or in the values that it compares with. */
function namesIn({ rule }: Lock): string[] {
  return leavesOf(rule.condition)
    .filter(({ fact }) => /^tool\.(id|key|name|rawName|names)$/.test(fact.name))
    .flatMap(({ value, other }) => [other ? other.default : value].flat())
    .filter((name) => typeof name === "string");
}

/** Refuses each layer that would weaken a locked rule without naming it under `unlock`. */
export function checkLocks(policy: Parts, touches: readonly Touch[], report: Report): Lock[] {
  const guard = (name: string, owner: Layer, place: Place, what: string): void => {
    const { layer } = place;
    const isAbove = layer.index > owner.index || (owner.shipped && !layer.shipped);
    if (!isAbove || layer.unlock.includes(name)) return;
    report.error(
      place,
      "locked",
      `This ${what}, which would weaken the locked rule ${quote(name)}. If that is meant, name the rule under "unlock" in pack.json.`,
    );
  };
  const removed = touches.filter(({ kind, before }) => kind === "rule" && before.body.locked === true);
  for (const { name, before, place, verb } of removed)
    guard(name, before.place.layer, place, `${verb} the rule ${quote(name)}`);

  const locks = [...policy.rules.values()].filter((rule) => rule.locked).map((rule) => lockOf(rule, policy));
  for (const lock of locks) {
    const protect = (place: Place, what: string): void => guard(lock.rule.name, lock.rule.place.layer, place, what);
    for (const touch of touches) {
      if (concerns(touch, lock)) protect(touch.place, `${touch.verb} the ${touch.kind} ${quote(touch.name)}`);
    }
    for (const { event, place } of policy.rules.values()) {
      if (event.writes && lock.facts.has(event.writes))
        protect(within(place, "event"), `sets the fact ${quote(event.writes.name)}`);
    }
    const names = namesIn(lock);
    for (const { id, name, namespaceFrom, place } of policy.tools.values()) {
      const isNamed = (known: string): boolean =>
        matchesGlob(id, known) || matchesGlob(name, namespaceFrom ? known.split(".").at(-1)! : known);
      if (names.some(isNamed)) protect(place, `defines the tool ${quote(id)}`);
    }
  }

  const known = [...locks.map(({ rule }) => rule.name), ...removed.map(({ name }) => name)];
  for (const layer of policy.layers) {
    layer.unlock.forEach((name, index) => {
      const place = { layer, document: layer.documents[0]!, path: ["unlock", index] };
      if (!known.includes(name) && !policy.rules.has(name)) report.unknown(place, "rule", name, known);
    });
  }
  return locks;
}
