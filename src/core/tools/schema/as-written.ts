// The `asWritten` schema mode, for a client that adapts schemas to its provider itself. A schema stays as its author
// wrote it, in its own draft, and loses only its malformed keywords.
import { isArray, isObject, put, type JsonObject } from "../../../util/json";
import { KEYWORD_CHECKS, mapSubschemas, subschemaEntries } from "./keywords";
import type { RepairedSchema } from "./repair";

const MALFORMED = "removed a malformed";
/** How the notes start for the repairs that only translate a valid schema. */
const TRANSLATIONS = ["rewrote", "resolved", "merged", "weakened"];

function isMalformed(keyword: string, value: unknown): boolean {
  // In draft 4 these two are flags.
  if (keyword.startsWith("exclusiveM") && typeof value === "boolean") return false;
  const check = KEYWORD_CHECKS.get(keyword);
  if (check) return !check(value);
  return value === null && (keyword.startsWith("$") || subschemaEntries({ [keyword]: value }).length > 0);
}

function cleanSubschema(schema: unknown): unknown {
  if (isArray(schema)) return schema.map(cleanSubschema);
  if (isObject(schema)) return withoutMalformedKeywords(schema);
  return typeof schema === "boolean" ? schema : {};
}

/** A `null` stays wherever it is a value, as in `default`, `const` and `enum`. */
export function withoutMalformedKeywords(schema: JsonObject): JsonObject {
  const result: JsonObject = {};
  for (const [keyword, value] of Object.entries(schema))
    if (!isMalformed(keyword, value)) put(result, keyword, mapSubschemas(keyword, value, cleanSubschema));
  return result;
}

/** Returns the repaired schema only if the written one is broken, or has what the provider is known to reject. */
export function asWritten(written: JsonObject, repaired: RepairedSchema): RepairedSchema {
  const repairs = repaired.repairs.filter((note) => !TRANSLATIONS.some((start) => note.startsWith(start)));
  if (!repairs.every((note) => note.startsWith(MALFORMED))) return repaired;
  const schema = withoutMalformedKeywords(written);
  const isComplete = schema.type === "object" && written.properties !== null;
  return { schema: isComplete ? schema : { ...schema, type: "object", properties: schema.properties ?? {} }, repairs };
}
