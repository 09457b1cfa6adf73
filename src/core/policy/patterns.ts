// Finds the facts that are used as globs, regular expressions or patterns of commands, and checks such patterns.
import type { Problem } from "../../util/diagnostics";
import { isArray, toArray, type JsonPath } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { whyInvalidRegex } from "../../util/regex";
import { printable, quote } from "../../util/text";
import { commandPattern, literalPattern } from "../shell/command-pattern";
import { EVENTS } from "./events";
import { factsIn, factsReadBy, leavesOf, withInputs, type Condition, type Fact, type Policy, type Rule } from "./model";
import { baseOf, hasPrefix } from "./operators";

/** Whether the fact, and not the value, is the pattern of a `glob` or `regex`. */
export const isSwapped = (operator: string): boolean => hasPrefix(operator, "swap");

export function hasLongPattern(value: unknown): boolean {
  return toArray(value).some((item) => typeof item === "string" && item.length > LIMITS.patternLength);
}

export function patternProblem(value: unknown, path: JsonPath): Problem | undefined {
  const message = `A glob is at most ${LIMITS.patternLength} characters, and one here is longer.`;
  return hasLongPattern(value) ? { code: "invalid_value", path, message } : undefined;
}

export function regexProblem(value: unknown, path: JsonPath): Problem | undefined {
  for (const [index, pattern] of toArray(value).entries()) {
    const why = typeof pattern === "string" ? whyInvalidRegex(pattern) : undefined;
    // In JSON, "\b" is a backspace. The pattern would be valid, and would never be found.
    const message = why
      ? `${quote(pattern)} is not a valid regular expression: ${printable(why)}. RE2 has no lookarounds or backreferences.`
      : String(pattern).includes("\b") && 'This pattern holds a backspace. For a word boundary, write "\\\\b" in JSON.';
    if (message) return { code: "invalid_value", path: isArray(value) ? [...path, index] : path, message };
  }
  return undefined;
}

function commandPatternProblem(
  value: unknown,
  path: JsonPath,
  compile: typeof commandPattern = commandPattern,
): Problem | undefined {
  for (const [index, pattern] of toArray(value).entries()) {
    const why = typeof pattern === "string" ? compile(pattern) : undefined;
    if (typeof why !== "string") continue;
    const message = `${quote(pattern)} is not a pattern of a command, such as "git push --force": ${why}.`;
    return { code: "invalid_value", path: isArray(value) ? [...path, index] : path, message };
  }
  return undefined;
}

/** The check of a pattern or a list of patterns, by the operator that takes them. */
export const PATTERN_CHECKS = {
  glob: patternProblem,
  iglob: patternProblem,
  regex: regexProblem,
  runs: commandPatternProblem,
  visiblyRuns: commandPatternProblem,
  runsOnly: (value: unknown, path: JsonPath): Problem | undefined => commandPatternProblem(value, path, literalPattern),
};
type PatternSyntax = keyof typeof PATTERN_CHECKS;

export function patternSyntaxOf(operator: string): PatternSyntax | undefined {
  return (Object.keys(PATTERN_CHECKS) as PatternSyntax[]).find((syntax) => syntax === baseOf(operator));
}

/** The facts that the conditions use as patterns of this syntax. */
export function comparedPatterns(owners: readonly { condition: Condition }[], syntax: PatternSyntax): Fact[] {
  return owners
    .flatMap(({ condition }) => leavesOf(condition))
    .flatMap(({ fact, operator, other }) =>
      baseOf(operator) !== syntax ? [] : isSwapped(operator) ? fact : (other ?? []),
    );
}

/** The facts whose values some rule uses as globs. The length limit applies to these values, whatever their source. */
export function patternFacts(rules: readonly Rule[]): Set<Fact> {
  const passed = rules.flatMap(({ event }) =>
    [...event.expressions].flatMap(([key, expression]) =>
      EVENTS[event.type].params[key]!.globs ? factsIn(expression) : [],
    ),
  );
  const excepted = [...withInputs(rules.flatMap(factsReadBy))].flatMap(({ except }) => except ?? []);
  return new Set([...comparedPatterns(rules, "glob"), ...comparedPatterns(rules, "iglob"), ...excepted, ...passed]);
}

/** Checks a default or a toggle for a fact that the policy may use as patterns. */
export function patternProblemIn(
  { patterns, regexes }: Pick<Policy, "patterns" | "regexes">,
  fact: Fact,
  value: unknown,
  path: JsonPath,
): Problem | undefined {
  const ofGlobs = patterns.has(fact) ? patternProblem(value, path) : undefined;
  return ofGlobs ?? (regexes.has(fact) ? regexProblem(value, path) : undefined);
}
