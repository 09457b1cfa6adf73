// How a locked rule keeps hold of a tool that is renamed.
import { toArray } from "../../util/json";
import { hashesIn } from "../tools/spellings";
import { factsOf, mapLeaves, type Condition, type Fact, type Leaf } from "./model";

/** The facts whose values in other steps and stacks the engine can list. */
export const LISTED_NAMES = ["key", "id", "name", "namespace", "codeName", "identifier", "names"] as const;
export type ListedName = (typeof LISTED_NAMES)[number];

export const elsewhere = (name: string): string => `${name} (elsewhere)`;

const isListed = (fact: Fact | undefined): boolean => LISTED_NAMES.some((name) => fact?.name === `tool.${name}`);

/** Whether an MCP tool's value of the fact depends on how it is offered. */
export function followsNaming({ name }: Fact): boolean {
  return /^tool\.(id|name|namespace|codeName|identifier|names|nameSymbols|connectorId|connectorName)$/.test(name);
}

const OPPOSITES: Readonly<Record<string, string>> = { notEqual: "equal", notIn: "in", doesNotContain: "contains" };

/** The comparison as a match, or the lack of one. Undefined if it is neither. */
function asMatch(operator: string): { operator: string; isNegated: boolean } | undefined {
  const [, nots, rest] = /^((?:not:)*)(.*)$/.exec(operator)!;
  const positive = OPPOSITES[rest!] ?? rest!;
  if (!/^(someFact:|someValue:|swap:)*(equal|in|glob|contains)$/.test(positive)) return undefined;
  return { operator: positive, isNegated: (nots!.length / "not:".length + Number(positive !== rest)) % 2 === 1 };
}

/** The same match against the names that the tool has elsewhere, if a match helps the rule to fire. */
function matchElsewhere(leaf: Leaf, wanted: boolean): Leaf | undefined {
  const match = asMatch(leaf.operator);
  if (!match || match.isNegated === wanted || isListed(leaf.fact) === isListed(leaf.other)) return undefined;
  const named = isListed(leaf.fact) ? leaf.fact : leaf.other!;
  const list: Fact = { ...named, name: elsewhere(named.name), type: "string[]" };
  const some = named.type === "string[]" ? "" : named === leaf.fact ? "someFact:" : "someValue:";
  const sides = named === leaf.fact ? { fact: list } : { other: list, value: { fact: list.name } };
  return { ...leaf, ...sides, operator: some + match.operator };
}

/** The condition, with each name that helps it to hold also tried on the tool's other names. An exception stays exact. */
export function underAnyName(condition: Condition): Condition {
  return mapLeaves(condition, (leaf, wanted) => {
    const other = matchElsewhere(leaf, wanted);
    if (!other) return leaf;
    return wanted
      ? { kind: "any", children: [leaf, other] }
      : { kind: "all", children: [leaf, { kind: "not", children: [other] }] };
  });
}

/** Whether a rename can still make the condition fail: it names an exception, or a name with a hash in it. */
export function yieldsToRenaming(condition: Condition): boolean {
  let yields = false;
  mapLeaves(condition, (leaf, wanted) => {
    const literals = toArray(leaf.other ? leaf.other.default : leaf.value);
    const hasHash = literals.some((literal) => typeof literal === "string" && hashesIn(literal).length > 0);
    const readsName = factsOf(leaf).some(followsNaming);
    yields ||= readsName && (hasHash || !matchElsewhere(leaf, wanted));
    return leaf;
  });
  return yields;
}
