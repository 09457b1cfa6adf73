// The `repaired` schema mode: turns any tool's input schema into JSON Schema 2020-12 that the provider accepts, and
// keeps as many constraints as it can. The stages are:
//
// 1. Upgrade each node to 2020-12 (upgrade.ts), and remove malformed keywords and rejected patterns.
// 2. Merge references and compositions at the root into one object (merge-root.ts).
// 3. Rename the parameters whose names the provider rejects (rename-parameters.ts).
// 4. Inline the references, or rebuild the definitions that they point to (ref-links.ts).
//
// Only the model sees the result. Calls are validated against the original schema.
import { getOrInsert } from "../../../util/caches";
import { isArray, isObject, put, toArray, type JsonObject } from "../../../util/json";
import { quote } from "../../../util/text";
import { mapSubschemas, KEYWORD_CHECKS } from "./keywords";
import { mergeRoot } from "./merge-root";
import { sendablePattern, type PatternKind } from "./patterns";
import { JSON_TYPES } from "./reduce";
import { withInlinedRefs, withDefinitions, type RefLink } from "./ref-links";
import { RefResolver } from "./ref-resolver";
import { DEFINITION_TABLES, UnusableSchemaError } from "./refs";
import { renameParameters, type ParameterNameKind, type ParameterRenames } from "./rename-parameters";
import { dialectOf, upgradeNode, type Dialect } from "./upgrade";

/** Keywords that only support references. They are dropped, because every reference is rebuilt at the end. */
const REFERENCE_KEYWORDS = new Set([
  ...DEFINITION_TABLES,
  ..."$schema $vocabulary $id id $anchor $dynamicAnchor $recursiveAnchor $async".split(" "),
]);

/**
 * Loosening the subschema of `not`, `if` or `contains` can make the parent reject valid values. When such a subschema
 * loses a pattern, the keywords listed here are removed from the parent.
 */
const REMOVED_WHEN_LOOSENED: Readonly<Record<string, readonly string[]>> = {
  not: ["not"],
  if: ["if", "then", "else"],
  contains: ["maxContains"],
};

const asObject = (root: JsonObject): JsonObject => ({ ...root, type: "object", properties: root.properties ?? {} });
const unique = (list: unknown): unknown => (isArray(list) ? [...new Set(list)] : list);

/** Rewrites each node so that both the 2020-12 metaschema and the provider accept it. */
class SchemaRepairer {
  readonly repairs = new Set<string>();
  readonly links = new Map<unknown, RefLink>();
  readonly #repaired = new Map<JsonObject, JsonObject>();
  readonly #dialect: Dialect | undefined;
  readonly #note = (repair: string): void => void this.repairs.add(repair);
  #resolver: RefResolver | undefined;
  #removedPatterns = 0;
  #hasFilledItems = false;
  #hasUnevaluatedItems = false;

  constructor(
    private readonly root: JsonObject,
    private readonly patterns: PatternKind,
  ) {
    this.#dialect = dialectOf(root);
  }

