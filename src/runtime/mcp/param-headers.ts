// Since protocol revision 2026-07-28, a tool's schema can mark an argument with `x-mcp-header`. A call on HTTP then
// repeats that argument in a header, for proxies to route by.
import { validateHeaderName } from "node:http";
import attempt from "lodash/attempt";
import isError from "lodash/isError";
import { roundNumbers } from "../../util/exact-numbers";
import { isArray, isDeeperThan, isObject, own, toArray, type JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { quote } from "../../util/text";

export const HEADER_MARK = "x-mcp-header";
const HEADER_TYPES: readonly unknown[] = ["string", "integer", "boolean"];
const [BASE64_START, BASE64_END] = ["=?base64?", "?="];

/** The keywords besides `properties` that hold a schema or a list of schemas, and those that hold schemas by name. */
const SCHEMA_KEYWORDS = [
  ...["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema"],
  ...["items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"],
  ...["additionalProperties", "unevaluatedProperties", "propertyNames"],
];
const NAMED_SCHEMA_KEYWORDS = ["$defs", "definitions", "patternProperties", "dependentSchemas", "dependencies"];

interface MarkedSchema {
  readonly schema: JsonObject;
  /** The names of the properties that lead to the schema. Undefined if any other keyword is on the way. */
  readonly path: readonly string[] | undefined;
}

const entriesOf = (value: unknown): [string, unknown][] => (isObject(value) ? Object.entries(value) : []);

function* markedSchemas(schema: unknown, path: MarkedSchema["path"]): Generator<MarkedSchema> {
  if (!isObject(schema)) return;
  if (Object.hasOwn(schema, HEADER_MARK)) yield { schema, path };
  for (const [name, property] of entriesOf(schema.properties)) yield* markedSchemas(property, path && [...path, name]);
  for (const [keyword, value] of Object.entries(schema)) {
    if (SCHEMA_KEYWORDS.includes(keyword)) for (const each of toArray(value)) yield* markedSchemas(each, undefined);
    if (NAMED_SCHEMA_KEYWORDS.includes(keyword))
      for (const [, each] of entriesOf(value)) yield* markedSchemas(each, undefined);
  }
}

/** An optional argument may also have the type `null`, for which no header is sent. */
function hasHeaderType({ type }: JsonObject): boolean {
  const types = isArray(type) ? type.filter((each) => each !== "null") : [type];
  return types.length > 0 && types.every((each) => HEADER_TYPES.includes(each));
}

/** Says what is wrong with the marks in a tool's input schema. A client must not offer such a tool. */
export function headerMarkProblem(inputSchema: unknown): string | undefined {
  // The catalog rejects a tool that is this deep.
  if (isDeeperThan(inputSchema, LIMITS.depth)) return undefined;
  const names = new Set<string>();
  for (const { schema, path } of markedSchemas(inputSchema, [])) {
    const name = schema[HEADER_MARK];
    const subject = `The tool's ${HEADER_MARK} ${quote(name)}`;
    if (typeof name !== "string" || isError(attempt(validateHeaderName, name)))
      return `${subject} is not a valid header name.`;
    if (!path?.length) return `${subject} is not on a property that is reached through "properties" alone.`;
    if (!hasHeaderType(schema)) return `${subject} is not on a string, an integer or a boolean.`;
    if (names.has(name.toLowerCase())) return `${subject} is used twice.`;
    names.add(name.toLowerCase());
  }
  return undefined;
}

/** Undefined for a value that gets no header: null, an object, or an integer beyond the safe range. */
function headerValueOf(given: unknown): string | undefined {
  const value = roundNumbers(given);
  if (typeof value === "boolean") return String(value);
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? String(value) : undefined;
  if (typeof value !== "string") return undefined;
  const looksEncoded = value.startsWith(BASE64_START) && value.endsWith(BASE64_END);
  const isPlain = /^[\t -~]+$/.test(value) && value === value.trim() && !looksEncoded;
  return isPlain ? value : BASE64_START + Buffer.from(value).toString("base64") + BASE64_END;
}

/** The headers for a call of a tool that has no `headerMarkProblem`. */
export function paramHeaders(inputSchema: unknown, args: unknown): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const { schema, path = [] } of markedSchemas(inputSchema, [])) {
    const value = headerValueOf(path.reduce((parent, key) => (isObject(parent) ? own(parent, key) : undefined), args));
    if (value !== undefined) headers[`Mcp-Param-${String(schema[HEADER_MARK])}`] = value;
  }
  return headers;
}
