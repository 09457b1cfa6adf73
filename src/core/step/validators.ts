// Recognises schema objects of validation libraries such as zod, and converts them to JSON Schema through the Standard
// JSON Schema interface. See https://standardschema.dev.
import { messageOf } from "../../util/errors";
import type { JsonObject } from "../../util/json";
import { abbreviate, quote } from "../../util/text";

/** A validator cannot be used in a tool's definition. The message says why. */
export class UnusableValidatorError extends Error {}

type SchemaDirection = "input" | "output";

/** The part of the Standard Schema interface that specplan uses. */
export interface StandardValidator {
  readonly "~standard"?: {
    readonly vendor?: string;
    readonly jsonSchema?: Partial<Record<SchemaDirection, (options: { target: string }) => unknown>>;
    validate?(value: unknown): StandardValidationResult | Promise<StandardValidationResult>;
  };
}

export interface StandardValidationResult {
  readonly value?: unknown;
  readonly issues?: readonly { readonly message: string; readonly path?: readonly unknown[] }[];
}

const isPlainObject = (value: object): boolean => Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value) === null;

export function isValidator(value: unknown): value is StandardValidator {
  if ((typeof value !== "object" && typeof value !== "function") || value === null) return false;
  const { "~standard": standard, safeParse, validate } = value as Record<string, JsonObject | undefined>;
  if (typeof safeParse === "function" || typeof validate === "function") return true;
  if (typeof (standard?.validate ?? (standard?.jsonSchema as JsonObject | undefined)?.input) !== "function")
    return false;
  // zod also adds a non-enumerable "~standard" key to the plain JSON Schema that it generates, which is not a
  // validator.
  return !isPlainObject(value) || Object.keys(value).includes("~standard");
}

const libraryOf = (validator: StandardValidator): string =>
  quote(validator["~standard"]?.vendor ?? (validator.constructor as { name?: string } | undefined)?.name);

/** @throws UnusableValidatorError */
export function rejectNestedValidator(validator: StandardValidator): never {
  throw new UnusableValidatorError(
    `It has a validator of ${libraryOf(validator)} inside a schema. Give the whole schema as one validator, or as JSON Schema.`,
  );
}

/** @throws UnusableValidatorError */
export function asJsonSchema(validator: StandardValidator, direction: SchemaDirection): unknown {
  const converter = validator["~standard"]?.jsonSchema;
  const subject = `Its ${direction} schema is a validator of ${libraryOf(validator)}`;
  if (typeof converter?.[direction] !== "function")
    throw new UnusableValidatorError(`${subject} that lacks Standard JSON Schema. Give JSON Schema in its place.`);
  try {
    return converter[direction]({ target: "draft-2020-12" });
  } catch (error) {
    throw new UnusableValidatorError(
      `${subject} that JSON Schema cannot express: ${abbreviate(messageOf(error), 200)}`,
    );
  }
}
