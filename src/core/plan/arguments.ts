// Parses and copies a call's arguments. No message here quotes a value, which may be a secret.
import { literalOf, parseWithMarks, replaceMarks } from "../../util/exact-numbers";
import { formatPath, isArray, isObject, type JsonObject, type JsonPath } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { abbreviate, byteLength, printable, quote } from "../../util/text";
import { say, type Wording } from "../policy/wording";
import type { ParameterRenames } from "../tools/schema/rename-parameters";
import { isLongNumber, mayBeRounded } from "./long-numbers";

/** The arguments are invalid. The message tells the model what to fix. */
export class InvalidArgumentsError extends Error {}

function reject(sentence: string, values: Parameters<typeof say>[1] = {}): never {
  throw new InvalidArgumentsError(say(sentence, values));
}

/** Parses JSON text, and passes any other value through. Returns undefined for text that is not JSON. */
function parseIfText(given: unknown, wording: Wording): unknown {
  if (typeof given !== "string") return given ?? {};
  if (given.length > LIMITS.argumentBytes) reject(wording.tooLarge, { limit: LIMITS.argumentBytes });
  try {
    // For a tool with no parameters, some models write nothing at all.
    return given.trim() === "" ? {} : parseWithMarks(given);
  } catch {
    return undefined;
  }
}

/** Rejects the value at a path of the arguments. */
export function rejectValue(sentence: string, path: JsonPath): never {
  return reject(sentence, { path: printable(abbreviate(formatPath(path), 200)) || "It" });
}

/**
 * Copies the arguments as plain JSON, so that the caller cannot change them between the verdict and the tool's run.
 *
 * @param given An object, or JSON text.
 * @returns The copy, with a mark for each number that a double would change, and its approximate size.
 * @throws InvalidArgumentsError
 */
export function readArguments(
  given: unknown,
  wording: Wording,
): { value: JsonObject; bytes: number; hasMarks: boolean } {
  const path: (string | number)[] = [];
  let bytes = 0;
  let hasMarks = false;
  const countBytes = (part: unknown): void => {
    bytes += typeof part === "string" ? byteLength(part) + 2 : 2;
    if (bytes > LIMITS.argumentBytes) reject(wording.tooLarge, { limit: LIMITS.argumentBytes });
  };
  const copyAt = (key: string | number, item: unknown): unknown => {
    if (key === "__proto__") reject(wording.unsafeKey, { key: quote(key) });
    if (path.push(key) > LIMITS.depth) reject(wording.tooDeep, { limit: LIMITS.depth });
    if (typeof key === "string") countBytes(key);
    const copied = copy(item);
    path.pop();
    return copied;
  };
  const copyNumber = (value: number): number => {
    if (mayBeRounded(value)) rejectValue(wording.inexactNumber, path);
    // JSON writes -0 as 0, so every tool gets 0.
    return value === 0 ? 0 : value;
  };
  const copy = (value: unknown): unknown => {
    const literal = literalOf(value);
    countBytes(literal ?? value);
    hasMarks ||= literal !== undefined;
    if (literal !== undefined && !Number.isFinite(Number(literal))) rejectValue(wording.notJson, path);
    if (value === null || typeof value === "string" || typeof value === "boolean") return value;
    if (Number.isFinite(value)) return copyNumber(value as number);
    if (isArray(value)) return Array.from(value, (item, index) => copyAt(index, item));
    if (Object.prototype.toString.call(value) !== "[object Object]") rejectValue(wording.notJson, path);
    const result: JsonObject = {};
    for (const key of Object.keys(value as JsonObject)) {
      const item = (value as JsonObject)[key];
      if (item !== undefined) result[key] = copyAt(key, item);
    }
    return result;
  };
  const value = parseIfText(given, wording);
  if (!isObject(value)) reject(wording.notAnObject);
  return { value: copy(value) as JsonObject, bytes, hasMarks };
}

/**
 * The arguments for a tool that takes JavaScript numbers.
 *
 * @throws InvalidArgumentsError if they hold a long number.
 */
export const withDoubles = (args: JsonObject, wording: Wording): JsonObject =>
  replaceMarks(args, (literal, path) =>
    isLongNumber(literal) ? rejectValue(wording.inexactNumber, path) : Number(literal) || 0,
  );

/**
 * Undoes the renaming of parameters that the provider required: `page_size` becomes `page[size]` again. A caller may
 * use either name, but not both.
 *
 * @throws InvalidArgumentsError
 */
export function withOriginalNames(given: JsonObject, renames: ParameterRenames, wording: Wording): JsonObject {
  const entries = Object.entries(given).map(([key, value]) => {
    const name = renames.get(key) ?? key;
    if (name !== key && Object.hasOwn(given, name)) reject(wording.twoNames, { key: quote(name), name: quote(key) });
    return [name, value];
  });
  return Object.fromEntries(entries) as JsonObject;
}
