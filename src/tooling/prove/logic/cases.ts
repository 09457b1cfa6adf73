import { getOrInsert } from "../../../util/caches";
import { and, any, FALSE, ifElse, not, TRUE, type Bool, type Formula } from "./formula";

/** A symbolic union: a few possible values, each with the guard under which it applies. Exactly one guard holds. */
export type Cases<T> = readonly { readonly when: Bool; readonly value: T }[];

export const always = <T>(value: T): Cases<T> => [{ when: TRUE, value }];

/** Values that have a `key` are compared by that key, and all others by identity. */
const identity = (value: unknown): unknown => (value as { key?: unknown } | undefined)?.key ?? value;

/** Merges the cases that have the same value, and drops those whose guard is false. */
export function merged<T>(cases: Cases<T>): Cases<T> {
  const groups = new Map<unknown, { value: T; whens: Bool[] }>();
  for (const { when, value } of cases)
    if (when !== FALSE) getOrInsert(groups, identity(value), () => ({ value, whens: [] })).whens.push(when);
  return [...groups.values()].map(({ value, whens }) => ({ when: groups.size > 1 ? any(whens) : TRUE, value }));
}

export function flatMapCases<T, U>(cases: Cases<T>, change: (value: T) => Cases<U>): Cases<U> {
  return merged(
    cases.flatMap(({ when, value }) => change(value).map((each) => ({ ...each, when: and(when, each.when) }))),
  );
}

export function mapCases<T, U>(cases: Cases<T>, change: (value: T) => U): Cases<U> {
  return merged(cases.map(({ when, value }) => ({ when, value: change(value) })));
}

export function casesOf(claim: Bool): Cases<boolean> {
  return merged([
    { when: claim, value: true },
    { when: not(claim), value: false },
  ]);
}

/** If-then-else on unions. */
export function either<T>(test: Bool, then: Cases<T>, otherwise: Cases<T>): Cases<T> {
  return then === otherwise ? then : flatMapCases(casesOf(test), (holds) => (holds ? then : otherwise));
}

/** The Cartesian product: every way to take one case from each union in the list. */
export function combined<T>(list: readonly Cases<T>[]): Cases<T[]> {
  return list.reduce<Cases<T[]>>(
    (heads, next) => flatMapCases(heads, (head) => mapCases(next, (value) => [...head, value])),
    always([]),
  );
}

/** The formula that `formulaOf` gives for whichever case holds. */
export function select<T>(cases: Cases<T>, formulaOf: (value: T) => Formula): Formula {
  const formulas = mapCases(cases, formulaOf);
  const last = formulas.at(-1)!.value;
  if (last.sort === "boolean") return any(formulas.map(({ when, value }) => and(when, value)));
  return formulas.slice(0, -1).reduceRight((rest, { when, value }) => ifElse(when, value, rest), last);
}

/** The condition under which the value passes the test. */
export function whenever<T>(cases: Cases<T>, test: (value: T) => boolean): Bool {
  return select(cases, (value) => (test(value) ? TRUE : FALSE));
}
