// Schemas that are objects of a validation library, such as zod's. See https://standardschema.dev.
import { messageOf } from "../../util/errors";
import type { JsonObject } from "../../util/json";
import { abbreviate, quote } from "../../util/text";

/** Why a validator cannot stand in a tool's definition, as a sentence. */
export class UnusableValidator extends Error {}

type Side = "input" | "output";

export interface Validator {
  readonly "~standard"?: {
    readonly vendor?: string;
    readonly jsonSchema?: Partial<Record<Side, (options: { target: string }) => unknown>>;
    validate?(value: unknown): Validated | Promise<Validated>;
  };
}

export interface Validated {
  readonly value?: unknown;
  readonly issues?: readonly { readonly message: string; readonly path?: readonly unknown[] }[];
}

const isPlain = (value: object): boolean => Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value) === null;

export function isValidator(value: unknown): value is Validator {
  if ((typeof value !== "object" && typeof value !== "function") || value === null) return false;
  const { "~standard": standard, safeParse, validate } = value as Record<string, JsonObject | undefined>;
  if (typeof safeParse === "function" || typeof validate === "function") return true;
  if (typeof (standard?.validate ?? (standard?.jsonSchema as JsonObject | undefined)?.input) !== "function")
    return false;
  // zod also marks the JSON Schema that it writes, with a hidden key.
  return !isPlain(value) || Object.keys(value).includes("~standard");
}

const libraryOf = (validator: Validator): string =>
  quote(validator["~standard"]?.vendor ?? (validator.constructor as { name?: string } | undefined)?.name);

/** @throws UnusableValidator */
export function refuseInside(validator: Validator): never {
  throw new UnusableValidator(
    `It has a validator of ${libraryOf(validator)} inside a schema. Give the whole schema as one validator, or as JSON Schema.`,
  );
}

/** @throws UnusableValidator */
export function asJsonSchema(validator: Validator, side: Side): unknown {
  const converter = validator["~standard"]?.jsonSchema;
  const subject = `Its ${side} schema is a validator of ${libraryOf(validator)}`;
  if (typeof converter?.[side] !== "function")
    throw new UnusableValidator(`${subject} that lacks Standard JSON Schema. Give JSON Schema in its place.`);
  try {
    return converter[side]({ target: "draft-2020-12" });
  } catch (error) {
    throw new UnusableValidator(`${subject} that JSON Schema cannot express: ${abbreviate(messageOf(error), 200)}`);
  }
}