  /** Repairs one subschema. A subschema that is reached twice gives the same object both times. */
  node(schema: unknown, parent = this.root): unknown {
    if (typeof schema === "boolean") return schema;
    if (isObject(schema)) return getOrInsert(this.#repaired, schema, () => this.#repair(schema, parent));
    this.#note("replaced a value that is not a schema");
    return {};
  }

  #repair(source: JsonObject, parent: JsonObject): JsonObject {
    const node = upgradeNode(source, this.#dialect, this.#note);
    const result: JsonObject = {};
    const loosened: string[] = [];
    for (const keyword of Object.keys(node)) {
      if (REFERENCE_KEYWORDS.has(keyword)) continue;
      const before = this.#removedPatterns;
      const value = this.#keyword(keyword, node[keyword], source);
      if (value !== undefined) put(result, keyword, value);
      if (this.#removedPatterns > before) loosened.push(keyword);
    }
    for (const keyword of loosened) this.#loosen(result, keyword, node);
    if (result.type === undefined) delete result.nullable;
    if (toArray(result.type).includes("array") && result.items === undefined) this.#fillItems(result);
    if (result.unevaluatedItems !== undefined) this.#hasUnevaluatedItems = true;
    if (this.#hasFilledItems && this.#hasUnevaluatedItems) this.#note('weakened "unevaluatedItems" by adding "items"');
    if (result.$ref !== undefined) this.#link(result, source, parent);
    return result;
  }

  /** Providers reject an array schema that has no `items`. */
  #fillItems(node: JsonObject): void {
    node.items = {};
    this.#hasFilledItems = true;
  }

  /** The keyword's repaired value, or undefined to remove the keyword. */
  #keyword(keyword: string, value: unknown, node: JsonObject): unknown {
    if (KEYWORD_CHECKS.get(keyword)?.(value) === false) return this.#note(`removed a malformed ${quote(keyword)}`);
    switch (keyword) {
      case "type":
      case "required":
        return unique(value);
      case "dependentRequired":
        return Object.fromEntries(Object.entries(value as JsonObject).map(([name, needs]) => [name, unique(needs)]));
      case "pattern":
        return this.#pattern(value as string);
      case "patternProperties": {
        const entries = Object.entries(value as JsonObject).map(([key, schema]) => [this.#pattern(key), schema]);
        value = Object.fromEntries(entries.filter(([pattern]) => pattern !== undefined));
      }
    }
    return mapSubschemas(keyword, value, (schema) => this.node(schema, node));
  }

  #pattern(pattern: string): string | undefined {
    const sendable = sendablePattern(pattern, this.patterns);
    if (sendable !== undefined) return sendable;
    this.#removedPatterns++;
    this.#note("removed a pattern that the provider rejects");
    return undefined;
  }

  /** Called when a pattern was removed under `keyword`. Makes sure that the node still accepts all that it did. */
  #loosen(node: JsonObject, keyword: string, source: JsonObject): void {
    const count = (table: unknown): number => Object.keys(table as JsonObject).length;
    const lostKeys = keyword === "patternProperties" && count(node[keyword]) < count(source[keyword]);
    for (const lost of lostKeys
      ? ["additionalProperties", "unevaluatedProperties"]
      : (REMOVED_WHEN_LOOSENED[keyword] ?? []))
      delete node[lost];
    if (keyword !== "oneOf") return;
    if ("anyOf" in node) node.allOf = [...toArray(node.allOf), { anyOf: node.oneOf }];
    else node.anyOf = node.oneOf;
    delete node.oneOf;
  }

  /** Records the target of the node's `$ref`, or removes the `$ref` if it is dangling or circular. */
  #link(node: JsonObject, source: JsonObject, parent: JsonObject): void {
    const resolver = (this.#resolver ??= new RefResolver(this.root));
    const target = resolver.find(node.$ref, resolver.has(source) ? source : parent);
    if (target === undefined || resolver.isCircular(target)) {
      this.#note('removed a "$ref" that leads nowhere');
      delete node.$ref;
    } else {
      this.links.set(node, { source: target, repaired: () => this.node(target) });
    }
  }
}

/** Which patterns and parameter names the provider accepts. */
export interface ProviderSchemaSupport {
  readonly patterns?: PatternKind;
  readonly parameterNames?: ParameterNameKind;
}

export interface RepairedSchema {
  readonly schema: JsonObject;
  /** A note on each change. Notes that start with "rewrote" or "renamed" did not change the schema's meaning. */
  readonly repairs: readonly string[];
  readonly renames?: ParameterRenames;
}

/** Returns a valid 2020-12 schema with every constraint that the provider accepts. Unused definitions are dropped. */
export function repairSchema(
  input: JsonObject,
  inlineRefs: boolean,
  support: ProviderSchemaSupport = {},
): RepairedSchema {
  if (JSON_TYPES.has(toArray(input.type)[0]) && !toArray(input.type).includes("object")) {
    throw new UnusableSchemaError(`its root type is ${quote(input.type)}, and providers take only "object"`);
  }
  const { patterns = "any", parameterNames = "any" } = support;
  const repairer = new SchemaRepairer(input, patterns);
  const { repairs, links } = repairer;
  const root = repairer.node(input) as JsonObject;
  const merged = mergeRoot(root, (node) => links.get(node)?.repaired(), repairs);
  const { schema: renamed, renames } = renameParameters(merged ?? asObject(root), parameterNames, repairs);
  const isRootUnchanged = !merged && !renames && root.type === "object";
  const schema =
    links.size === 0
      ? renamed
      : inlineRefs
        ? withInlinedRefs(renamed, links, repairs)
        : withDefinitions(renamed, input, links, isRootUnchanged);
  return { schema, repairs: [...repairs], renames };
}
