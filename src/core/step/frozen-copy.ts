// Makes frozen deep copies of the caller's data, within limits of size and depth, so that a plan cannot be changed
// through the objects that it was made from.
import attempt from "lodash/attempt";
import { LimitExceededError } from "../../util/errors";
import { shareHiddenMarks } from "../../util/exact-numbers";
import { isObject, put, type JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { abbreviate, byteLength, describeValue } from "../../util/text";
import { asJsonSchema, isValidator, rejectNestedValidator, UnusableValidatorError } from "./validators";

/** Makes frozen deep copies, and throws `LimitExceededError` once their total size passes `maxBytes`. */
export class FrozenCopier {
  /** The approximate size of everything copied so far, in bytes of JSON. */
  size = 0;
  /** False once a value was copied that JSON would turn into null, such as NaN. */
  isJson = true;

  constructor(
    private readonly subject: string,
    private readonly maxBytes: number,
  ) {}

  addBytes(size: number): void {
    this.size += size;
    if (this.size > this.maxBytes) throw new LimitExceededError(this.subject, this.maxBytes, "bytes");
  }

  copy(value: unknown, depth = 0): unknown {
    this.addBytes(typeof value === "string" ? byteLength(value) + 2 : 2);
    if (typeof value === "symbol" || (typeof value === "number" && !Number.isFinite(value))) this.isJson = false;
    if (typeof value === "bigint") return Number(value);
    if (typeof value !== "object" || value === null) return typeof value === "function" ? undefined : value;
    if (depth >= LIMITS.depth) throw new LimitExceededError(this.subject, LIMITS.depth, "levels of nesting");
    if (Array.isArray(value)) return Object.freeze(Array.from(value, (item) => this.copy(item, depth + 1) ?? null));

    const result: JsonObject = {};
    for (const key of Object.keys(value)) {
      this.size += byteLength(key) + 3;
      const item = this.copy((value as JsonObject)[key], depth + 1);
      if (item !== undefined) put(result, key, item);
    }
    return Object.freeze(result);
  }
}

/**
 * Copies a tool's definition, which ends up in requests. It replaces lone surrogates, which providers reject, and
 * refuses a validator object nested inside a schema.
 */
class DefinitionCopier extends FrozenCopier {
  override copy(value: unknown, depth = 0): unknown {
    if (typeof value === "string") return super.copy(value.toWellFormed());
    return depth > 0 && isValidator(value) ? rejectNestedValidator(value) : super.copy(value, depth);
  }
}

/**
 * Converts validator objects, such as zod's, to JSON Schema. Requests contain no output schemas, so an output schema
 * that cannot be converted is dropped and the tool is kept.
 */
function withJsonSchemas(tool: JsonObject): JsonObject {
  const { inputSchema: input, outputSchema: output } = tool;
  if (!isValidator(input) && !isValidator(output)) return tool;
  const outputSchema = isValidator(output) ? attempt(asJsonSchema, output, "output") : output;
  return {
    ...tool,
    inputSchema: isValidator(input) ? asJsonSchema(input, "input") : input,
    outputSchema: outputSchema instanceof UnusableValidatorError ? undefined : outputSchema,
  };
}

/** A frozen copy of a tool's definition, as its source gave it. */
export interface ToolRecord {
  readonly name: string;
  readonly definition: JsonObject;
  /** A sentence that says why the tool cannot be used. Absent for a usable tool. */
  readonly problem?: string;
}

/**
 * The record of an unusable tool. `inputSchema: false` keeps it unusable if the catalog is saved as JSON and reread.
 */
export function unusableRecord(name: string, problem: string): ToolRecord {
  return { name, definition: Object.freeze({ name, inputSchema: false }), problem };
}

/**
 * Copies one tool. An invalid tool gets a `problem` and does not fail the step.
 *
 * @param total The copier of the enclosing step or catalog. The tool's size counts towards its limit.
 */
export function recordTool(tool: unknown, index: number, total: FrozenCopier): ToolRecord {
  if (!isObject(tool))
    return unusableRecord(`(tool ${index + 1})`, `It is ${describeValue(tool)}, where an object belongs.`);
  const { name, description } = tool;
  if (typeof name !== "string") return unusableRecord(`(tool ${index + 1})`, "It has no name.");
  if (name.length > LIMITS.nameLength) {
    return unusableRecord(abbreviate(name, 64), `Its name is over the limit of ${LIMITS.nameLength} characters.`);
  }
  if (typeof (description ?? "") !== "string")
    return unusableRecord(name, `Its description is ${describeValue(description)}.`);

  const copier = new DefinitionCopier("Its definition", LIMITS.toolBytes);
  try {
    return { name, definition: shareHiddenMarks(tool, copier.copy(withJsonSchemas(tool)) as JsonObject) };
  } catch (error) {
    if (error instanceof LimitExceededError || error instanceof UnusableValidatorError)
      return unusableRecord(name, error.message);
    throw error;
  } finally {
    total.isJson &&= copier.isJson;
    total.addBytes(Math.min(copier.size, LIMITS.toolBytes));
  }
}
