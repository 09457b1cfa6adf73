// Finds what a rule or an invariant depends on: facts, named conditions, and the rules that set facts or add labels.
import { matchesGlob } from "../../util/glob";
import { VALUES_ROOT } from "./fact-declaration";
import { hintValues, isHint } from "./hints";
import { factsReadBy, inputsOf, type Condition, type Fact, type Policy, type Rule } from "./model";

/** The named conditions that a condition uses, at any depth. */
export function namedIn(condition: Condition): string[] {
  return condition.kind === "leaf"
    ? []
    : [...(condition.name ? [condition.name] : []), ...condition.children.flatMap(namedIn)];
}

/** The facts that a fact directly depends on: its inputs, the values that it reads, and those that correct a hint. */
export function factsBehind(fact: Fact, facts: ReadonlyMap<string, Fact>): Fact[] {
  if (isHint(fact)) return hintValues({ facts });
  const values = (fact.from ?? []).flatMap((path) => {
    const pattern = path.map((key) => (typeof key === "string" ? key : "*")).join(".");
    return path[0] === VALUES_ROOT ? [...facts.values()].filter(({ name }) => matchesGlob(name, pattern)) : [];
  });
  return [...inputsOf(fact), ...values];
}

export interface Dependencies {
  readonly rules: Set<Rule>;
  readonly facts: Set<Fact>;
}

/** The given facts and rules, with all facts that they read and all rules that set those facts, at any depth. */
export function dependenciesOf(
  givenFacts: Iterable<Fact>,
  givenRules: Iterable<Rule>,
  policy: Pick<Policy, "facts" | "rules">,
): Dependencies {
  const [rules, facts] = [new Set(givenRules), new Set<Fact>()];
  const visit = (fact: Fact): void => {
    if (facts.has(fact)) return;
    facts.add(fact);
    factsBehind(fact, policy.facts).forEach(visit);
    if (fact.origin === "derived")
      for (const setter of policy.rules.values()) if (setter.event.writes === fact) rules.add(setter);
  };
  for (const fact of givenFacts) visit(fact);
  // A set's iterator also visits the items that are added during the loop.
  for (const rule of rules) factsReadBy(rule).forEach(visit);
  return { rules, facts };
}
