// Finds long runs of some characters. It skips ahead, so it reads only a small part of an ordinary text.
import { codeAt } from "../code-at";

/** A table that has 1 for each ASCII character that matches. Its last entry is for all other characters. */
export const asciiTable = (member: RegExp): Uint8Array =>
  Uint8Array.from({ length: 129 }, (_, code) => Number(member.test(String.fromCharCode(code))));

export const isMember = (table: Uint8Array, code: number): boolean => table[code < 128 ? code : 128] === 1;

export const isIn = (table: Uint8Array, text: string, index: number): boolean =>
  index >= 0 && index < text.length && isMember(table, codeAt(text, index));

/** The start of the first run at or after `from` that has at least `size` of the table's characters, or -1. */
export function runStart(table: Uint8Array, size: number, text: string, from: number): number {
  const { length } = text;
  let start = from;
  let checked = from;
  while (start + size <= length) {
    let at = start + size - 1;
    while (at >= checked && isMember(table, codeAt(text, at))) at--;
    if (at < checked) return start;
    checked = start + size;
    start = at + 1;
  }
  return -1;
}

export function runEnd(table: Uint8Array, text: string, from: number): number {
  const { length } = text;
  let end = from;
  while (end < length && isMember(table, codeAt(text, end))) end++;
  return end;
}
