// Finds out which labels a condition depends on, and whether each label helps the condition to hold or to fail.
import { toArray } from "../../util/json";
import { readsLabels } from "./facts";
import { factsOf, mapLeaves, withInputs, type Condition, type Fact, type Leaf, type Policy, type Rule } from "./model";
import { comparator } from "./operators";

/** A label can have both roles. */
export interface LabelRoles {
  /** The labels that can make a rule fire, so that it may permit a call to leave one out. */
  readonly restricting: Set<string>;
  /** The labels that can keep a rule from firing, so that it may permit a call to add one. */
  readonly permitting: Set<string>;
}

/** The label that a rule adds, as a list that is empty for any other rule. */
export const labelsAddedBy = ({ event }: Rule): string[] =>
  event.type === "label" ? [event.params.name as string] : [];

export const labelNames = (...policies: Pick<Policy, "rules">[]): string[] => [
  ...new Set(policies.flatMap(({ rules }) => [...rules.values()].flatMap(labelsAddedBy))),
];

export const dependsOnLabels = (facts: readonly Fact[]): boolean => [...withInputs(facts)].some(readsLabels);

/** True for a fact that holds just the list of labels. */
const isLabelList = (fact: Fact): boolean =>
  readsLabels(fact) &&
  fact.from!.length === 1 &&
  fact.read === "value" &&
  !(fact.notFrom ?? fact.except ?? fact.enum ?? fact.default);

/** The outcomes that the comparison can change to when the label is added. */
function outcomesAfter(label: string, { fact, operator, other, value }: Leaf): boolean[] {
  const shape = /^((?:not:)*)(?:(?:some|every)Value:)?(contains$|doesNotContain$|someFact:|everyFact:)/.exec(operator);
  if (!shape || !isLabelList(fact) || (other && dependsOnLabels([other]))) return [true, false];
  const [, nots, test] = shape;
  const outcome = /^(contains|someFact)/.test(test!) === ((nots!.length / "not:".length) % 2 === 0);
  if (other) return [outcome];
  if (!test!.endsWith(":")) return toArray(value).includes(label) ? [outcome] : [];
  const changes = /^(not:)*\w+Value:/.test(operator) || comparator(operator).evaluate([label], value) === outcome;
  return changes ? [outcome] : [];
}

/**
 * The roles that labels have for some rules, or for an invariant. A label also gets the roles that it has through the
 * rules which add other labels.
 *
 * @param readers Each has a `judged` condition, and an `event` if it is a rule.
 * @param names The labels to consider.
 */
export function labelRoles(
  readers: readonly (Pick<Rule, "judged"> & Partial<Pick<Rule, "event">>)[],
  { rules }: Pick<Policy, "rules">,
  names: readonly string[],
): LabelRoles {
  const roles: LabelRoles = { restricting: new Set(), permitting: new Set() };
  const add = (label: string, restricts: boolean): void => {
    const labels = restricts ? roles.restricting : roles.permitting;
    if (labels.has(label)) return;
    labels.add(label);
    for (const rule of rules.values()) if (labelsAddedBy(rule).includes(label)) visit(rule.judged, restricts);
  };
  const visit = (condition: Condition, restricts: boolean): void =>
    void mapLeaves(condition, (leaf, wanted) => {
      for (const label of dependsOnLabels(factsOf(leaf)) ? names : [])
        for (const outcome of outcomesAfter(label, leaf)) add(label, (outcome === wanted) === restricts);
      return leaf;
    });
  for (const { judged, event } of readers) {
    visit(judged, true);
    if (event?.type === "redact" && dependsOnLabels(event.reads))
      for (const label of names) for (const restricts of [true, false]) add(label, restricts);
  }
  return roles;
}
