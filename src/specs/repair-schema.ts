import { isArray, isObject, isStringArray, put, toArray, type JsonObject } from "../common/json";
import { quote } from "../common/text";
import { mergeRoot } from "./merge-root";
import { TYPES } from "./reduce-schema";
import { COMPOSITIONS, reachableDefinitions, resolveRef, TABLES, UnusableSchema } from "./schema-refs";

const MOST_INLINED_NODES = 5_000;
const SCHEMA_KEYWORDS = ["items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"];

const isNumber = (value: unknown): boolean => typeof value === "number";
const isString = (value: unknown): boolean => typeof value === "string";
const NUMBERS = [
  "minimum",
  "maximum",
  "exclusiveMinimum",
  "exclusiveMaximum",
  "multipleOf",
  "minLength",
  "maxLength",
  "minItems",
  "maxItems",
];

/** Keywords that are kept as they are, if they have the right shape. */
const SHAPES = new Map<string, (value: unknown) => boolean>([
  ["required", isStringArray],
  ["enum", (value) => isArray(value) && value.length > 0],
  ...["description", "title", "pattern", "format"].map((keyword) => [keyword, isString] as const),
  ...NUMBERS.map((keyword) => [keyword, isNumber] as const),
]);

class Repairer {
  readonly repairs = new Set<string>();
  readonly refs = new Set<string>();
  readonly #inlining: string[] = [];
  #inlinedNodes = 0;

  constructor(
    private readonly root: JsonObject,
    private readonly inlineRefs: boolean,
  ) {}

  node(schema: unknown): unknown {
    if (typeof schema === "boolean") return schema;
    if (!isObject(schema)) return this.#note("replaced a value that is no schema", {});
    if (this.#inlining.length > 0) this.#inlinedNodes++;
    const result: JsonObject = {};
    for (const [keyword, value] of Object.entries(schema)) {
      if (keyword === "items" && isArray(value)) {
        result.prefixItems = this.#note(
          'rewrote a tuple as "prefixItems"',
          value.map((item) => this.node(item)),
        );
      } else if (keyword !== "$schema" && !(schema === this.root && TABLES.some((table) => table === keyword))) {
        const repaired = this.#keyword(keyword, value);
        if (repaired !== undefined) put(result, keyword, repaired);
      }
    }
    if (toArray(result.type).includes("array") && result.items === undefined) result.items = {};
    return "$ref" in result ? this.#ref(result) : result;
  }

  #note<T>(repair: string, result: T): T {
    this.repairs.add(repair);
    return result;
  }

  #keyword(keyword: string, value: unknown): unknown {
    const malformed = (): undefined => this.#note(`removed a malformed ${quote(keyword)}`, undefined);
    if (SCHEMA_KEYWORDS.includes(keyword)) return this.node(value);
    if ([...COMPOSITIONS, "prefixItems"].includes(keyword)) {
      return isArray(value) && value.length > 0 ? value.map((item) => this.node(item)) : malformed();
    }
    if (["properties", "patternProperties", ...TABLES].includes(keyword)) {
      if (!isObject(value)) return malformed();
      if (this.inlineRefs && !keyword.endsWith("roperties")) return undefined;
      return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, this.node(item)]));
    }
    if (keyword === "type")
      return toArray(value).length > 0 && toArray(value).every((type) => TYPES.has(type)) ? value : malformed();
    if (SHAPES.get(keyword)?.(value) === false) return malformed();
    return keyword === "required" ? [...new Set(value as string[])] : value;
  }

  #ref(node: JsonObject): unknown {
    const { $ref: ref, ...rest } = node;
    const target = typeof ref === "string" ? resolveRef(this.root, ref) : undefined;
    if (typeof ref !== "string" || (!isObject(target) && typeof target !== "boolean")) {
      return this.#note('removed a "$ref" that leads nowhere', rest);
    }
    // Root compositions are merged away, so a reference into one has to be written out now.
    if (!this.inlineRefs && !COMPOSITIONS.some((keyword) => ref.startsWith(`#/${keyword}`))) {
      this.refs.add(ref);
      return node;
    }
    if (this.#inlining.includes(ref) || this.#inlining.length > 16 || this.#inlinedNodes > MOST_INLINED_NODES) {
      return this.#note('cut short a "$ref" that is too deep to write out', rest);
    }
    this.#inlining.push(ref);
    const inlined = this.node(target);
    this.#inlining.pop();
    return { ...(isObject(inlined) && inlined), ...rest };
  }
}

export interface RepairedSchema {
  readonly schema: JsonObject;
  /** The changes that alter what the schema says. */
  readonly repairs: readonly string[];
}

/** Keeps a schema whole, constraints included, and changes only what providers reject. Unused definitions go. */
export function repairSchema(input: JsonObject, inlineRefs: boolean): RepairedSchema {
  if (TYPES.has(toArray(input.type)[0]) && !toArray(input.type).includes("object")) {
    throw new UnusableSchema(`its root type is ${quote(input.type)}, and providers take only "object"`);
  }
  const repairer = new Repairer(input, inlineRefs);
  const root = repairer.node(input) as JsonObject;
  for (const [table, definitions] of reachableDefinitions(input, repairer.refs, (node) => repairer.node(node))) {
    root[table] = Object.fromEntries(definitions);
  }
  return { schema: mergeRoot(root, repairer.repairs), repairs: [...repairer.repairs] };
}
