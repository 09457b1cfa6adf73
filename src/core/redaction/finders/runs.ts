// Finds long runs of some characters. It skips ahead, so it reads only a small part of an ordinary text.

/** A table that has 1 for each ASCII character that matches. */
export const asciiTable = (member: RegExp): Uint8Array =>
  Uint8Array.from({ length: 128 }, (_, code) => Number(member.test(String.fromCharCode(code))));

export function isIn(table: Uint8Array, text: string, index: number): boolean {
  if (index < 0 || index >= text.length) return false;
  const code = text.charCodeAt(index);
  return code < 128 && table[code] === 1;
}

/** The start of the first run at or after `from` that has at least `length` of the table's characters, or -1. */
export function runStart(table: Uint8Array, length: number, text: string, from: number): number {
  let start = from;
  let checked = from;
  while (start + length <= text.length) {
    let at = start + length - 1;
    while (at >= checked && isIn(table, text, at)) at--;
    if (at < checked) return start;
    checked = start + length;
    start = at + 1;
  }
  return -1;
}

export function runEnd(table: Uint8Array, text: string, from: number): number {
  let end = from;
  while (isIn(table, text, end)) end++;
  return end;
}
