// Converts a tool's definition, as it was offered, into the definition that the model sees. Rules choose how, through
// the `shape` and `patch` events.
import difference from "lodash/difference";
import { getOrInsert, SmallCache } from "../../util/caches";
import { deepFreeze, isObject, NONE, toArray, type JsonObject } from "../../util/json";
import { SharedText } from "../../util/shared-text";
import { cutToBytes, describeValue, jsonBytes } from "../../util/text";
import type { CanonicalNames } from "./names/canonical-names";
import { asWritten, withoutMalformedKeywords } from "./schema/as-written";
import { compactSchema } from "./schema/compact";
import { propertiesOf, withoutParameters, withParameters } from "./schema/parameters";
import { reduceSchema } from "./schema/reduce";
import { UnusableSchemaError } from "./schema/refs";
import type { ParameterRenames } from "./schema/rename-parameters";
import { repairSchema, type RepairedSchema, type ProviderSchemaSupport } from "./schema/repair";
import { fencedTypeScript, renderDeclaration, renderType } from "./schema/to-typescript";

/** A tool's definition as it was offered, before any conversion. */
export interface OfferedDefinition {
  readonly description: string;
  readonly namespaceDescription: SharedText;
  readonly inputSchema: unknown;
  readonly outputSchema: unknown;
  /** Set for a custom tool, which takes raw text instead of JSON. */
  readonly grammar: string | undefined;
  /** True if the tool returns an MCP `CallToolResult`. */
  readonly wrapsResult: boolean;
}

/** How to convert an offered definition. These are the parameters of the `shape` event, which documents each one. */
export interface ShapeOptions extends ProviderSchemaSupport {
  readonly schema?: "verbatim" | "reduced" | "repaired" | "asWritten";
  readonly rootProperties?: boolean;
  readonly dropKeywords?: readonly string[];
  readonly inlineRefs?: boolean;
  readonly fileParameters?: readonly string[];
  readonly schemaBytes?: number;
  readonly toolBytes?: number;
  readonly note?: string;
  readonly descriptionBytes?: number;
  readonly namespaceDescription?: string;
  readonly namespaceDescriptionBytes?: number;
  readonly typeBytes?: number;
  readonly argumentTypeBytes?: readonly number[];
  readonly expandRefs?: boolean;
  readonly faithfulTypes?: boolean;
}

/** The changes that `patch` and `bind` rules make to a definition. */
export interface DefinitionEdits {
  readonly description?: string;
  readonly parameters?: JsonObject;
  readonly omitParameters?: readonly string[];
  readonly grammar?: string;
}

/** A tool's TypeScript declaration for Code Mode. */
export interface CodeModeDeclaration {
  readonly text: string;
  /** `text` as a fenced Markdown code block. */
  readonly block: string;
  /** The keywords of the input schema that the declaration cannot express. */
  readonly losses: readonly string[];
}

const ANY_ARGUMENTS = deepFreeze({ type: "object", properties: {}, additionalProperties: true });

function withNote(description: string, note: string | undefined): string {
  if (!note) return description;
  const text = description.trim();
  return text === "" ? note : `${text}${/[.!?]$/.test(text) ? "" : "."} ${note}`;
}

/** Replaces the schemas of the named parameters, so that the model passes paths of local files. */
function withFilePaths(schema: JsonObject, names: readonly string[]): JsonObject {
  const toPath = (property: unknown): JsonObject => {
    const { type, items, description } = isObject(property) ? property : ({} as JsonObject);
    const text = `${typeof description === "string" ? description : ""} Give the absolute path of a local file.`.trim();
    const isList = toArray(type).includes("array") || items !== undefined;
    return isList
      ? { type: "array", description: text, items: { type: "string" } }
      : { type: "string", description: text };
  };
  const properties = Object.entries(propertiesOf(schema)).map(([name, property]) => [
    name,
    names.includes(name) ? toPath(property) : property,
  ]);
  return { ...schema, properties: Object.fromEntries(properties) };
}

function ownSchema(input: unknown, { fileParameters }: ShapeOptions, patched: readonly string[]): JsonObject {
  if (!isObject(input)) throw new UnusableSchemaError(`it is ${describeValue(input)}, where an object belongs`);
  return fileParameters?.length ? withFilePaths(input, difference(fileParameters, patched)) : input;
}

function convertSchema(schema: JsonObject, shape: ShapeOptions): RepairedSchema {
  if (shape.rootProperties && (schema.properties ?? null) === null) schema = { ...schema, properties: {} };
  if (shape.schema === "repaired" || shape.schema === "asWritten") {
    const repaired = repairSchema(schema, shape.inlineRefs ?? false, shape);
    return shape.schema === "repaired" || shape.inlineRefs ? repaired : asWritten(schema, repaired);
  }
  if (shape.schema !== "reduced") return { schema, repairs: [] };
  schema = reduceSchema(schema, shape.dropKeywords ?? []);
  return { schema: shape.schemaBytes === undefined ? schema : compactSchema(schema, shape.schemaBytes), repairs: [] };
}

