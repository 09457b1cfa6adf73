// Models core/policy/operators.ts and the operators of json-rules-engine.
import { baseOf, withFallback } from "../../../core/policy/operators";
import { select, type Cases } from "../logic/cases";
import { and, atMost, less, not, or, sameNumber, TRUE, xor, type Bool, type Formula } from "../logic/formula";
import { resolved } from "../strings/functions";
import { claim, equal, glob, hasOneOf, iglob, isInvalidRegex, regex, startsWith } from "../strings/relations";
import { RUNS, RUNS_ONLY, RUNS_ONLY_ONE, type ScriptRelations } from "../strings/scripts";
import { term, StringTerm } from "../strings/terms";

/** A list, represented by the function that says whether some item passes a test. */
export interface ListOperand {
  (test: (item: Operand) => Bool): Bool;
  /** The whole list, as JSON text. */
  readonly asJson: () => Cases<StringTerm>;
}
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

type TextCompare = (text: StringTerm, values: StringTerm | ListOperand) => Bool;

const unknownVariantOf = (operator: string): string => `${operator}, is unknown`;

/**
 * The models of an operator whose outcome can be unknown, and of its variants.
 *
 * @param hasInvalid The outcome is unknown unless the comparison holds anyway, as when some operand is not valid.
 */
function partialOperator(name: string, holds: TextCompare, hasInvalid: TextCompare): Record<string, TextCompare> {
  return {
    [name]: holds,
    [withFallback(name, false)]: holds,
    [withFallback(name, true)]: (text, values) => or(holds(text, values), hasInvalid(text, values)),
    [unknownVariantOf(name)]: (text, values) => and(not(holds(text, values)), hasInvalid(text, values)),
  };
}

type ScriptCompare = (relations: ScriptRelations, script: StringTerm, right: StringTerm) => Bool;

const possibly: ScriptCompare = (relations, ...sides) => claim(relations.possibly, ...sides);
const certainly: ScriptCompare = (relations, ...sides) =>
  and(possibly(relations, ...sides), claim(relations.certainly, ...sides));

const runs =
  (compare: ScriptCompare): TextCompare =>
  (script, patterns) =>
    someText(patterns, (pattern) => compare(RUNS, script, pattern));

const runsOnly =
  (compare: ScriptCompare): TextCompare =>
  (script, patterns) => {
    if (!(patterns instanceof StringTerm)) return select(patterns.asJson(), (list) => compare(RUNS_ONLY, script, list));
    if (patterns.text === undefined) return compare(RUNS_ONLY_ONE, script, patterns);
    return compare(RUNS_ONLY, script, term(JSON.stringify([patterns.text])));
  };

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
  iglob: (text: StringTerm, patterns: StringTerm | ListOperand) => someText(patterns, (each) => iglob(text, each)),
  ...partialOperator("under", isUnder, hasNonAbsolutePath),
  ...partialOperator(
    "regex",
    (text, patterns) => someText(patterns, (pattern) => regex(text, pattern)),
    (_, patterns) => someText(patterns, isInvalidRegex),
  ),
  ...partialOperator("runs", runs(certainly), runs(possibly)),
  ...partialOperator("runsOnly", runsOnly(certainly), runsOnly(possibly)),
  visiblyRuns: runs(certainly),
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

/** Turns a partial operator into one that holds if the outcome is unknown for some pair of the values it compares. */
export function findingUnknown(operator: string): string {
  const base = baseOf(operator);
  return operator.slice(0, -base.length).replaceAll("not:", "").replaceAll("every", "some") + unknownVariantOf(base);
}
