import { Engine, type Operator } from "json-rules-engine";
import { InvalidStepError } from "../../util/errors";
import { matchesAny } from "../../util/glob";
import { IndexedList } from "../../util/indexed-list";
import { isUnder } from "../../util/places";
import { quote } from "../../util/text";
import { mapLeaves, type Condition } from "./model";

/** The library's operators, `glob` and `under`. */
export const OPERATORS = {
  equal: "The fact is the value.",
  notEqual: "The fact is not the value.",
  in: "The fact is in a list.",
  notIn: "The fact is not in a list.",
  contains: "The fact, a list, holds the value.",
  doesNotContain: "The fact, a list, does not hold the value.",
  lessThan: "fact < value",
  lessThanInclusive: "fact ≤ value",
  greaterThan: "fact > value",
  greaterThanInclusive: "fact ≥ value",
  glob: "The fact matches a pattern, or one of a list. ? is one character; * is any run of them, / and . included.",
  under:
    "The fact, an absolute path, is a folder or lies inside it, or inside one of a list, once . and .. are resolved. It cannot see symlinks.",
} as const;

/** Prefixes that change an operator, as in `someFact:glob`. */
export const DECORATORS = {
  not: "The opposite.",
  someFact: "It holds for some item of the fact, a list.",
  everyFact: "It holds for every item of the fact, so also for an empty list.",
  someValue: "It holds for some item of the value, a list.",
  everyValue: "It holds for every item of the value.",
  swap: "Fact and value change places.",
} as const;

/** Whether the prefix is in force. Two of it undo each other. */
export const hasPrefix = (operator: string, prefix: "not" | "swap"): boolean =>
  operator.split(`${prefix}:`).length % 2 === 0;

export const comparesPaths = (operator: string): boolean => operator.endsWith("under");

/** `under`, where an unknown path gives this outcome. */
export const underElse = (outcome: boolean): string => `under, else ${outcome}`;

/** The condition of a rule that refuses: each unknown path goes the way that helps it to hold. */
export function firingOnUnknownPaths(condition: Condition): Condition {
  return mapLeaves(condition, (leaf, wanted) => {
    if (!comparesPaths(leaf.operator)) return leaf;
    const isNegated = hasPrefix(leaf.operator, "not");
    return { ...leaf, operator: leaf.operator.replace("under", underElse(wanted !== isNegated)) };
  });
}

/** For any other rule there is no safe side, so the step is at fault. */
function noPath(...sides: unknown[]): never {
  const message = `A rule asks whether ${sides.map(quote).join(" is under ")}, and needs absolute paths for that.`;
  throw new InvalidStepError([{ code: "invalid_value", path: [], message }]);
}

export function createEngine(): Engine {
  const engine = new Engine();
  engine.addOperator<string, string | string[]>("glob", (text, patterns) =>
    patterns instanceof IndexedList ? patterns.globs.matching(text).size > 0 : matchesAny(text, patterns),
  );
  engine.addOperator<string, string | string[]>("under", (...sides) => isUnder(...sides) ?? noPath(...sides));
  for (const outcome of [true, false])
    engine.addOperator<string, string | string[]>(underElse(outcome), (...sides) => isUnder(...sides) ?? outcome);
  return engine;
}

export interface Comparator {
  evaluate(fact: unknown, value: unknown): boolean;
}

const { operators } = createEngine() as unknown as { operators: { get(name: string): Operator & Comparator } };

/** Prefixes that scan a list, each with the operator that says the same and can look the item up. */
const WITHOUT_SCAN = Object.entries({
  "someValue:equal": "in",
  "everyValue:notEqual": "notIn",
  "someValue:glob": "glob",
  "everyValue:not:glob": "not:glob",
  "someFact:equal": "contains",
  "everyFact:notEqual": "doesNotContain",
  "someFact:swap:glob": "swap:glob",
});

/** The library's own operator object. Cache keys are made with it, so they cannot disagree with the engine. */
export function comparator(operator: string): Comparator {
  const [scan, lookUp] = WITHOUT_SCAN.find(([end]) => operator.endsWith(end)) ?? ["", ""];
  return operators.get(operator.replace(scan, lookUp));
}
