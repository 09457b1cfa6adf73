import isEqual from "lodash/isEqual";
import { isArray, isObject, own, toArray, type JsonObject } from "../../../util/json";
import { withDeadline } from "../../../util/io/deadline";
import { SchemaCheck } from "../../../core/tools/schema-check";

/** They tell the model something, and refuse no value. */
const NOTES = /^(description|title|default|examples|deprecated|readOnly|writeOnly|\$comment)$/;

const isWithin = (some: unknown, others: unknown): boolean =>
  toArray(some).every((value) => toArray(others).some((other) => isEqual(value, other)));

/** The only values that the schema allows, if it lists them. */
const choicesOf = (schema: JsonObject): readonly unknown[] | undefined =>
  "const" in schema ? [schema.const] : isArray(schema.enum) ? schema.enum : undefined;

function allPass(values: readonly unknown[], schema: JsonObject): boolean {
  const whole = { properties: { value: schema } };
  const check = new SchemaCheck(whole, JSON.stringify(whole), withDeadline);
  return check.compiles && values.every((value) => check.problems({ value }, 0, (name) => name)?.length === 0);
}

function keeps(keyword: string, was: unknown, schema: JsonObject): boolean {
  const is = own(schema, keyword);
  if (isEqual(was, is) || NOTES.test(keyword)) return true;
  if (typeof was === "number" && typeof is === "number")
    return /^(min|exclusiveMin)/.test(keyword) ? is > was : /^(max|exclusiveMax)/.test(keyword) && is < was;
  if (keyword === "properties" && isObject(was) && isObject(is) && !("additionalProperties" in schema))
    return Object.entries(was).every(([name, each]) => !isLooser(own(is, name), each));
  if (keyword === "items" && !isArray(was) && !isArray(is)) return !isLooser(is, was);
  if (keyword === "required") return isWithin(was, is);
  if (keyword === "type")
    return is !== undefined && isWithin(is, [was, isWithin("number", was) ? "integer" : []].flat());
  return keyword === "enum" && choicesOf(schema) !== undefined && isWithin(choicesOf(schema), was);
}

/** Whether a schema may let through a value that another refuses. It says no only where it is sure. */
export function isLooser(schema: unknown, than: unknown): boolean {
  if (schema === false || than === undefined || than === true) return false;
  if (!isObject(than)) return true;
  const is = isObject(schema) ? schema : {};
  if (Object.entries(than).every(([keyword, was]) => keeps(keyword, was, is))) return false;
  const choices = choicesOf(is);
  return !choices?.every((value) => typeof value !== "object") || !allPass(choices, than);
}
