// The `reduced` schema mode, which reproduces what Codex sends. repair.ts is the mode that keeps constraints.
import { isArray, isObject, isStringArray, toArray, type JsonObject } from "../../../util/json";
import { mapSorted, sortedObject } from "../../../util/sorted-keys";
import { describeValue } from "../../../util/text";
import { COMPOSITIONS, reachableDefinitions, DEFINITION_TABLES, UnusableSchemaError } from "./refs";

export const JSON_TYPES: ReadonlySet<unknown> = new Set([
  "string",
  "number",
  "integer",
  "boolean",
  "object",
  "array",
  "null",
]);

/** Infers a missing `type`: a node gets the first type here for which it has one of the keywords. */
const INFERRED_TYPES: [type: string, keywords: string[]][] = [
  ["object", ["properties", "required", "additionalProperties"]],
  ["array", ["items", "prefixItems"]],
  ["string", ["enum", "const", "format"]],
  ["number", ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]],
];

interface ReductionContext {
  /** Collects every `$ref` that is kept, so that unused definitions can be dropped. */
  readonly refs: Set<string>;
  readonly dropKeywords: readonly string[];
}

const isString = (value: unknown): boolean => typeof value === "string";
const isBoolean = (value: unknown): boolean => typeof value === "boolean";
const isCount = (value: unknown): boolean => Number.isInteger(value) && (value as number) >= 0;
const isSchema = (value: unknown): boolean => isBoolean(value) || isObject(value);

/** The node's declared or inferred types. Undefined if it has no type, reference or composition to go by. */
function typesOf(node: JsonObject): unknown[] | undefined {
  const declared = toArray(node.type).filter((type) => JSON_TYPES.has(type));
  if (declared.length > 0 || "$ref" in node || COMPOSITIONS.some((keyword) => keyword in node)) return declared;
  const inferred = INFERRED_TYPES.find(([, keywords]) => keywords.some((keyword) => keyword in node));
  return inferred && [inferred[0]];
}

function reduceNode(node: unknown, reduction: ReductionContext, isRoot = false): JsonObject {
  if (typeof node === "boolean") return { type: "string" };
  if (!isObject(node)) throw new UnusableSchemaError(`it has ${describeValue(node)} where a schema belongs`);
  const types = typesOf(node);
  if (!types) return {};

  const result: JsonObject = {};
  const child = (value: unknown): JsonObject => reduceNode(value, reduction);
  const children = (value: unknown): JsonObject => mapSorted(value as JsonObject, child);
  const keep = (
    keyword: string,
    value: unknown,
    isValid: (value: unknown) => boolean,
    convert?: (value: unknown) => unknown,
  ): void => {
    if (value === undefined || value === null || reduction.dropKeywords.includes(keyword)) return;
    if (!isValid(value)) throw new UnusableSchemaError(`its "${keyword}" is ${describeValue(value)}`);
    result[keyword] = convert ? convert(value) : value;
  };

  keep("$ref", node.$ref, isString);
  if (typeof node.$ref === "string") reduction.refs.add(node.$ref);
  if (types.length > 0) result.type = types.length === 1 ? types[0] : types;
  keep("description", node.description, isString);
  keep("encrypted", node.encrypted, isBoolean);
  keep("enum", "const" in node ? [node.const] : node.enum, isArray);
  keep("items", node.items === undefined && types.includes("array") ? true : node.items, isSchema, child);
  keep("minItems", node.minItems, isCount);
  keep(
    "properties",
    node.properties === undefined && types.includes("object") ? {} : node.properties,
    isObject,
    children,
  );
  keep("required", node.required, isStringArray);
  keep("additionalProperties", node.additionalProperties, isSchema, (value) =>
    isBoolean(value) ? value : child(value),
  );
  for (const keyword of COMPOSITIONS) keep(keyword, node[keyword], isArray, (value) => (value as unknown[]).map(child));
  if (!isRoot) for (const table of DEFINITION_TABLES) if (isObject(node[table])) result[table] = children(node[table]);
  return result;
}

/**
 * Reduces a JSON Schema to the small subset that Codex sends: types, descriptions, enums, structure and the definitions
 * that are used. Constraints such as `pattern` are removed.
 */
export function reduceSchema(schema: JsonObject, dropKeywords: readonly string[]): JsonObject {
  const reduction: ReductionContext = { refs: new Set(), dropKeywords };
  const root = reduceNode(schema, reduction, true);
  if (root.type === "null") throw new UnusableSchemaError('its root type is "null"');
  for (const [table, definitions] of reachableDefinitions(schema, reduction.refs, (node) =>
    reduceNode(node, reduction),
  )) {
    root[table] = sortedObject(definitions);
  }
  return root;
}
