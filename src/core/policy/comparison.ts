// Checks that a comparison's operator exists, and suits the types of its fact and value.
import type { Problem } from "../../util/diagnostics";
import { isArray, toArray } from "../../util/json";
import { isAbsolutePath } from "../../util/paths-and-hosts";
import { suggest } from "../../util/suggest";
import { quote } from "../../util/text";
import { wrongType } from "../../util/validate";
import type { Fact } from "./model";
import { baseOf, DECORATORS, OPERATORS } from "./operators";
import { isSwapped, PATTERN_CHECKS, patternSyntaxOf } from "./patterns";
import { enumProblem } from "./values";

/** Operator names from other rule languages, each with the operator to suggest. */
const FOREIGN_OPERATORS = new Map([
  ...["eq", "==", "===", "=", "is"].map((name) => [name, "equal"] as const),
  ...["ne", "neq", "!=", "!=="].map((name) => [name, "notEqual"] as const),
  ...["like", "startsWith", "endsWith"].map((name) => [name, "glob"] as const),
  ...["matches", "match", "pattern", "=~"].map((name) => [name, "regex"] as const),
  ...Object.entries({
    "<": "lessThan",
    "<=": "lessThanInclusive",
    ">": "greaterThan",
    ">=": "greaterThanInclusive",
    includes: "contains",
  }),
]);

export function operatorProblem(operator: string): Problem | undefined {
  const parts = operator.split(":");
  const known = (index: number): string[] => Object.keys(index === parts.length - 1 ? OPERATORS : DECORATORS);
  const index = parts.findIndex((part, at) => !known(at).includes(part));
  if (index < 0) return undefined;
  const near = FOREIGN_OPERATORS.get(parts[index]!) ?? suggest(parts[index]!, known(index));
  const message = `Unknown operator ${quote(operator)}.${near ? "" : ` The operators are ${Object.keys(OPERATORS).join(", ")}.`}`;
  return {
    code: "unknown_operator",
    path: ["operator"],
    message,
    suggestion: near && parts.with(index, near).join(":"),
  };
}

/** The types that the compared value may have. The list is empty if the operator does not apply to the fact's type. */
function valueTypes([first, ...rest]: readonly string[], fact: string): string[] {
  const item = fact.endsWith("[]") ? fact.slice(0, -2) : undefined;
  const isScalar = item === undefined && fact !== "object";
  switch (first) {
    case "not":
      return valueTypes(rest, fact);
    case "someFact":
    case "everyFact":
      return item ? valueTypes(rest, item) : [];
    case "someValue":
    case "everyValue":
      return valueTypes(rest, fact).flatMap((type) => (type.endsWith("[]") ? [] : [`${type}[]`]));
    case "swap":
      return ["string", "number", "boolean", "string[]", "number[]"].filter((type) =>
        valueTypes(rest, type).includes(fact),
      );
    case "equal":
    case "notEqual":
      return isScalar ? [fact] : [];
    case "in":
    case "notIn":
      return isScalar ? [`${fact}[]`] : [];
    case "contains":
    case "doesNotContain":
      return item ? [item] : [];
    case "glob":
    case "iglob":
    case "regex":
    case "under":
    case "runs":
    case "visiblyRuns":
    case "runsOnly":
      return fact === "string" ? ["string", "string[]"] : [];
    default:
      return fact === "number" ? ["number"] : [];
  }
}

function fits(value: unknown, type: string): boolean {
  return type.endsWith("[]")
    ? isArray(value) && value.every((item) => fits(item, type.slice(0, -2)))
    : typeof value === type;
}

function unsuitedOperator(fact: Fact, operator: string): Problem {
  const forLists = operator === "equal" ? "contains" : `someFact:${operator}`;
  const suggestion =
    fact.type === "string[]" ? forLists : fact.type === "string" && /ontain/.test(operator) ? "glob" : undefined;
  return {
    code: "wrong_type",
    path: ["operator"],
    message: `${quote(operator)} does not apply to ${quote(fact.name)}, whose type is ${fact.type}.`,
    suggestion,
  };
}

function pathProblem(value: string | readonly string[]): Problem | undefined {
  const relative = toArray(value).find((path) => !isAbsolutePath(path));
  const message = `"under" takes absolute paths, which start with / and hold no backslash, and ${quote(relative)} is not one.`;
  return relative === undefined ? undefined : { code: "invalid_value", path: ["value"], message };
}

/** Refuses each comparison that json-rules-engine would run without complaint and get wrong. */
export function comparisonProblem(
  fact: Fact,
  operator: string,
  value: unknown,
  other: Fact | undefined,
): Problem | undefined {
  const path = ["value"];
  const parts = operator.split(":");
  if (parts.length > 4)
    return { code: "unknown_operator", path: ["operator"], message: "An operator takes at most three prefixes." };
  const types = valueTypes(parts, fact.type);
  if (types.length === 0) return unsuitedOperator(fact, operator);

  if (other ? !types.includes(other.type) : !types.some((type) => fits(value, type))) {
    if (/^(in|notIn)$/.test(parts.at(-1)!) && (other?.type ?? typeof value) === "string") {
      const fix = other ? `${quote(other.name)} is a string` : `write ${quote([value])}`;
      return {
        code: "in_with_string",
        path,
        message: `${quote(operator)} takes a list, since a string would match by substring: ${fix}.`,
      };
    }
    if (other)
      return {
        code: "wrong_type",
        path,
        message: `${quote(operator)} on ${quote(fact.name)} takes ${types.join(" or ")}, and ${quote(other.name)} is ${other.type}.`,
      };
    const index =
      isArray(value) && types.at(-1)!.endsWith("[]") ? value.findIndex((item) => !fits([item], types.at(-1)!)) : -1;
    const problem =
      index < 0
        ? wrongType(
            path,
            types.map((type) => type.replace(/^(number|boolean)\[\]$/, "array")),
            value,
          )
        : wrongType([...path, index], [types.at(-1)!.slice(0, -2)], (value as unknown[])[index]);
    return { ...problem, message: `${problem.message} The type of ${quote(fact.name)} is ${fact.type}.` };
  }
  if (other) return undefined;
  if (baseOf(operator) === "under") return pathProblem(value as string | string[]);
  const syntax = patternSyntaxOf(operator);
  if (!syntax) return enumProblem(value, fact, path);
  return isSwapped(operator) ? undefined : PATTERN_CHECKS[syntax](value, path);
}
