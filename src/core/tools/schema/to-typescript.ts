// Renders a JSON Schema as a TypeScript type, for the tool declarations that Code Mode shows the model.
import { isArray, isObject, toArray, type JsonObject } from "../../../util/json";
import { sortedKeys } from "../../../util/sorted-keys";
import { byteLength, printable } from "../../../util/text";
import { resolveRef } from "./refs";

const MAX_REFS = 32;
const MAX_REF_DEPTH = 2;
const PRIMITIVES: Record<string, string> = {
  string: "string",
  number: "number",
  integer: "number",
  boolean: "boolean",
  null: "null",
};

/** Keywords that a TypeScript type cannot express. A faithful type lists them in comments. */
const CONSTRAINTS = [
  ...["pattern", "format", "minLength", "maxLength", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"],
  ...["multipleOf", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties", "default"],
];
const INEXPRESSIBLE = new Set([
  ...CONSTRAINTS.filter((keyword) => keyword !== "default"),
  ...["not", "if", "contains", "patternProperties", "propertyNames", "dependentRequired"],
]);

/** The types that declarations of MCP tools refer to. */
export const MCP_RESULT_TYPES = `type ContentBlock =
  | { type: "text"; text: string }
  | { type: "image" | "audio"; data: string; mimeType: string }
  | { type: "resource_link"; uri: string; name: string; mimeType?: string }
  | { type: "resource"; resource: { uri: string; mimeType?: string; text?: string; blob?: string } };
type CallToolResult<T = { [key: string]: unknown }> = {
  content: ContentBlock[];
  structuredContent?: T;
  isError?: boolean;
};`;

export interface TypeOptions {
  /** A type that is longer than this becomes `unknown`. */
  readonly maxBytes: number;
  /** If false, every `$ref` becomes `unknown`. */
  readonly expandRefs: boolean;
  /** If true, constraints become comments, and properties declared next to a union are kept. */
  readonly faithful: boolean;
}

export interface RenderedType {
  readonly text: string;
  /** The keywords that the type does not express, or "size" if the whole type was too long. */
  readonly losses: readonly string[];
}

const literal = (value: unknown): string => printable(JSON.stringify(value));
const union = (types: readonly string[]): string => types.join(" | ") || "never";
const intersection = (types: readonly string[]): string =>
  types.map((type) => (types.length > 1 && type.includes(" | ") ? `(${type})` : type)).join(" & ");

/** A description as `//` lines. It splits at every kind of line break, and escapes `@ts-`, which is a directive. */
function commentLines(text: string): string[] {
  if (!/[\r\n\u2028\u2029\u0085@]|^\s*$/.test(text)) return [`// ${text.trim()}`];
  return text
    .split(/[\r\n\u2028\u2029\u0085]/)
    .map((line) => line.trim())
    .filter((line) => line !== "")
    .map((line) => `// ${line.replace(/^(?=[/*\s]*@ts-)/, "\\")}`);
}

class TypeRenderer {
  readonly losses = new Set<string>();
  readonly #openRefs: string[] = [];
  #refs = 0;

  constructor(
    private readonly root: unknown,
    private readonly options: TypeOptions,
  ) {}

  render(schema: unknown): string {
    if (!isObject(schema)) return schema === false ? "never" : "unknown";
    for (const keyword in schema) if (INEXPRESSIBLE.has(keyword)) this.losses.add(keyword);
    if (typeof schema.$ref === "string") return this.#ref(schema.$ref);
    if ("const" in schema) return literal(schema.const);
    if (isArray(schema.enum)) return union(schema.enum.map(literal));

    const composed = this.#composition(schema);
    if (composed === undefined) return this.#typed(schema);
    const hasOwnMembers = isObject(schema.properties) && Object.keys(schema.properties).length > 0;
    return this.options.faithful && hasOwnMembers ? intersection([this.#object(schema), composed]) : composed;
  }

  #ref(ref: string): string {
    const target = this.options.expandRefs ? resolveRef(this.root, ref) : undefined;
    const depth = this.#openRefs.filter((open) => open === ref).length;
    if (target === undefined || depth >= MAX_REF_DEPTH || this.#refs >= MAX_REFS) {
      this.losses.add("$ref");
      return "unknown";
    }
    this.#refs++;
    this.#openRefs.push(ref);
    const text = this.render(target);
    this.#openRefs.pop();
    return text;
  }

  #composition({ anyOf, oneOf, allOf }: JsonObject): string | undefined {
    const choices = [anyOf, oneOf].find((list) => isArray(list) && list.length > 0);
    if (isArray(choices)) return union(this.#each(choices));
    return isArray(allOf) && allOf.length > 0 ? intersection(this.#each(allOf)) : undefined;
  }

  #each(schemas: readonly unknown[]): string[] {
    return schemas.map((schema) => this.render(schema));
  }

  #typed(schema: JsonObject): string {
    const types = [...new Set(toArray(schema.type))].filter((type) => typeof type === "string");
    if (types.length > 0) return union(types.map((type) => this.#named(type, schema)));
    if ("properties" in schema || "additionalProperties" in schema || "required" in schema) return this.#object(schema);
    return "items" in schema || "prefixItems" in schema ? this.#array(schema) : "unknown";
  }

  #named(type: string, schema: JsonObject): string {
    if (type === "object") return this.#object(schema);
    if (type === "array") return this.#array(schema);
    return Object.hasOwn(PRIMITIVES, type) ? PRIMITIVES[type]! : "unknown";
  }

  #array({ items, prefixItems }: JsonObject): string {
    const tuple = isArray(prefixItems) && prefixItems.length > 0 ? prefixItems : undefined;
    if (tuple && (items === undefined || this.options.faithful)) return `[${this.#each(tuple).join(", ")}]`;
    return items === undefined ? "unknown[]" : `Array<${this.render(items)}>`;
  }

  #comments(schema: unknown): string[] {
    if (!isObject(schema)) return [];
    const lines = typeof schema.description === "string" ? commentLines(schema.description) : [];
    const constraints = this.options.faithful ? CONSTRAINTS.filter((keyword) => keyword in schema) : [];
    if (constraints.length === 0) return lines;
    return [...lines, `// ${constraints.map((keyword) => `${keyword}: ${literal(schema[keyword])}`).join(", ")}`];
  }

  #object(schema: JsonObject): string {
    const properties = isObject(schema.properties) ? schema.properties : {};
    const required = new Set(isArray(schema.required) ? schema.required : []);
    const lines: string[] = [];
    const keys = sortedKeys(properties);
    for (const key of keys) {
      const name = /^[A-Za-z_$][\w$]*$/.test(key) ? key : literal(key);
      for (const comment of this.#comments(properties[key])) lines.push(comment);
      lines.push(`${name}${required.has(key) ? "" : "?"}: ${this.render(properties[key])};`);
    }
    const hasComments = lines.length > keys.length;

    const others = schema.additionalProperties ?? keys.length === 0;
    if (others !== false) {
      // TypeScript wants an index signature to cover the named members too.
      const widen = this.options.faithful && keys.length > 0 && isObject(others) && Object.keys(others).length > 0;
      if (widen) this.losses.add("additionalProperties");
      lines.push(`[key: string]: ${widen ? "unknown" : this.render(others)};`);
    }
    if (lines.length === 0) return "{}";
    return hasComments ? `{\n  ${lines.join("\n  ")}\n}` : `{ ${lines.join(" ")} }`;
  }
}

export function renderType(schema: unknown, options: TypeOptions): RenderedType {
  const renderer = new TypeRenderer(schema, options);
  const text = renderer.render(schema);
  if (byteLength(text) > options.maxBytes) return { text: "unknown", losses: ["size"] };
  return { text, losses: [...renderer.losses].sort() };
}

export function renderDeclaration(identifier: string, argument: string, result: string): string {
  // Unquoted, `new` would declare a constructor.
  const name = identifier === "new" ? '"new"' : identifier;
  return `declare const tools: { ${name}(${argument}): Promise<${result}>; };`;
}

export const fencedTypeScript = (code: string): string => `\`\`\`ts\n${code}\n\`\`\``;
