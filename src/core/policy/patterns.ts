// Finds the facts that are used as globs, and enforces the limit on a glob's length.
import type { Problem } from "../../util/diagnostics";
import { toArray, type JsonPath } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { EVENTS } from "./events";
import { factsIn, leavesOf, type Fact, type Rule } from "./model";
import { hasPrefix } from "./operators";

/** Whether the fact, and not the value, is the pattern of a `glob`. */
export const isSwapped = (operator: string): boolean => hasPrefix(operator, "swap");

/** The facts whose values some rule uses as globs. The length limit applies to these values, whatever their source. */
export function patternFacts(rules: readonly Rule[]): Set<Fact> {
  const compared = rules
    .flatMap(({ condition }) => leavesOf(condition))
    .flatMap(({ fact, operator, other }) =>
      !operator.endsWith("glob") ? [] : isSwapped(operator) ? fact : (other ?? []),
    );
  const passed = rules.flatMap(({ event }) =>
    [...event.expressions].flatMap(([key, expression]) =>
      EVENTS[event.type].params[key]!.globs ? factsIn(expression) : [],
    ),
  );
  return new Set([...compared, ...passed]);
}

export function hasLongPattern(value: unknown): boolean {
  return toArray(value).some((item) => typeof item === "string" && item.length > LIMITS.patternLength);
}

export function patternProblem(value: unknown, path: JsonPath): Problem | undefined {
  const message = `A glob is at most ${LIMITS.patternLength} characters, and one here is longer.`;
  return hasLongPattern(value) ? { code: "invalid_value", path, message } : undefined;
}
