// Finds the texts that a comparison tests a fact against, and where each is written.
import { hintValues } from "../../core/policy/hints";
import { leavesOf, type Fact, type Leaf, type Policy, type SourceLocation } from "../../core/policy/model";
import { baseOf } from "../../core/policy/operators";
import { isSwapped } from "../../core/policy/patterns";
import { within } from "../../core/policy/report";
import { VALUE_PREFIX } from "../../core/policy/terms";
import { partsOf } from "../../core/policy/toggles/checks";
import type { JsonDocument } from "../../util/document";
import { isArray, isObject, own, type JsonPath } from "../../util/json";

/** A string in a layer or a toggles file. */
export interface WrittenText {
  readonly text: string;
  readonly document: JsonDocument;
  readonly path: JsonPath;
}

/** A written string, with the fact that it is compared with and how. */
export interface ComparedText extends WrittenText {
  readonly fact: Fact;
  readonly syntax: "literal" | "glob" | "regex" | "folder" | "command";
}

/** The strings in a JSON value, at any depth. */
export function textsIn(value: unknown, { document, path }: Pick<WrittenText, "document" | "path">): WrittenText[] {
  if (typeof value === "string") return [{ text: value, document, path }];
  const entries = isArray(value) ? [...value.entries()] : isObject(value) ? Object.entries(value) : [];
  return entries.flatMap(([key, item]) => textsIn(item, { document, path: [...path, key] }));
}

/** Where the fact's default is written: in the last layer that sets the value, or else in the declaration. */
function defaultPlace({ name, origin, place }: Fact, { layers }: Policy): SourceLocation | undefined {
  const key = name.slice(VALUE_PREFIX.length);
  const settings = (origin === "value" ? layers.slice(place!.layer.index) : []).flatMap((layer) =>
    layer.documents.flatMap((document) => {
      const setting = isObject(document.value) && isObject(document.value.values) && own(document.value.values, key);
      return setting && !isObject(setting) ? { layer, document, path: ["values", key] } : [];
    }),
  );
  return settings.at(-1) ?? (place && within(place, "default"));
}

/** The strings that an author or an operator gives a fact: in its default, a layer's setting of it, or a toggle. */
export function textsGivenTo(fact: Fact, policy: Policy, toggles: readonly JsonDocument[]): WrittenText[] {
  const place = defaultPlace(fact, policy);
  const key = fact.name.slice(VALUE_PREFIX.length);
  const toggled = (fact.origin === "value" ? toggles : []).flatMap((document) =>
    partsOf(document.value).flatMap(({ part: { values }, at }) =>
      isObject(values) ? textsIn(own(values, key), { document, path: [...at, "values", key] }) : [],
    ),
  );
  return [...(place && !place.layer.shipped ? textsIn(fact.default, place) : []), ...toggled];
}

/** The strings that an author wrote in the comparison itself. */
export function literalTexts({ other, value, valuePlace }: Leaf): WrittenText[] {
  return other || valuePlace.layer.shipped ? [] : textsIn(value, valuePlace);
}

const SYNTAXES: Readonly<Partial<Record<string, ComparedText["syntax"]>>> = {
  glob: "glob",
  iglob: "glob",
  regex: "regex",
  under: "folder",
  runs: "command",
  runsOnly: "command",
  visiblyRuns: "command",
};

export const syntaxOf = (operator: string): ComparedText["syntax"] => SYNTAXES[baseOf(operator)] ?? "literal";

/** The strings that a comparison tests a fact against. Strings in the shipped packs are left out. */
export function comparedTexts(leaf: Leaf, policy: Policy, toggles: readonly JsonDocument[] = []): ComparedText[] {
  const { fact, operator, other } = leaf;
  // The checks of these strings tell letter case apart.
  if (baseOf(operator) === "iglob") return [];
  const syntax = syntaxOf(operator);
  const onRight = (other ? textsGivenTo(other, policy, toggles) : literalTexts(leaf)).map((text) => ({
    ...text,
    fact,
    syntax,
  }));
  const onLeft = other ? textsGivenTo(fact, policy, toggles).map((text) => ({ ...text, fact: other, syntax })) : [];
  // Only one side of an operator such as `glob` is the pattern.
  return syntax === "literal" ? [...onRight, ...onLeft] : isSwapped(operator) ? onLeft : onRight;
}

/** The comparisons of all rules, invariants and named conditions. */
export function allLeaves({ rules, invariants, conditions }: Policy): Leaf[] {
  const owners = [...rules.values(), ...invariants, ...conditions.values()];
  return [...new Set(owners.flatMap(({ condition }) => leavesOf(condition)))];
}

/** The strings that the policy compares with a fact: in conditions, and to correct tools' hints. */
export function allComparedTexts(policy: Policy, toggles: readonly JsonDocument[]): ComparedText[] {
  const key = policy.facts.get("tool.key")!;
  return [
    ...allLeaves(policy).flatMap((leaf) => comparedTexts(leaf, policy, toggles)),
    ...hintValues(policy)
      .flatMap((globs) => textsGivenTo(globs, policy, toggles))
      .map((text): ComparedText => ({ ...text, fact: key, syntax: "glob" })),
  ];
}
