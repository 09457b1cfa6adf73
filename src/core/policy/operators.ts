// The operators that conditions may use, and the json-rules-engine instance that knows them.
import { Engine } from "json-rules-engine";
import { InvalidStepError } from "../../util/errors";
import { matchesAny, matchesAnyCase } from "../../util/glob";
import { own } from "../../util/json";
import { isUnder } from "../../util/paths-and-hosts";
import { findsRegex } from "../../util/regex";
import { quote } from "../../util/text";
import { runs, runsOnly, visiblyRuns } from "../shell/compare";
import { mapLeaves, type Condition } from "./model";

/** The operators of json-rules-engine, and from `glob` on, those that specplan adds. */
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
  iglob: "The same as `glob`, but the letters from a to z match in either case, as in file names on macOS.",
  regex: "A regular expression, or one of a list, is found in the fact. The syntax is RE2's: (?i) ignores case.",
  under:
    "The fact, an absolute path, is a folder or lies inside it, or inside one of a list, once . and .. are resolved. It cannot see symlinks.",
  runs: "The fact, a shell script, could run a command that fits a pattern such as `git push --force`, or one of a list.",
  visiblyRuns: "The same as `runs`, but false where `runs` is unknown.",
  runsOnly:
    "Each command of the fact, a shell script, starts with one of the patterns. The script sets no variable, defines no function and redirects into no file.",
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

/** An operator without its prefixes: `glob` for `someFact:not:glob`. */
export const baseOf = (operator: string): string => operator.slice(operator.lastIndexOf(":") + 1);

type Texts = string | readonly string[];

/** An operator whose outcome can be unknown, as when a path is not absolute. */
interface PartialOperator {
  /** Undefined if the outcome is unknown. */
  compare(fact: string, value: Texts): boolean | undefined;
  /** Ends the sentence "A rule asks whether…", given both sides in quotes. */
  whyUnknown(fact: string, value: string): string;
}

const PARTIAL_OPERATORS: Readonly<Record<string, PartialOperator>> = {
  under: {
    compare: isUnder,
    whyUnknown: (path, folders) => `${path} is under ${folders}, and needs absolute paths for that`,
  },
  regex: {
    compare: findsRegex,
    whyUnknown: (text, patterns) => `${patterns} is found in ${text}, and needs valid regular expressions for that`,
  },
  runs: {
    compare: (script, patterns) => runs(script, patterns).outcome,
    whyUnknown: (script, patterns) => `${script} runs ${patterns}, and needs a script that can be read for that`,
  },
  runsOnly: {
    compare: (script, patterns) => runsOnly(script, patterns).outcome,
    whyUnknown: (script, patterns) => `${script} runs only ${patterns}, and needs a script that can be read for that`,
  },
};

export const isPartial = (operator: string): boolean => Object.hasOwn(PARTIAL_OPERATORS, baseOf(operator));

/** The name of a variant of a partial operator, which gives `outcome` where the operator's own outcome is unknown. */
export const withFallback = (operator: string, outcome: boolean): string => `${operator}, else ${outcome}`;

/** The comparison behind an operator that reads a shell script. The operator may have prefixes and a fallback. */
export const scriptComparisonOf = (operator: string): typeof runs | undefined =>
  own({ runs, runsOnly, visiblyRuns }, baseOf(operator).split(",", 1)[0]!);

/** Makes the condition of a rule that refuses fail closed: a comparison with an unknown outcome favours the rule. */
export function firingWhenUnknown(condition: Condition): Condition {
  return mapLeaves(condition, (leaf, wanted) =>
    isPartial(leaf.operator)
      ? { ...leaf, operator: withFallback(leaf.operator, wanted !== hasPrefix(leaf.operator, "not")) }
      : leaf,
  );
}

export function createEngine(): Engine {
  const engine = new Engine();
  engine.addOperator<string, Texts>("glob", matchesAny);
  engine.addOperator<string, Texts>("iglob", matchesAnyCase);
  engine.addOperator<string, Texts>("visiblyRuns", (script, patterns) => visiblyRuns(script, patterns).outcome!);
  for (const [name, operator] of Object.entries(PARTIAL_OPERATORS)) {
    // A rule that refuses nothing has no safe outcome for an unknown comparison, so the step is invalid.
    const reject = (fact: string, value: Texts): never => {
      const message = `A rule asks whether ${operator.whyUnknown(quote(fact), quote(value))}.`;
      throw new InvalidStepError([{ code: "invalid_value", path: [], message }]);
    };
    engine.addOperator<string, Texts>(name, (...sides) => operator.compare(...sides) ?? reject(...sides));
    for (const outcome of [true, false])
      engine.addOperator<string, Texts>(
        withFallback(name, outcome),
        (...sides) => operator.compare(...sides) ?? outcome,
      );
  }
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
