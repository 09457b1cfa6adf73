// Models core/policy/operators.ts and the operators of json-rules-engine.
import { underElse } from "../../../core/policy/operators";
import { and, atMost, less, not, or, sameNumber, TRUE, xor, type Bool, type Formula } from "../logic/formula";
import { resolved } from "../strings/functions";
import { equal, glob, hasOneOf, startsWith } from "../strings/relations";
import { term, StringTerm } from "../strings/terms";

/** A list, represented by the function that says whether some item passes a test. */
export type ListOperand = (test: (item: Operand) => Bool) => Bool;
export type Operand = StringTerm | Formula | ListOperand;

/** Loading has already checked that both operands have types which the operator accepts. */
type Compare = (fact: never, value: never) => Bool;
type AnyCompare = (fact: Operand, value: Operand) => Bool;

function same(a: StringTerm | Formula, b: Operand): Bool {
  if (a instanceof StringTerm) return equal(a, b as StringTerm);
  return a.sort === "boolean" ? not(xor(a, b as Bool)) : sameNumber(a, b as Formula);
}

const holds = (list: ListOperand, wanted: StringTerm | Formula): Bool => list((item) => same(wanted, item));
const someText = (texts: StringTerm | ListOperand, test: (text: StringTerm) => Bool): Bool =>
  texts instanceof StringTerm ? test(texts) : texts((item) => test(item as StringTerm));

const isAbsolute = (path: StringTerm): Bool => and(startsWith(path, term("/")), not(hasOneOf(path, "\\\0")));

function isUnder(path: StringTerm, folders: StringTerm | ListOperand): Bool {
  const isInside = (folder: StringTerm): Bool =>
    resolved(folder).text === "" ? TRUE : startsWith(term(resolved(path), "/"), term(resolved(folder), "/"));
  return and(
    isAbsolute(path),
    someText(folders, (folder) => and(isAbsolute(folder), isInside(folder))),
  );
}

const hasNonAbsolutePath = (path: StringTerm, folders: StringTerm | ListOperand): Bool =>
  someText(folders, (folder) => not(and(isAbsolute(path), isAbsolute(folder))));

const UNKNOWN_PATH = "unknown path";

/** The prover's models of the operators, by name. A comparison whose operator has none here is unconstrained. */
export const OPERATOR_MODELS: Partial<Record<string, Compare>> = {
  equal: same,
  notEqual: (a: StringTerm, b: StringTerm) => not(same(a, b)),
  in: (item: StringTerm, list: ListOperand) => holds(list, item),
  notIn: (item: StringTerm, list: ListOperand) => not(holds(list, item)),
  contains: holds,
  doesNotContain: (list: ListOperand, item: StringTerm) => not(holds(list, item)),
  lessThan: less,
  lessThanInclusive: atMost,
  greaterThan: (a: Formula, b: Formula) => less(b, a),
  greaterThanInclusive: (a: Formula, b: Formula) => atMost(b, a),
  glob: (text: StringTerm, patterns: StringTerm | ListOperand) => someText(patterns, (pattern) => glob(text, pattern)),
  under: isUnder,
  [underElse(false)]: isUnder,
  [underElse(true)]: (path: StringTerm, folders: StringTerm) =>
    or(isUnder(path, folders), hasNonAbsolutePath(path, folders)),
  [UNKNOWN_PATH]: (path: StringTerm, folders: StringTerm) =>
    and(not(isUnder(path, folders)), hasNonAbsolutePath(path, folders)),
};

/** The same for the prefixes of an operator, such as `someFact:`. */
export const PREFIX_MODELS: Partial<Record<string, (next: AnyCompare) => AnyCompare>> = {
  not: (next) => (fact, value) => not(next(fact, value)),
  someFact: (next) => (fact, value) => (fact as ListOperand)((item) => next(item, value)),
  everyFact: (next) => (fact, value) => not((fact as ListOperand)((item) => not(next(item, value)))),
  someValue: (next) => (fact, value) => (value as ListOperand)((item) => next(fact, item)),
  everyValue: (next) => (fact, value) => not((value as ListOperand)((item) => not(next(fact, item)))),
  swap: (next) => (fact, value) => next(value, fact),
};

/** The model of an operator with its prefixes. Undefined if some part has no model. */
export function comparison(operator: string): AnyCompare | undefined {
  const parts = operator.split(":");
  const base = OPERATOR_MODELS[parts.pop()!] as AnyCompare | undefined;
  return parts.reduceRight((next, prefix) => next && PREFIX_MODELS[prefix]?.(next), base);
}

/** Turns an `under` operator into one that holds if some path which it compares is not absolute, and so is unknown. */
export function findingUnknownPaths(operator: string): string {
  return operator.replaceAll("not:", "").replaceAll("every", "some").replace("under", UNKNOWN_PATH);
}
