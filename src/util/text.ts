// Measures, cuts, sorts and escapes text.
import { isArray } from "./json";

export function byteLength(text: string): number {
  return Buffer.byteLength(text);
}

/** UTF-8 bytes of a value as compact JSON. */
export function jsonBytes(value: unknown): number {
  return byteLength(JSON.stringify(value));
}

/** Estimates tokens from bytes. Tool definitions average 4.3 to 4.8 bytes per token in the o200k vocabulary. */
export function tokensIn(bytes: number): number {
  return Math.ceil(bytes / 4.5);
}

/** The longest prefix of `text` that fits in `limit` UTF-8 bytes and splits no character. */
export function cutToBytes(text: string, limit: number): string {
  if (text.length * 3 <= limit || byteLength(text) <= limit) return text;
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(Math.max(0, limit))).read);
}

/** Orders by UTF-8 bytes. `<` orders by UTF-16 units, which puts emoji before U+E000 to U+FFFF. */
export function compareUtf8(a: string, b: string): number {
  if (a === b) return 0;
  const shared = Math.min(a.length, b.length);
  for (let index = 0; index < shared; index++) {
    if (a.charCodeAt(index) !== b.charCodeAt(index)) return a.codePointAt(index)! - b.codePointAt(index)!;
  }
  return a.length - b.length;
}

/** Control characters, line separators, and the marks that reorder text on screen. */
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Escapes control characters, so that the text is safe to print on one line of a terminal or log. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Like `printable`, but also escapes invisible characters, which a model reads and a human reviewer would miss. */
export function visible(text: string): string {
  return printable(text).replace(
    /[\p{DI}\p{Cf}\p{Co}\p{Cs}]/gu,
    (character) => `\\u{${character.codePointAt(0)!.toString(16)}}`,
  );
}

/** Like `printable`, but keeps line breaks. JSON stays valid and keeps its value. */
export function printableLines(text: string): string {
  return text.split("\n").map(printable).join("\n");
}

/** The longest prefix of `text` that has at most `length` UTF-16 units and splits no character. */
export function cutToLength(text: string, length: number): string {
  return text.slice(0, (text.codePointAt(length - 1) ?? 0) > 0xffff ? length - 1 : length);
}

export function abbreviate(text: string, length: number): string {
  return text.length > length ? `${cutToLength(text, Math.max(0, length - 1))}…` : text;
}

/** A value as JSON, shortened and escaped for use in a message. */
export function quote(value: unknown): string {
  return printable(abbreviate(JSON.stringify(value) ?? "nothing", 160));
}

/** Describes a value for a message such as "Expected a number, not …": `the string "false"`, `a list`. */
export function describeValue(value: unknown): string {
  if (value === null || value === undefined) return "null";
  if (isArray(value)) return "a list";
  if (typeof value === "string" || typeof value === "boolean") return `the ${typeof value} ${quote(value)}`;
  if (typeof value === "number") return `the number ${value}`;
  return typeof value === "object" ? "an object" : `a ${typeof value}`;
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Quotes the text, where needed, so that a POSIX shell reads it as one word. */
export const shellWord = (text: string): string =>
  /^[\w./:@=+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/**
 * Case folding. It goes through upper case, so that `ſ` equals `s` and the Kelvin sign equals `k`, as on some servers.
 */
export const foldCase = (name: string): string => name.toUpperCase().toLowerCase();
