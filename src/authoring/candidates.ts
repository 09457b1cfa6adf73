import { toArray } from "../common/json";
import { EVENTS } from "../policy/events";
import { factsOf, type Fact, type Leaf, type Policy } from "../policy/model";
import type { Value } from "../policy/terms";

/** Stands for every string that the rules do not spell out. */
export const OTHER = "other";

export const isGlob = (leaf: Leaf): boolean => leaf.operator.endsWith("glob");

/** A text that the glob matches. */
export function instanceOf(glob: string): string {
  return glob.replaceAll("*", "example").replaceAll("?", "x");
}

/** What a leaf compares its fact with: its literals, or the constant that a pack gives. */
export function literalsOf({ value, other }: Leaf): Value[] {
  return [...toArray(other ? other.default : value)].filter((item) => typeof item !== "object") as Value[];
}

/** The values that rules can give a derived fact, or undefined if they are not all literals. */
export function settableValues(fact: Fact, policy: Policy): Value[] | undefined {
  const values = [fact.default!];
  for (const { event } of policy.rules.values()) {
    if (event.writes !== fact) continue;
    if (event.type === "tally" || (event.type === "setFact" && event.reads.length > 0)) return undefined;
    const outcomes = EVENTS[event.type].params.into?.sets?.enum;
    values.push(...(outcomes ?? [event.type === "register" || (event.params.value as Value)]));
  }
  return [...new Set(values)];
}

/** Values of the fact that between them make its comparisons with literals come out every way. The default is first. */
export function candidatesFor(fact: Fact, leaves: readonly Leaf[]): Value[] {
  const about = leaves.filter((leaf) => factsOf(leaf).includes(fact));
  const literals = about.flatMap((leaf) => {
    const found = leaf.fact === fact ? literalsOf(leaf) : [];
    return isGlob(leaf) ? found.map((glob) => instanceOf(glob as string)) : found;
  });
  let values: readonly Value[] = [];
  if (fact.type === "boolean") values = [false, true];
  if (fact.type === "string") values = fact.enum ?? [...literals, OTHER, ""];
  if (fact.type === "number")
    values = fact.enum ?? [0, 1, ...(literals as number[]).flatMap((n) => [n, n + 1, n - 1, n + 0.5, n - 0.5])];
  if (fact.type === "string[]") {
    const items = [...new Set(fact.enum ?? [...literals, OTHER])] as string[];
    values = [[], ...items.map((item) => [item]), items];
  }
  return [
    ...new Map(
      [...(fact.default === undefined ? [] : [fact.default]), ...values].map((value) => [JSON.stringify(value), value]),
    ).values(),
  ];
}
