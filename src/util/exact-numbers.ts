// Carries the numbers that a double would change, such as a 64-bit id, through code that parses and serialises JSON.
//
// `protectNumbers` replaces each such literal in JSON text with a mark: a string that holds the literal behind a random
// prefix. `restoreNumbers` writes the literal again. The prefix never leaves the process, so no peer can forge a mark.
import { randomBytes } from "node:crypto";
import { isArray, put, type JsonObject } from "./json";

const PREFIX = `number-${randomBytes(12).toString("hex")}(`;
const SUFFIX = ")";

/** A literal that may need a mark has 16 characters or an exponent. Most texts have none, and are not scanned. */
const LONG_LITERAL = /(?:^|[\s:,[])-?(?:[\d.]{16}|[\d.]+e)/i;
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
  for (let token = tokens.exec(json); token; token = tokens.exec(json)) {
    if (token[0] === '"') {
      tokens.lastIndex = endOfString(json, token.index);
    } else if (needsMark(token[0]) && !isBeforeColon(json, tokens.lastIndex)) {
      result += `${json.slice(copied, token.index)}"${PREFIX}${token[0]}${SUFFIX}"`;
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
  if (!json.includes(PREFIX)) return json;
  const [first, ...marked] = json.split(PREFIX);
  let result = "";
  let before = first!;
  for (const part of marked) {
    const end = part.indexOf(SUFFIX);
    const quote = closingQuoteOf(before);
    const quoteLength = part.startsWith(quote, end + 1) ? quote.length : 0;
    result += before.slice(0, before.length - quoteLength) + part.slice(0, Math.max(end, 0));
    before = part.slice(end + 1 + quoteLength);
  }
  return result + before;
}

/** The number that a mark stands for, as it was written. Undefined for any other value. */
export function literalOf(value: unknown): string | undefined {
  if (typeof value !== "string" || !value.startsWith(PREFIX)) return undefined;
  return value.slice(PREFIX.length, -SUFFIX.length);
}

/** Converts each mark in a JSON value. A part without marks is returned as it is, and is not copied. */
export function mapMarks<T>(value: T, convert: (literal: string) => unknown): T {
  if (typeof value !== "object" || value === null) {
    const literal = literalOf(value);
    return literal === undefined ? value : (convert(literal) as T);
  }
  let copy: JsonObject | undefined;
  for (const key of Object.keys(value)) {
    const item = (value as JsonObject)[key];
    const converted = mapMarks(item, convert);
    if (!Object.is(converted, item))
      put((copy ??= (isArray(value) ? [...value] : { ...value }) as JsonObject), key, converted);
  }
  return (copy ?? value) as T;
}

/** Replaces each mark with the nearest double, which is what `JSON.parse` gives without `protectNumbers`. */
export const roundNumbers = <T>(value: T): T => mapMarks(value, Number);