function convertOutputSchema(schema: unknown, shape: ShapeOptions): JsonObject | undefined {
  if (!isObject(schema)) return undefined;
  return shape.schema === "asWritten" ? deepFreeze(withoutMalformedKeywords(schema)) : schema;
}

function editedSchema(schema: unknown, { parameters = {}, omitParameters = [] }: DefinitionEdits): unknown {
  if (!isObject(schema) || Object.keys(parameters).length + omitParameters.length === 0) return schema;
  return withoutParameters(withParameters(schema, parameters), omitParameters);
}

/** A tool as the model sees it. Plans share one instance, which computes its size and declaration once. */
export class ToolSpec {
  readonly description: string;
  readonly namespaceDescription: SharedText;
  readonly parameters: JsonObject;
  /** The schema that calls are validated against: the input schema before it was reduced or repaired. */
  readonly ownSchema: JsonObject;
  readonly outputSchema: JsonObject | undefined;
  readonly grammar: string | undefined;
  readonly repairs: readonly string[];
  readonly renames: ParameterRenames | undefined;
  #bytes: number | undefined;
  #parameterBytes: number | undefined;
  #declaration: CodeModeDeclaration | undefined;
  #edited: SmallCache<ToolSpec> | undefined;

  /** @throws UnusableSchemaError */
  constructor(
    private readonly offered: OfferedDefinition,
    private readonly names: CanonicalNames,
    private readonly shape: ShapeOptions,
    /** The parameters whose schemas come from rules. */
    readonly patched: readonly string[] = NONE,
  ) {
    this.ownSchema = ownSchema(offered.inputSchema ?? {}, shape, patched);
    const { schema, repairs, renames } = convertSchema(this.ownSchema, shape);
    const { descriptionBytes = Infinity, namespaceDescriptionBytes = Infinity, toolBytes } = shape;
    const usesFallback =
      offered.namespaceDescription.isBlank && (shape.namespaceDescription ?? "") !== offered.namespaceDescription.text;
    const ofNamespace = usesFallback ? new SharedText(shape.namespaceDescription ?? "") : offered.namespaceDescription;
    this.namespaceDescription = ofNamespace.cut(namespaceDescriptionBytes);
    this.description = cutToBytes(withNote(offered.description, shape.note), descriptionBytes);
    const isTooBig = toolBytes !== undefined && jsonBytes(this.#asFunction(schema)) > toolBytes;
    this.parameters = isTooBig ? ANY_ARGUMENTS : deepFreeze(schema);
    this.grammar = offered.grammar;
    this.outputSchema = convertOutputSchema(offered.outputSchema, shape);
    this.repairs = repairs;
    this.renames = renames;
  }

  #asFunction(parameters: JsonObject): JsonObject {
    return { name: this.names.name, description: this.description, strict: false, parameters };
  }

  /** The size in bytes of a Responses namespace that contains only this tool. */
  get bytes(): number {
    if (this.#bytes !== undefined) return this.#bytes;
    const tools = [{ type: "function", ...this.#asFunction(this.parameters) }];
    const rest = jsonBytes({ type: "namespace", name: this.names.namespace, description: "", tools }) - '""'.length;
    return (this.#bytes = rest + this.namespaceDescription.jsonBytes);
  }

  /** The size in bytes of `parameters` as JSON. */
  get parameterBytes(): number {
    return (this.#parameterBytes ??= jsonBytes(this.parameters));
  }

  get declaration(): CodeModeDeclaration {
    return (this.#declaration ??= this.#declare());
  }

  #declare(): CodeModeDeclaration {
    const {
      typeBytes = Infinity,
      argumentTypeBytes = [],
      expandRefs = true,
      faithfulTypes: faithful = false,
    } = this.shape;
    const options = { maxBytes: typeBytes, expandRefs, faithful };
    // TypeScript can express unions that a repair had to merge, so a faithful type starts from the offered schema.
    const schema = faithful && this.repairs.length > 0 ? this.offered.inputSchema : this.parameters;
    const input = renderType(schema, { ...options, maxBytes: Math.max(typeBytes, ...argumentTypeBytes) });
    let result = renderType(this.offered.outputSchema, options).text;
    if (this.offered.wrapsResult) result = result === "unknown" ? "CallToolResult" : `CallToolResult<${result}>`;
    const argument = this.grammar === undefined ? `args: ${input.text}` : "input: string";
    const text = renderDeclaration(this.names.identifier, argument, result);
    return { text, block: fencedTypeScript(text), losses: input.losses };
  }

  /** The same tool with a rule's edits, under the same limits. A new description also replaces the appended note. */
  edited(edits: DefinitionEdits): ToolSpec {
    return getOrInsert((this.#edited ??= new SmallCache()), JSON.stringify(edits), () => this.#edit(edits));
  }

  #edit(edits: DefinitionEdits): ToolSpec {
    const { description = this.offered.description, grammar = this.grammar } = edits;
    const offered = {
      ...this.offered,
      description,
      grammar,
      inputSchema: editedSchema(this.offered.inputSchema ?? {}, edits),
    };
    return new ToolSpec(
      offered,
      this.names,
      edits.description === undefined ? this.shape : { ...this.shape, note: undefined },
      Object.keys(edits.parameters ?? {}),
    );
  }
}
