import { getOrInsert } from "../../../util/caches";
import { and, any, FALSE, ifElse, not, TRUE, type Bool, type Formula } from "./formula";

/** A value that is one of a few. Exactly one of the cases holds. */
export type Cases<T> = readonly { readonly when: Bool; readonly value: T }[];

export const always = <T>(value: T): Cases<T> => [{ when: TRUE, value }];

/** A value that has a `key` is the same as any other with that key. */
const identity = (value: unknown): unknown => (value as { key?: unknown } | undefined)?.key ?? value;

/** With one case for each value, and none that cannot hold. */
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

export function either<T>(test: Bool, then: Cases<T>, otherwise: Cases<T>): Cases<T> {
  return then === otherwise ? then : flatMapCases(casesOf(test), (holds) => (holds ? then : otherwise));
}

/** Each way to take one case from each. */
export function combined<T>(list: readonly Cases<T>[]): Cases<T[]> {
  return list.reduce<Cases<T[]>>(
    (heads, next) => flatMapCases(heads, (head) => mapCases(next, (value) => [...head, value])),
    always([]),
  );
}

/** The formula of whichever case holds. */
export function select<T>(cases: Cases<T>, formulaOf: (value: T) => Formula): Formula {
  const formulas = mapCases(cases, formulaOf);
  const last = formulas.at(-1)!.value;
  if (last.sort === "boolean") return any(formulas.map(({ when, value }) => and(when, value)));
  return formulas.slice(0, -1).reduceRight((rest, { when, value }) => ifElse(when, value, rest), last);
}

export function whenever<T>(cases: Cases<T>, test: (value: T) => boolean): Bool {
  return select(cases, (value) => (test(value) ? TRUE : FALSE));
}
