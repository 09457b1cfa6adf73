// Compares the strictness of two JSON Schemas.
import isEqual from "lodash/isEqual";
import { SchemaCheck } from "../../../core/tools/schema/check-arguments";
import { withDeadline } from "../../../util/io/deadline";
import { isArray, isObject, own, toArray, type JsonObject } from "../../../util/json";

/** Keywords that only describe a value, and never reject one. */
const ANNOTATION_KEYWORDS = /^(description|title|default|examples|deprecated|readOnly|writeOnly|\$comment)$/;

const isSubset = (some: unknown, others: unknown): boolean =>
  toArray(some).every((value) => toArray(others).some((other) => isEqual(value, other)));

/** The only values that the schema allows, if it lists them. */
const choicesOf = (schema: JsonObject): readonly unknown[] | undefined =>
  "const" in schema ? [schema.const] : isArray(schema.enum) ? schema.enum : undefined;

function allPass(values: readonly unknown[], schema: JsonObject): boolean {
  const whole = { properties: { value: schema } };
  const check = new SchemaCheck(whole, JSON.stringify(whole), withDeadline);
  return check.compiles && values.every((value) => check.problems({ value }, 0, (name) => name)?.length === 0);
}

/** True if `schema` certainly enforces this keyword at least as strictly as the value `baseline` does. */
function isAtLeastAsStrict(keyword: string, baseline: unknown, schema: JsonObject): boolean {
  const actual = own(schema, keyword);
  if (isEqual(baseline, actual) || ANNOTATION_KEYWORDS.test(keyword)) return true;
  if (typeof baseline === "number" && typeof actual === "number")
    return /^(min|exclusiveMin)/.test(keyword)
      ? actual > baseline
      : /^(max|exclusiveMax)/.test(keyword) && actual < baseline;
  if (keyword === "properties" && isObject(baseline) && isObject(actual) && !("additionalProperties" in schema))
    return Object.entries(baseline).every(([name, each]) => !isLooser(own(actual, name), each));
  if (keyword === "items" && !isArray(baseline) && !isArray(actual)) return !isLooser(actual, baseline);
  if (keyword === "required") return isSubset(baseline, actual);
  if (keyword === "type")
    return actual !== undefined && isSubset(actual, [baseline, isSubset("number", baseline) ? "integer" : []].flat());
  return keyword === "enum" && choicesOf(schema) !== undefined && isSubset(choicesOf(schema), baseline);
}

/**
 * True if `schema` may accept a value that `reference` rejects. An over-approximation: it is false only when certain.
 */
export function isLooser(schema: unknown, reference: unknown): boolean {
  if (schema === false || reference === undefined || reference === true) return false;
  if (!isObject(reference)) return true;
  const actual = isObject(schema) ? schema : {};
  if (Object.entries(reference).every(([keyword, baseline]) => isAtLeastAsStrict(keyword, baseline, actual)))
    return false;
  const choices = choicesOf(actual);
  return !choices?.every((value) => typeof value !== "object") || !allPass(choices, reference);
}
