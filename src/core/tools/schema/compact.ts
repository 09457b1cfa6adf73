// Shrinks a reduced schema (reduce.ts) to a byte limit, as Codex does, by removing detail in several passes.
import { isObject, withoutKeys, type JsonObject } from "../../../util/json";
import { mapSorted } from "../../../util/sorted-keys";
import { jsonBytes } from "../../../util/text";
import { COMPOSITIONS, definitionOf, DEFINITION_TABLES } from "./refs";

const COLLAPSE_DEPTH = 3;
const NESTING_KEYWORDS = ["$ref", "properties", "items", "additionalProperties", ...COMPOSITIONS];

type CompactionPass = (node: JsonObject, depth: number) => JsonObject;

/** Applies `pass` to a schema, and then to each subschema that remains. */
function rewrite(schema: JsonObject, pass: CompactionPass, depth = 0): JsonObject {
  const node = { ...pass(schema, depth) };
  const child = (value: unknown): JsonObject => rewrite(value as JsonObject, pass, depth + 1);
  for (const keyword of ["items", "additionalProperties"]) {
    if (isObject(node[keyword])) node[keyword] = child(node[keyword]);
  }
  for (const keyword of ["properties", ...DEFINITION_TABLES]) {
    if (isObject(node[keyword])) node[keyword] = mapSorted(node[keyword], child);
  }
  for (const keyword of COMPOSITIONS) {
    if (Array.isArray(node[keyword])) node[keyword] = node[keyword].map(child);
  }
  return node;
}

/** From least to most lossy: remove descriptions, then definitions, then deep nesting, then compositions. */
const PASSES: CompactionPass[] = [
  (node) => withoutKeys(node, ["description"]),
  (node, depth) => {
    if (typeof node.$ref === "string" && definitionOf(node.$ref)) return {};
    return depth === 0 ? withoutKeys(node, DEFINITION_TABLES) : node;
  },
  (node, depth) => (depth >= COLLAPSE_DEPTH && NESTING_KEYWORDS.some((keyword) => keyword in node) ? {} : node),
  (node) => (COMPOSITIONS.some((keyword) => keyword in node) ? {} : node),
];

/** Applies passes until the schema fits in `maxBytes`. The result may still be too large after the last pass. */
export function compactSchema(schema: JsonObject, maxBytes: number): JsonObject {
  let result = schema;
  for (const pass of PASSES) {
    if (jsonBytes(result) <= maxBytes) break;
    result = rewrite(result, pass);
  }
  return result;
}
