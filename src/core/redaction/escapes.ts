// Reads JSON's escapes, and maps edits of the unescaped text back to the text as it was written.
import type { Edit } from "./masks";

const ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g;
const LETTERS: Readonly<Record<string, string>> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };

function characterOf(escape: string): string {
  return escape.length > 2 ? String.fromCharCode(parseInt(escape.slice(2), 16)) : (LETTERS[escape[1]!] ?? escape[1]!);
}

/** A backslash that starts no escape stays. */
export const unescaped = (written: string): string => written.replace(ESCAPE, characterOf);

/** Reads a string with its quotes. */
export function stringOf(literal: string): string {
  try {
    return JSON.parse(literal) as string;
  } catch {
    return unescaped(literal.slice(1, -1));
  }
}

/**
 * Adds the edits of `unescaped(written)` to `into`, as edits of the text that has `written` at `offset`.
 *
 * @param edits In order, and not overlapping.
 */
export function addEscaped(written: string, offset: number, edits: readonly Edit[], into: Edit[]): void {
  ESCAPE.lastIndex = 0;
  let hasEscape = written.includes("\\") && ESCAPE.test(written);
  let shift = 0;
  const positionOf = (index: number): number => {
    for (; hasEscape; hasEscape = ESCAPE.test(written)) {
      const end = ESCAPE.lastIndex;
      const length = written[end - 2] === "\\" ? 2 : 6;
      if (end - length >= index + shift) break;
      shift += length - 1;
    }
    return offset + index + shift;
  };
  for (const { start, end, mask } of edits)
    into.push({
      start: positionOf(start),
      end: positionOf(end),
      mask: mask.includes('"') ? JSON.stringify(mask).slice(1, -1) : mask,
    });
}
