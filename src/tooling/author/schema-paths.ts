// Follows a path into a JSON Schema, to find what a call can have there. Where a schema is unclear, anything is
// possible.
import intersection from "lodash/intersection";
import union from "lodash/union";
import uniqBy from "lodash/uniqBy";
import { choicesOf, listAt, namesIn, tableAt } from "../../core/tools/schema/read-keywords";
import { COMPOSITIONS, partsOf, targetOf } from "../../core/tools/schema/refs";
import { isArray, isObject, own, toArray, type JsonObject } from "../../util/json";

const JSON_TYPES = ["string", "number", "boolean", "array", "object", "null"] as const;
export type JsonType = (typeof JSON_TYPES)[number];

const typeOf = (value: unknown): JsonType =>
  (value === null ? "null" : isArray(value) ? "array" : typeof value) as JsonType;

/** One place in a tool's input schema or output schema. */
export class SchemaNode {
  /** @param isOutput True for an output schema. If its root declares no keys, a result may have any. */
  constructor(
    private readonly root: unknown,
    private readonly schema: unknown = root,
    private readonly isOutput = false,
  ) {}

  /** The schema, and each schema that it reaches by `$ref`, composition or a conditional. */
  get #parts(): JsonObject[] {
    return partsOf(this.schema, this.root, ["then", "else"]);
  }

  /** The types that a value here may have. */
  get types(): readonly JsonType[] {
    const known = new Map<unknown, readonly JsonType[]>();
    const typesOf = (node: unknown): readonly JsonType[] => {
      if (!isObject(node)) return node === false ? [] : JSON_TYPES;
      if (known.has(node)) return known.get(node)!;
      known.set(node, JSON_TYPES);
      const named = toArray(node.type).map((type) => (type === "integer" ? "number" : type)) as JsonType[];
      const limits = [
        named.length > 0 && named.every((type) => JSON_TYPES.includes(type)) ? named : JSON_TYPES,
        choicesOf(node)?.map(typeOf) ?? JSON_TYPES,
        ...[targetOf(node, this.root), ...listAt(node, "allOf")].map(typesOf),
        ...["anyOf", "oneOf"].flatMap((key) => (key in node ? [union(...listAt(node, key).map(typesOf))] : [])),
      ];
      return known.set(node, intersection(...limits)).get(node)!;
    };
    return typesOf(this.schema);
  }

  /** The keys that the schema declares for an object here. */
  get keys(): string[] {
    return union(this.#parts.flatMap(namesIn));
  }

  /**
   * The schemas of an object's other keys. An object that declares keys is taken to have no others, unless it says so.
   * The same goes for the arguments as a whole, or one tool with no parameters would excuse every misspelt path.
   */
  #otherKeys(): unknown[] {
    const isRoot = this.schema === this.root && !this.isOutput;
    const isFreeForm = (part: JsonObject): boolean =>
      !isRoot && part.type === "object" && !["properties", "$ref", ...COMPOSITIONS].some((key) => key in part);
    const stated = this.#parts.flatMap((part) => [
      ...Object.values(tableAt(part, "patternProperties")),
      ...toArray(part.additionalProperties ?? part.unevaluatedProperties ?? (isFreeForm(part) ? true : undefined)),
    ]);
    return stated.length > 0 || isRoot || this.keys.length > 0 ? stated : [true];
  }

  #members(key: string | undefined): unknown[] {
    const declared = (name: string): unknown[] => {
      const schemas = this.#parts.flatMap((part) => toArray(own(tableAt(part, "properties"), name)));
      return schemas.length > 0 ? schemas : [true];
    };
    if (key === undefined) return [...this.keys.flatMap(declared), ...this.#otherKeys()];
    return this.keys.includes(key) ? declared(key) : this.#otherKeys();
  }

  /** The items of a list here. There are none if the value cannot be a list. */
  get items(): SchemaNode[] {
    if (!this.types.includes("array")) return [];
    const schemas = this.#parts.flatMap((part) =>
      ["items", "prefixItems", "additionalItems"].flatMap((key) => toArray(part[key])),
    );
    return this.#nodes(schemas.length > 0 ? schemas : [true]);
  }

  /** What a key leads to. An undefined key stands for every key and item. */
  children(key: string | undefined): SchemaNode[] {
    return [
      ...(this.types.includes("object") ? this.#nodes(this.#members(key)) : []),
      ...(key === undefined || /^\d+$/.test(key) ? this.items : []),
    ];
  }

  /** The keys that a value here may have at any depth. Undefined if some object may have undeclared keys. */
  get nestedKeys(): string[] | undefined {
    const nodes = new Map<unknown, SchemaNode>([[this.schema, this]]);
    // A map's iterator also visits the entries that are added during the loop.
    for (const node of nodes.values()) {
      if (node.types.includes("object") && node.#otherKeys().some((schema) => schema !== false)) return undefined;
      for (const child of node.children(undefined)) if (!nodes.has(child.schema)) nodes.set(child.schema, child);
    }
    return union([...nodes.values()].flatMap(({ keys }) => keys));
  }

  /** The strings that the schema lists for this place. Other strings may be possible too. */
  get choices(): string[] {
    return this.#parts.flatMap((part) => choicesOf(part) ?? []).filter((choice) => typeof choice === "string");
  }

  /** Whether the schema lists all the strings that are possible here. */
  get hasOnlyChoices(): boolean {
    const isOpen = (part: JsonObject): boolean =>
      !choicesOf(part) &&
      !["$ref", ...COMPOSITIONS].some((key) => key in part) &&
      new SchemaNode(this.root, part).types.includes("string");
    return isObject(this.schema) && !this.#parts.some(isOpen);
  }

  #nodes(schemas: readonly unknown[]): SchemaNode[] {
    return [...new Set(schemas)].flatMap((schema) =>
      schema === false ? [] : new SchemaNode(this.root, schema, this.isOutput),
    );
  }

  /**
   * Follows one key from each of the nodes. A recursive schema reaches the same place in many ways, and it counts once.
   */
  static step(nodes: readonly SchemaNode[], key: string | undefined): SchemaNode[] {
    return uniqBy(
      nodes.flatMap((node) => node.children(key)),
      ({ schema }) => schema,
    );
  }
}
