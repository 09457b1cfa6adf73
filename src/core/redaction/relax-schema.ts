// Relaxes a tool's output schema, so that every value that it accepted is still accepted once it has been redacted.
//
// Redaction changes strings, turns other values into strings, and renames keys. So the relaxed schema is built from the
// keywords that stay true, and any other keyword is left out: `not` and `if` can flip, two items can become equal, and
// a masked value can fit a second branch of a `oneOf`.
import isNumber from "lodash/isNumber";
import isString from "lodash/isString";
import { getOrInsert } from "../../util/caches";
import { compact, isArray, isObject, isStringArray, toArray, type JsonObject } from "../../util/json";
import { Redactor, type Redaction } from "./redactor";
import { RefResolver } from "../tools/schema/ref-resolver";

/** The keywords that are copied. Each is an annotation, or is about a type that redaction never produces. */
const KEPT_KEYWORDS: ReadonlySet<string> = new Set([
  ...["title", "description", "deprecated", "type", "nullable", "minItems", "maxItems", "maxProperties"],
  ...["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"],
]);
/** The keywords of a relaxed schema, other than `type`, that can reject a string. */
const STRING_TESTS = ["enum", "const", "$ref", "anyOf", "allOf"];
/** A value of each type, to learn whether the value under a key is masked whole. */
const SAMPLES: readonly unknown[] = [{ a: 1 }, [1], 1, true, false, null, "a"];
const MASKED_KEY = /\[redacted/;

/** The same schema, but any string fits too. */
function orString(schema: unknown): unknown {
  if (!isObject(schema)) return schema;
  if (STRING_TESTS.some((keyword) => keyword in schema)) {
    const { title, description, ...rest } = schema;
    return compact({ title, description, anyOf: [rest, { type: "string" }] });
  }
  const types = toArray(schema.type);
  return types.length === 0 || types.includes("string") ? schema : { ...schema, type: [...types, "string"] };
}

const listedValues = (node: JsonObject): unknown[] => [...toArray(node.enum), ...("const" in node ? [node.const] : [])];

class Relaxer {
  readonly #redactor: Redactor;
  readonly #refs: RefResolver;
  /** The name in `$defs` of each schema that a `$ref` points to. The original place may be left out. */
  readonly #names = new Map<unknown, string>();
  /** A number may be a card, match a pattern, or repeat a value that is masked under another key. */
  readonly #masksNumbers: boolean;
  /** A key whose value is masked, if the redactions mask any value for its key. */
  readonly #maskedName: string;

  constructor(
    private readonly root: JsonObject,
    redactions: readonly Redaction[],
  ) {
    [this.#redactor, this.#refs] = [new Redactor(redactions), new RefResolver(root)];
    this.#maskedName = redactions.flatMap(({ fields = [] }) => fields)[0] ?? "password";
    this.#masksNumbers = redactions.some(
      ({ kinds = [], pattern, fields = [] }) =>
        pattern !== undefined || fields.length > 0 || kinds.some((kind) => kind !== "email"),
    );
  }

  /** The result has no `$id`, by which a client would find the validator of the original schema. */
  relaxed(): JsonObject {
    const schema = this.#relax(this.root) as JsonObject;
    const definitions: JsonObject = {};
    // Iterating a Map also visits the entries that are added during the loop.
    for (const [target, name] of this.#names) definitions[name] = this.#relax(target);
    return compact({ $schema: this.root.$schema, ...schema, $defs: this.#names.size > 0 ? definitions : undefined });
  }

  #relax(node: unknown): unknown {
    if (!isObject(node)) return node !== false;
    const target = this.#refs.find(node.$ref, node);
    // Older drafts ignore the keywords beside a `$ref`, so those cannot stay without it.
    if (node.$ref !== undefined && target === undefined) return node.type === "object" ? { type: "object" } : {};
    const values = listedValues(node);
    const keepsValues = !values.some((value) => typeof value === "object" && value !== null);
    const schema = compact({
      ...Object.fromEntries(Object.entries(node).filter(([keyword]) => KEPT_KEYWORDS.has(keyword))),
      ...(keepsValues && { enum: node.enum, const: node.const }),
      $ref: target === undefined ? undefined : `#/$defs/${this.#nameOf(target, node.$ref as string)}`,
      ...this.#branches(node),
      ...this.#properties(node),
      ...this.#items(node),
    });
    return this.#mayBeMasked(toArray(node.type), values) ? orString(schema) : schema;
  }

  #nameOf(target: unknown, ref: string): string {
    return getOrInsert(this.#names, target, () => {
      const name = ref.slice(ref.lastIndexOf("/") + 1).replace(/\W/g, "");
      return `${name}_${this.#names.size + 1}`;
    });
  }

  /** Whether a value of these types, or one of these values, may become another string under any key. */
  #mayBeMasked(types: readonly unknown[], values: readonly unknown[]): boolean {
    if (types.length === 1 && types[0] === "object") return false;
    const allowsNumber = types.includes("number") || types.includes("integer") || values.some(isNumber);
    return values.some(isString) || (allowsNumber && this.#masksNumbers);
  }

  #branches({ anyOf, oneOf, allOf }: JsonObject): JsonObject {
    const [first, second] = [anyOf, oneOf].filter(isArray).map((list) => list.map((each) => this.#relax(each)));
    const all = [...toArray(allOf).map((each) => this.#relax(each)), ...(second ? [{ anyOf: second }] : [])];
    return { anyOf: first, allOf: all.length > 0 ? all : undefined };
  }

  #properties({ properties, required, additionalProperties: others, patternProperties }: JsonObject): JsonObject {
    const declared = Object.entries(isObject(properties) ? properties : {});
    const relax = ([key, property]: [string, unknown]): [string, unknown] => {
      const schema = this.#relax(property);
      return [key, this.#masksValueOf(key) ? orString(schema) : schema];
    };
    const keepsOthers = others !== undefined && patternProperties === undefined;
    // A key that is masked leaves its own schema behind, and may become any key that holds a mask.
    const mayRename = others !== false || declared.some(([key]) => !this.#keepsKey(key));
    const kept = declared.filter(([key]) => !MASKED_KEY.test(key));
    return {
      properties: isObject(properties) ? Object.fromEntries(kept.map(relax)) : undefined,
      required: isStringArray(required) ? required.filter((key) => this.#keepsKey(key)) : undefined,
      patternProperties: keepsOthers && others !== true && mayRename ? { [MASKED_KEY.source]: true } : undefined,
      additionalProperties: keepsOthers ? orString(this.#relax(others)) : undefined,
    };
  }

  #items({ items, prefixItems, additionalItems }: JsonObject): JsonObject {
    const relax = (value: unknown): unknown =>
      isArray(value) ? value.map((each) => this.#relax(each)) : value === undefined ? value : this.#relax(value);
    return { prefixItems: relax(prefixItems), items: relax(items), additionalItems: relax(additionalItems) };
  }

  /** False if the key may be renamed, or another key may be renamed to this key. */
  #keepsKey(key: string): boolean {
    // The data may repeat the key as a value that is masked for its name, and then the key is masked as a copy.
    const redactor = this.#redactor.withCopiesFrom({ [this.#maskedName]: key }, []);
    return !MASKED_KEY.test(key) && Object.hasOwn(redactor.json({ [key]: null }), key);
  }

  #masksValueOf(key: string): boolean {
    const masked = this.#redactor.json(SAMPLES.map((sample) => ({ [key]: sample })));
    return masked.flatMap(Object.values).some((value, at) => isString(value) && value !== SAMPLES[at]);
  }
}

/** A schema that accepts each value of `schema`, after any subset of the redactions has been applied to the value. */
export function relaxSchema(schema: JsonObject, redactions: readonly Redaction[]): JsonObject {
  return new Relaxer(schema, redactions).relaxed();
}
