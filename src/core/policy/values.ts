// Checks a value against a declared type and enum.
import type { Problem } from "../../util/diagnostics";
import { isObject, isStringArray, NONE, toArray, type JsonPath } from "../../util/json";
import { notInEnum, wrongType } from "../../util/validate";
import type { Value, ValueType } from "./terms";

export interface TypeDeclaration {
  readonly type: ValueType;
  readonly enum?: readonly Value[];
  /** The default may lie outside the enum, to mean "not set". */
  readonly default?: Value;
}

export const EMPTY: Readonly<Record<ValueType, Value>> = {
  string: "",
  number: 0,
  boolean: false,
  "string[]": NONE,
  object: Object.freeze({}),
};

export function hasType(value: unknown, type: ValueType): value is Value {
  if (type === "string[]") return isStringArray(value);
  if (type === "number") return Number.isFinite(value);
  return type === "object" ? isObject(value) : typeof value === type;
}

/** A problem for the value, or its first item, that the enum does not allow. */
export function enumProblem(value: unknown, typed: TypeDeclaration, path: JsonPath): Problem | undefined {
  const { enum: allowed } = typed;
  if (!allowed) return undefined;
  const items = toArray(value);
  const index = items.findIndex((item) => item !== typed.default && !allowed.includes(item as Value));
  return index < 0 ? undefined : notInEnum(Array.isArray(value) ? [...path, index] : path, allowed, items[index]);
}

export function valueProblem(value: unknown, typed: TypeDeclaration, path: JsonPath = []): Problem | undefined {
  return hasType(value, typed.type) ? enumProblem(value, typed, path) : wrongType(path, [typed.type], value);
}
