// Carries the numbers that a double would change, such as a 64-bit id, through code that parses and serialises JSON.
//
// `protectNumbers` replaces each such literal in JSON text with a mark: a string that holds the literal behind a random
// prefix. `restoreNumbers` writes the literal again. The prefix never leaves the process, so no peer can forge a mark.
//
// Rules, scripts and a host's own code must not see marks. `hideMarks` gives them a copy with a plain value in each
// mark's place, and `withMarks` brings the marks back before that copy goes on to a wire or to a model.
import { randomBytes } from "node:crypto";
import { isArray, type JsonObject, type JsonPath } from "./json";

const PREFIX = `number-${randomBytes(8).toString("hex")}(`;
/** What follows the prefix in a mark. */
const MARK_TAIL = /^([-+.\de]+)\)/i;

/** Until there is a mark, no value needs to be searched for marks. */
let hasMadeMarks = false;

function markOf(literal: string): string {
  hasMadeMarks = true;
  return `${PREFIX}${literal})`;
}

/** A literal that may need a mark has 16 characters or an exponent. Most texts have none, and are not scanned. */
const LONG_LITERAL = /(?:^|[\s:,[])-?(?:[\d.]{16}|[\d.]+e)/i;
const LONG_LITERAL_LENGTH = 16;
/**
 * A mark is many times as long as a short literal, such as 1e18, so a text gets only this many marks for such literals.
 * A double keeps their value anyway, unless they are beyond its range.
 */
const MAX_SHORT_MARKS = 10_000;
const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?$/i;

/** The digits of a literal, without its sign, its point, its exponent and the zeros at either end. */
export function significantDigits(literal: string): string {
  const digits = literal.split(/e/i)[0]!.replace(/[-.]/g, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return digits.slice(0, end).replace(/^0+/, "");
}

/** True beyond ±(2^53 − 1), where several integers share one double. */
export const isLargeNumber = (value: number): boolean => Math.abs(value) > Number.MAX_SAFE_INTEGER;

/** True if a parsed value is or holds a large number. */
export const holdsLargeNumber = (value: unknown): boolean =>
  typeof value === "object"
    ? Object.values(value ?? {}).some(holdsLargeNumber)
    : typeof value === "number" && isLargeNumber(value);

/** A large number always gets a mark, even if a double holds it: the mark tells that nothing has rounded the number. */
function needsMark(literal: string): boolean {
  const value = Number(literal);
  const written = String(value);
  if (!isLargeNumber(value) && written === literal) return false;
  if (!JSON_NUMBER.test(literal)) return false;
  return isLargeNumber(value) || significantDigits(written) !== significantDigits(literal);
}

/** The index after the string that opens at `start`. */
function endOfString(json: string, start: number): number {
  for (let quote = json.indexOf('"', start + 1); quote >= 0; quote = json.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (json[quote - backslashes - 1] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return json.length;
}

/** A number in the place of a key is not JSON, and quotes around the number would make it so. */
function isBeforeColon(json: string, at: number): boolean {
  const colon = /\s*:/y;
  colon.lastIndex = at;
  return colon.test(json);
}

/** Replaces each number that a double would change with a mark. Text that is not JSON stays invalid. */
export function protectNumbers(json: string): string {
  if (!LONG_LITERAL.test(json)) return json;
  const tokens = /"|[-\d][-+.\de]*/gi;
  let result = "";
  let copied = 0;
  let shortMarks = 0;
  for (let token = tokens.exec(json); token; token = tokens.exec(json)) {
    if (token[0] === '"') {
      tokens.lastIndex = endOfString(json, token.index);
    } else if (needsMark(token[0]) && !isBeforeColon(json, tokens.lastIndex)) {
      if (token[0].length < LONG_LITERAL_LENGTH && ++shortMarks > MAX_SHORT_MARKS) continue;
      result += `${json.slice(copied, token.index)}"${markOf(token[0])}"`;
      copied = tokens.lastIndex;
    }
  }
  return result + json.slice(copied);
}

/** The quote that ends the text, with the backslashes that escape the quote. Empty if the text ends otherwise. */
function closingQuoteOf(text: string): string {
  if (!text.endsWith('"')) return "";
  let start = text.length - 1;
  while (text[start - 1] === "\\") start--;
  return text.slice(start);
}

/**
 * Replaces each mark in serialised JSON with its number. That includes a mark in JSON text inside a string, and a mark
 * that became part of a message.
 */
export function restoreNumbers(json: string): string {
  if (!hasMadeMarks || !json.includes(PREFIX)) return json;
  const [first, ...marked] = json.split(PREFIX);
  let result = "";
  let before = first!;
  for (const part of marked) {
    // A message may have cut the mark short.
    const [tail = "", literal = ""] = MARK_TAIL.exec(part) ?? [];
    const quote = closingQuoteOf(before);
    const quoteLength = tail && part.startsWith(quote, tail.length) ? quote.length : 0;
    result += before.slice(0, before.length - quoteLength) + literal;
    before = part.slice(tail.length + quoteLength);
  }
  return result + before;
}

/** Like `JSON.parse`, with a mark for each number that a double would change. */
export const parseWithMarks = (json: string): unknown => JSON.parse(protectNumbers(json));

/** Like `JSON.stringify`, with each mark's number in the mark's place. */
export const stringifyWithMarks = (value: unknown): string => restoreNumbers(JSON.stringify(value));

/** True for a string that is not a mark. */
export const isUnmarkedText = (value: unknown): value is string =>
  typeof value === "string" && literalOf(value) === undefined;

/** The number that a mark stands for, as it was written. Undefined for any other value. */
export function literalOf(value: unknown): string | undefined {
  if (typeof value !== "string" || !value.startsWith(PREFIX)) return undefined;
  return MARK_TAIL.exec(value.slice(PREFIX.length))?.[1];
}

const isContainer = (value: unknown): value is object => typeof value === "object" && value !== null;

/** Gives the new value of a member that is no object or list. */
type LeafConverter = (leaf: unknown, path: JsonPath, parent: object | undefined) => unknown;

/**
 * A part in which nothing changes is not copied. A value with a cycle, or of a depth that no limit allows, stays.
 *
 * @param onCopy Is told of each object or list that is copied.
 */
function mapLeaves<T>(root: T, convert: LeafConverter, onCopy?: (copy: object, original: object) => void): T {
  const path: (string | number)[] = [];
  const visit = (value: unknown, parent?: object): unknown => {
    if (!isContainer(value)) return convert(value, path, parent);
    if (ArrayBuffer.isView(value)) return value;
    let copy: object | undefined;
    for (const key of isArray(value) ? value.keys() : Object.keys(value)) {
      const item = (value as JsonObject)[key];
      path.push(key);
      const converted = visit(item, value);
      path.pop();
      if (Object.is(converted, item)) continue;
      copy ??= isArray(value) ? [...value] : { ...value };
      // The copy has each key as its own, so even `__proto__` is an ordinary name.
      (copy as JsonObject)[key] = converted;
    }
    if (copy) onCopy?.(copy, value);
    return copy ?? value;
  };
  try {
    return visit(root) as T;
  } catch (error) {
    if (error instanceof RangeError) return root;
    throw error;
  }
}

const ofMarks =
  (convert: (literal: string, path: JsonPath) => unknown): LeafConverter =>
  (leaf, path) => {
    const literal = literalOf(leaf);
    return literal === undefined ? leaf : (convert(literal, path) ?? leaf);
  };

/**
 * Replaces the marks in a parsed value for good.
 *
 * @param convert Gives the value that takes a mark's place, or undefined to keep the mark.
 */
export const replaceMarks = <T>(value: T, convert: (literal: string, path: JsonPath) => unknown): T =>
  hasMadeMarks ? mapLeaves(value, ofMarks(convert)) : value;

/** Gives the plain value that takes a mark's place. */
type StandIn = (literal: string) => unknown;

/** For each object or list that `hideMarks` has made: its original, which has the marks. */
const hiddenMarks = new WeakMap<object, { readonly original: object; readonly standIn: StandIn }>();

/** Replaces the marks in a parsed value, in such a way that `withMarks` can bring them back. */
export function hideMarks<T>(value: T, standIn: StandIn): T {
  if (!hasMadeMarks) return value;
  return mapLeaves(value, ofMarks(standIn), (copy, original) => hiddenMarks.set(copy, { original, standIn }));
}

/** Hides each mark behind the nearest double, which is what `JSON.parse` gives without `protectNumbers`. */
export const roundNumbers = <T>(value: T): T => hideMarks(value, Number);

/** Undoes `hideMarks` for each number that is unchanged, and whose object or list has not been copied since. */
export function withMarks<T>(value: T): T {
  if (!hasMadeMarks) return value;
  return mapLeaves(value, (leaf, path, parent) => {
    const hidden = parent && hiddenMarks.get(parent);
    // In a list that has lost or gained an item, another id with the same double may have taken this place.
    if (!hidden || (isArray(parent) && parent.length !== (hidden.original as unknown[]).length)) return leaf;
    const mark = (hidden.original as JsonObject)[path.at(-1)!];
    const literal = literalOf(mark);
    return literal !== undefined && Object.is(hidden.standIn(literal), leaf) ? mark : leaf;
  });
}

/**
 * Lets `withMarks` work on a copy of a value, or on a version with some changes, wherever that has the same number at
 * the same path. Returns the copy.
 */
export function shareHiddenMarks<T>(original: unknown, copy: T): T {
  if (!hasMadeMarks || original === copy || !isContainer(original) || !isContainer(copy)) return copy;
  const hidden = hiddenMarks.get(original);
  if (hidden) hiddenMarks.set(copy, hidden);
  for (const [key, item] of Object.entries(copy))
    if (isContainer(item)) shareHiddenMarks(Object.getOwnPropertyDescriptor(original, key)?.value, item);
  return copy;
}

/** Like `withMarks`, and a BigInt becomes a mark too. */
export const withMarkedBigInts = <T>(value: T): T =>
  mapLeaves(withMarks(value), (leaf) => (typeof leaf === "bigint" ? markOf(String(leaf)) : leaf));

/** Like `JSON.stringify`, with the digits of each mark, hidden or not. */
export const stringifyExactly = (value: object): string => stringifyWithMarks(withMarks(value));
