// The operators that conditions may use, and the json-rules-engine instance that knows them.
import { Engine } from "json-rules-engine";
import { InvalidStepError } from "../../util/errors";
import { matchesAny } from "../../util/glob";
import { isUnder } from "../../util/paths-and-hosts";
import { quote } from "../../util/text";
import { mapLeaves, type Condition } from "./model";

/** The operators of json-rules-engine, and the two that specplan adds: `glob` and `under`. */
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

/** Whether the prefix changes the operator. A repeated prefix, as in `not:not:`, cancels out. */
export const hasPrefix = (operator: string, prefix: "not" | "swap"): boolean =>
  operator.split(`${prefix}:`).length % 2 === 0;

export const comparesPaths = (operator: string): boolean => operator.endsWith("under");

/** The name of a variant of `under` that gives `outcome` if a path is not absolute, and so is unknown. */
export const underElse = (outcome: boolean): string => `under, else ${outcome}`;

/** Makes the condition of a rule that refuses fail closed: a comparison with an unknown path favours the rule. */
export function firingOnUnknownPaths(condition: Condition): Condition {
  return mapLeaves(condition, (leaf, wanted) => {
    if (!comparesPaths(leaf.operator)) return leaf;
    const isNegated = hasPrefix(leaf.operator, "not");
    return { ...leaf, operator: leaf.operator.replace("under", underElse(wanted !== isNegated)) };
  });
}

/** A rule that refuses nothing has no safe outcome for an unknown path, so the step is invalid. */
function rejectUnknownPath(...sides: unknown[]): never {
  const message = `A rule asks whether ${sides.map(quote).join(" is under ")}, and needs absolute paths for that.`;
  throw new InvalidStepError([{ code: "invalid_value", path: [], message }]);
}

export function createEngine(): Engine {
  const engine = new Engine();
  engine.addOperator<string, string | string[]>("glob", matchesAny);
  engine.addOperator<string, string | string[]>(
    "under",
    (...sides) => isUnder(...sides) ?? rejectUnknownPath(...sides),
  );
  for (const outcome of [true, false])
    engine.addOperator<string, string | string[]>(underElse(outcome), (...sides) => isUnder(...sides) ?? outcome);
  return engine;
}

export interface Comparator {
  evaluate(fact: unknown, value: unknown): boolean;
}

const ENGINE = createEngine();

/** The library's own object for an operator, with its prefixes applied. It makes one comparison outside any rule. */
export function comparator(operator: string, engine = ENGINE): Comparator {
  return (engine as unknown as { operators: { get(name: string): Comparator } }).operators.get(operator);
}
