// What a locked rule or an invariant needs of the history, and the declarations of later layers that would get around
// it.
import get from "lodash/get";
import { hasWildcard } from "../../util/glob";
import { toArray, type JsonObject } from "../../util/json";
import { quote } from "../../util/text";
import { dependenciesOf, namedIn } from "./dependencies";
import { EVENTS } from "./events";
import { RESULT_ROOT } from "./fact-declaration";
import { readsAction } from "./facts";
import { labelNames, labelRoles, labelsAddedBy } from "./label-roles";
import type { LayerChange } from "./merge";
import {
  factsReadBy,
  pathsOf,
  withInputs,
  type Condition,
  type Fact,
  isAbove,
  type Layer,
  type Policy,
  type Protected,
  type Rule,
} from "./model";
import { comparator, isPartial } from "./operators";

/** The label that a rule added before a layer replaced or disabled the rule. */
function labelBefore({ kind, before }: LayerChange): string[] {
  const isLabel = kind === "rule" && get(before.body, "event.type") === "label";
  return isLabel ? [String(get(before.body, "event.params.name"))] : [];
}

/** The rules with `setAction` in a layer and in the layers below it. */
function actionSettersUpTo(owner: Layer, { rules }: Pick<Policy, "rules">): Rule[] {
  return [...rules.values()].filter(({ event, place }) => event.type === "setAction" && !isAbove(place.layer, owner));
}

/**
 * The given facts and rules, the rules that add the labels which `reader` depends on, and all that those read.
 *
 * @param reader A rule or an invariant.
 * @param owner The layer that has `reader`.
 */
export function protectedFor(
  reader: Parameters<typeof labelRoles>[0][number],
  owner: Layer,
  given: { readonly facts?: readonly Fact[]; readonly rules?: readonly Rule[] },
  policy: Pick<Policy, "facts" | "rules">,
  changes: readonly LayerChange[],
): Protected {
  const { restricting, permitting } = labelRoles([reader], policy, [
    ...labelNames(policy),
    ...changes.flatMap(labelBefore),
  ]);
  const labels = new Set([...restricting, ...permitting]);
  const labelling = [...policy.rules.values()].filter((rule) => labelsAddedBy(rule).some((name) => labels.has(name)));
  const readers = [...(given.rules ?? []), ...labelling];
  const direct = dependenciesOf(given.facts ?? [], readers, policy);
  const { rules, facts } = [...direct.facts].some(readsAction)
    ? dependenciesOf(direct.facts, [...readers, ...actionSettersUpTo(owner, policy)], policy)
    : direct;
  return {
    owner,
    rules: new Set([...rules].map(({ name }) => name)),
    facts,
    conditions: new Set([...rules].flatMap(({ condition }) => namedIn(condition))),
    labels,
    permittingLabels: permitting,
  };
}

/** Whether a layer has changed a protected fact, named condition or rule. */
export function changesProtected(change: LayerChange, { owner, rules, facts, conditions, labels }: Protected): boolean {
  // An input that a history fact reads by its path is not the declared fact of the same name.
  const reads = (name: unknown): boolean => [...facts].some((fact) => fact.name === name && fact.slot >= 0);
  if (change.kind === "fact") return reads(change.name);
  if (change.kind === "condition") return conditions.has(change.name);
  if (change.kind !== "rule") return false;
  const { type, params } = (change.before.body.event ?? {}) as { type?: unknown; params?: JsonObject };
  return (
    rules.has(change.name) ||
    (type === "setAction" && [...facts].some(readsAction) && !isAbove(change.before.place.layer, owner)) ||
    reads(params?.fact ?? params?.into) ||
    labelBefore(change).some((name) => labels.has(name))
  );
}

/** Describes how a later layer's rule changes the protected labels or facts, or gives undefined if it does not. */
export function threatToHistory(
  { phase, event: { type, params, writes } }: Rule,
  { rules, facts, permittingLabels }: Protected,
  policy: Pick<Policy, "phases" | "rules">,
): string | undefined {
  if (type === "label" && permittingLabels.has(params.name as string)) return `adds the label ${quote(params.name)}`;
  if (writes && facts.has(writes)) return `sets the fact ${quote(writes.name)}`;
  const protectedRules = [...rules].map((name) => policy.rules.get(name)!);
  const ofLabels = protectedRules.filter(({ event }) => event.type === "label").flatMap(factsReadBy);
  // A locked rule also judges a call as its own stack classifies the tool. The history holds only one classification.
  const stored = (): Set<Fact> => withInputs([...ofLabels, ...[...facts].filter(({ history }) => history)]);
  if (type === "setAction" && [...stored()].some(readsAction)) return "changes the actions that the history records";
  // A change in the phase of a `setAction`, or later, cannot keep that rule from firing.
  const indexOf = (name: string): number => policy.phases.findIndex((each) => each.name === name);
  const isLaterSetter = (rule: Rule): boolean =>
    rule.event.type === "setAction" && indexOf(rule.phase) > indexOf(phase);
  const read = [...ofLabels, ...protectedRules.filter(isLaterSetter).flatMap(factsReadBy)].map(({ name }) => name);
  const changed = EVENTS[type].writes.find((name) => name !== "tool.status" && read.includes(name));
  return changed && `changes the fact ${quote(changed)}`;
}

/**
 * `sum` and `per` take a path or a declared fact. These are the facts that a later layer has named like such a path,
 * and that read something else.
 */
export function redirectedInputs({ facts }: Protected): Fact[] {
  const readsOwnPath = (input: Fact): boolean =>
    pathsOf(input).join() === input.name && input.default === undefined && ["value", "text"].includes(input.read!);
  return [...facts].flatMap(({ history, place }) =>
    [history?.value ?? [], history?.per ?? []]
      .flat()
      .filter((input) => input.place && input.place.layer.index > place!.layer.index && !readsOwnPath(input)),
  );
}

/** False if the condition plainly fails for the tool with this key. */
function mayHoldFor(condition: Condition, key: string): boolean {
  if (condition.kind !== "leaf")
    return condition.kind !== "all" || condition.children.every((child) => mayHoldFor(child, key));
  const { fact, operator, other, value } = condition;
  if (other || isPartial(operator)) return true;
  if (fact.name === "tool.key") return comparator(operator).evaluate(key, value);
  return fact.name !== "tool.server" || operator !== "equal" || key.startsWith(`${value as string}/`) || value === "";
}

/** Rules read a result before it is redacted. This is a fact through which a message could show what `lock` hides. */
export function revealingFact({ event }: Rule, lock: Rule): Fact | undefined {
  const { type, params, expressions } = lock.event;
  if ((type !== "redact" && type !== "withhold") || !("message" in event.params)) return undefined;
  const hidesOnlyFields = type === "redact" && Object.keys(params).join() === "fields" && expressions.size === 0;
  const fields = toArray(params.fields as string[]).map((field) => `${field}`.toLowerCase());
  const mayHoldField = (path: string): boolean =>
    /^result\.text$|[*{]/.test(path) ||
    path
      .toLowerCase()
      .split(".")
      .some((key) => fields.includes(key));
  return event.reads.find((fact) => {
    const source = fact.history?.value ?? fact;
    const paths = pathsOf(source).filter((path) => path.split(".")[0] === RESULT_ROOT);
    const isOfLockedTool =
      fact.history?.calls.some((key) => hasWildcard(key) || mayHoldFor(lock.condition, key)) ?? true;
    const isFreeText = source.type !== "boolean" && !source.enum;
    return isFreeText && isOfLockedTool && paths.some((path) => !hidesOnlyFields || mayHoldField(path));
  });
}
