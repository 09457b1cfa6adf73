// Parses and copies a call's arguments. No message here quotes a value, which may be a secret.
import { formatPath, isArray, isObject, type JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { abbreviate, byteLength, printable, quote } from "../../util/text";
import { say, type Wording } from "../policy/wording";
import type { ParameterRenames } from "../tools/schema/rename-parameters";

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
    return given.trim() === "" ? {} : JSON.parse(given);
  } catch {
    return undefined;
  }
}

/** A number past 2^53 that has more significant digits than this is taken for an id, and not for a round quantity. */
const MAX_ROUND_DIGITS = 10;
/** From here on JavaScript writes a number with an exponent. Every 64-bit integer is smaller. */
const MIN_EXPONENT_FORM = 1e21;

const isRound = (literal: string): boolean =>
  /[1-9](\d*[1-9])?/.exec(literal.replace(/\.|e.*/gi, ""))![0].length <= MAX_ROUND_DIGITS;

const isLarge = (value: number): boolean => Math.abs(value) > Number.MAX_SAFE_INTEGER;

/** The numbers past 2^53 in valid JSON text that parsing may round, as parsed. */
export function inexactNumbersIn(json: string): Set<number> {
  const literals = json.replace(/\\./g, "").match(/"[^"]*"|-?\d[\d.e+-]*/gi) ?? [];
  return new Set(literals.filter((literal) => isLarge(Number(literal)) && !isRound(literal)).map(Number));
}

/**
 * Returns a test for whether a number past 2^53 is certainly the number that was sent. JSON text shows the digits that
 * were written. A parsed value does not: 1e18 may have been the id 1000000000000000001.
 */
function exactnessTest(given: unknown): (value: number) => boolean {
  if (typeof given !== "string") return (value) => Math.abs(value) >= MIN_EXPONENT_FORM && isRound(String(value));
  let inexact: Set<number> | undefined;
  return (value) => !(inexact ??= inexactNumbersIn(given)).has(value);
}

/** True if a value that was parsed from JSON holds a number that parsing may have rounded. */
export function hasInexactNumber(value: unknown): boolean {
  if (typeof value === "number") return isLarge(value) && !(Number.isFinite(value) && exactnessTest(value)(value));
  return typeof value === "object" && value !== null && Object.values(value).some(hasInexactNumber);
}

/**
 * Copies the arguments as plain JSON, so that the caller cannot change them between the verdict and the tool's run.
 *
 * @param given An object, or JSON text.
 * @returns The copy, and its approximate size.
 * @throws InvalidArgumentsError
 */
export function readArguments(given: unknown, wording: Wording): { value: JsonObject; bytes: number } {
  const path: (string | number)[] = [];
  let bytes = 0;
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
  const rejectValue = (sentence: string): never =>
    reject(sentence, { path: printable(abbreviate(formatPath(path), 200)) || "It" });
  let isExact: ((value: number) => boolean) | undefined;
  const copyNumber = (value: number): number => {
    if (isLarge(value) && !(isExact ??= exactnessTest(given))(value)) rejectValue(wording.inexactNumber);
    // JSON writes -0 as 0, so every tool gets 0.
    return value === 0 ? 0 : value;
  };
  const copy = (value: unknown): unknown => {
    countBytes(value);
    if (value === null || typeof value === "string" || typeof value === "boolean") return value;
    if (Number.isFinite(value)) return copyNumber(value as number);
    if (isArray(value)) return Array.from(value, (item, index) => copyAt(index, item));
    if (Object.prototype.toString.call(value) !== "[object Object]") rejectValue(wording.notJson);
    const result: JsonObject = {};
    for (const key of Object.keys(value as JsonObject)) {
      const item = (value as JsonObject)[key];
      if (item !== undefined) result[key] = copyAt(key, item);
    }
    return result;
  };
  const value = parseIfText(given, wording);
  if (!isObject(value)) reject(wording.notAnObject);
  return { value: copy(value) as JsonObject, bytes };
}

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
