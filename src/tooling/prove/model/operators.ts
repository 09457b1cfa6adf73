// As `policy/operators.ts`, and the operators of json-rules-engine.
import { underElse } from "../../../core/policy/operators";
import { and, atMost, less, not, or, sameNumber, TRUE, xor, type Bool, type Formula } from "../logic/formula";
import { resolved } from "../texts/functions";
import { equal, glob, hasOneOf, startsWith } from "../texts/relations";
import { term, Term } from "../texts/terms";

/** A list: it says whether some item passes a test. */
export type Items = (test: (item: Operand) => Bool) => Bool;
export type Operand = Term | Formula | Items;

/** Loading has checked that each side has a type which the operator takes. */
type Compare = (fact: never, value: never) => Bool;
type AnyCompare = (fact: Operand, value: Operand) => Bool;

function same(a: Term | Formula, b: Operand): Bool {
  if (a instanceof Term) return equal(a, b as Term);
  return a.sort === "truth" ? not(xor(a, b as Bool)) : sameNumber(a, b as Formula);
}

const holds = (list: Items, wanted: Term | Formula): Bool => list((item) => same(wanted, item));
const someText = (texts: Term | Items, test: (text: Term) => Bool): Bool =>
  texts instanceof Term ? test(texts) : texts((item) => test(item as Term));

const isAbsolute = (path: Term): Bool => and(startsWith(path, term("/")), not(hasOneOf(path, "\\\0")));

function isUnder(path: Term, folders: Term | Items): Bool {
  const isInside = (folder: Term): Bool =>
    resolved(folder).text === "" ? TRUE : startsWith(term(resolved(path), "/"), term(resolved(folder), "/"));
  return and(
    isAbsolute(path),
    someText(folders, (folder) => and(isAbsolute(folder), isInside(folder))),
  );
}

const hasStray = (path: Term, folders: Term | Items): Bool =>
  someText(folders, (folder) => not(and(isAbsolute(path), isAbsolute(folder))));

const UNKNOWN_PATH = "unknown path";

/** The prover's models of the operators, by name. A comparison whose operator has none here is unconstrained. */
export const OPERATOR_MODELS: Partial<Record<string, Compare>> = {
  equal: same,
  notEqual: (a: Term, b: Term) => not(same(a, b)),
  in: (item: Term, list: Items) => holds(list, item),
  notIn: (item: Term, list: Items) => not(holds(list, item)),
  contains: holds,
  doesNotContain: (list: Items, item: Term) => not(holds(list, item)),
  lessThan: less,
  lessThanInclusive: atMost,
  greaterThan: (a: Formula, b: Formula) => less(b, a),
  greaterThanInclusive: (a: Formula, b: Formula) => atMost(b, a),
  glob: (text: Term, patterns: Term | Items) => someText(patterns, (pattern) => glob(text, pattern)),
  under: isUnder,
  [underElse(false)]: isUnder,
  [underElse(true)]: (path: Term, folders: Term) => or(isUnder(path, folders), hasStray(path, folders)),
  [UNKNOWN_PATH]: (path: Term, folders: Term) => and(not(isUnder(path, folders)), hasStray(path, folders)),
};

/** The same for the prefixes of an operator, such as `someFact:`. */
export const PREFIX_MODELS: Partial<Record<string, (next: AnyCompare) => AnyCompare>> = {
  not: (next) => (fact, value) => not(next(fact, value)),
  someFact: (next) => (fact, value) => (fact as Items)((item) => next(item, value)),
  everyFact: (next) => (fact, value) => not((fact as Items)((item) => not(next(item, value)))),
  someValue: (next) => (fact, value) => (value as Items)((item) => next(fact, item)),
  everyValue: (next) => (fact, value) => not((value as Items)((item) => not(next(fact, item)))),
  swap: (next) => (fact, value) => next(value, fact),
};

/** The model of an operator with its prefixes. Undefined if some part has no model. */
export function comparison(operator: string): AnyCompare | undefined {
  const parts = operator.split(":");
  const base = OPERATOR_MODELS[parts.pop()!] as AnyCompare | undefined;
  return parts.reduceRight((next, prefix) => next && PREFIX_MODELS[prefix]?.(next), base);
}

/** For `under`: the operator that says whether some path which it compares is unknown. */
export function findingUnknownPaths(operator: string): string {
  return operator.replaceAll("not:", "").replaceAll("every", "some").replace("under", UNKNOWN_PATH);
}
