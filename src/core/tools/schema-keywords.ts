// What the 2020-12 metaschema asks of each keyword.
import { isArray, isObject, isStringArray, put, toArray, type JsonObject } from "../../util/json";
import { TYPES } from "./reduce-schema";
import { COMPOSITIONS, TABLES } from "./schema-refs";

const each = <T>(keywords: readonly string[], value: T): [string, T][] => keywords.map((keyword) => [keyword, value]);

/** The keywords that hold schemas: one, a list, or one under each name. */
export const HOLDERS: ReadonlyMap<string, "one" | "list" | "map"> = new Map([
  ...each(["items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else"], "one" as const),
  ...each(["unevaluatedItems", "unevaluatedProperties", "contentSchema"], "one" as const),
  ...each([...COMPOSITIONS, "prefixItems"], "list" as const),
  ...each(["properties", "patternProperties", "dependentSchemas", ...TABLES], "map" as const),
]);

const OLDER_HOLDERS: typeof HOLDERS = new Map([
  ["additionalItems", "one"],
  ["dependencies", "map"],
]);

type Fits = (value: unknown) => boolean;

const BOUNDS = ["Length", "Items", "Properties", "Contains"].flatMap((noun) => [`min${noun}`, `max${noun}`]);
const TEXTS = ["title", "description", "$comment", "pattern", "format", "contentEncoding", "contentMediaType"];

/** A keyword that is not here takes any value. */
export const SHAPES: ReadonlyMap<string, Fits> = new Map<string, Fits>([
  ["type", (value) => toArray(value).length > 0 && toArray(value).every((type) => TYPES.has(type))],
  ["enum", (value) => isArray(value) && value.length > 0],
  ["examples", isArray],
  ["required", isStringArray],
  ["dependentRequired", (value) => isObject(value) && Object.values(value).every(isStringArray)],
  ["multipleOf", (value) => Number.isFinite(value) && (value as number) > 0],
  ...each<Fits>(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], Number.isFinite),
  ...each<Fits>(BOUNDS, (value) => Number.isInteger(value) && (value as number) >= 0),
  ...each<Fits>(TEXTS, (value) => typeof value === "string"),
  ...each<Fits>(["uniqueItems", "deprecated", "readOnly", "writeOnly"], (value) => typeof value === "boolean"),
  ...[...HOLDERS].flatMap(([keyword, holds]): [string, Fits][] => {
    if (holds === "one") return [];
    return [[keyword, holds === "map" ? isObject : (value) => isArray(value) && value.length > 0]];
  }),
]);

/** These say nothing of which values are valid. */
export const ANNOTATIONS: ReadonlySet<string> = new Set(
  "title description default examples deprecated readOnly writeOnly $comment".split(" "),
);

/** A keyword's value, with `change` applied to each schema in it. The value must have the keyword's shape. */
export function mapHeld(keyword: string, value: unknown, change: (schema: unknown) => unknown): unknown {
  const holds = HOLDERS.get(keyword);
  if (holds === undefined) return value;
  if (holds !== "map") return holds === "one" ? change(value) : (value as unknown[]).map((item) => change(item));
  const result: JsonObject = {};
  for (const name of Object.keys(value as JsonObject)) put(result, name, change((value as JsonObject)[name]));
  return result;
}

/** The schemas right inside this one, in any draft. */
export function subschemasOf(node: JsonObject): JsonObject[] {
  const found: JsonObject[] = [];
  for (const keyword of Object.keys(node)) {
    const holds = HOLDERS.get(keyword) ?? OLDER_HOLDERS.get(keyword);
    const value = holds && node[keyword];
    if (typeof value !== "object" || value === null) continue;
    for (const each of holds === "map" ? Object.values(value) : toArray(value)) if (isObject(each)) found.push(each);
  }
  return found;
}
