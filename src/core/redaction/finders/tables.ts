// Finds the cells under a named heading, in CSV, in tab-separated text, and in tables that are drawn with `|`.
import { isMask, type Edit, type Span } from "../masks";

/** Gives the mask for a cell's value, or undefined if the value stays. */
export type CellMask = (value: string) => string | undefined;
/** Undefined if the cells under a heading stay. */
export type MaskUnder = (heading: string) => CellMask | undefined;

/** A cell in quotes may hold the delimiter and line breaks. In a drawn table, a backslash escapes the delimiter. */
const cellBefore = (delimiter: string): RegExp =>
  new RegExp(String.raw`(?: ?"[^"]*(?:""[^"]*){0,999}")?[^${delimiter}\n]*`, "y");
const CELLS = new Map([
  ["|", /[^|\n]*(?:(?<=\\)\|[^|\n]*){0,999}/y],
  ["│", /[^│\n]*/y],
  ...["\t", ",", ";"].map((delimiter) => [delimiter, cellBefore(delimiter)] as const),
]);
const RULER = /[ |+:=─-╿-]*[=─-][ |+:]{0,4}[┐┤┘]?\r?(?:\n|$)/y;
/** A few words. Numbers, assignments and calls are data or code. */
const HEADING = /^(?!.*\w\()(?:[\p{L}_#(][\p{L}\d_.#%$()/?'-]{0,63}(?: |$)){0,6}$/u;
/** Source code indents its lists, and has brackets or an operator. A sentence has a full stop. */
const CODE_OR_PROSE = /^(?: |\t+\w+,)| = |[{}]|\);|, (?:and|or) |[a-z][.!?:]\r?\n/;
const MAX_HEADER_LENGTH = 8_000;

interface Row {
  /** Without the spaces and quotes around each value. */
  readonly cells: readonly Span[];
  /** The start of the next line. */
  readonly next: number;
}

function rowAt(text: string, from: number, delimiter: string): Row {
  const cell = CELLS.get(delimiter)!;
  const cells: Span[] = [];
  for (let at = from; ; at++) {
    cell.lastIndex = at;
    const written = cell.exec(text)![0];
    const value = written.trim();
    const quote = Number(value.length > 1 && value[0] === '"' && value.endsWith('"'));
    const start = at + written.length - written.trimStart().length;
    cells.push({ start: start + quote, end: start + value.length - quote });
    at += written.length;
    if (text[at] !== delimiter) return { cells, next: at + 1 };
  }
}

function afterRuler(text: string, at: number): number {
  RULER.lastIndex = at;
  return RULER.test(text) ? RULER.lastIndex : at;
}

const lineStart = (text: string, at: number): number => (at > 0 ? text.lastIndexOf("\n", at - 1) + 1 : 0);
const headingIn = (text: string, { start, end }: Span): string => text.slice(start, end).replace(/[*`\\\ufeff]/g, "");

function maskCell(text: string, cell: Span | undefined, maskOf: CellMask | undefined, edits: Edit[]): void {
  const value = cell && maskOf ? text.slice(cell.start, cell.end) : "";
  const mask = value !== "" && !isMask(value) && maskOf!(value);
  if (mask) edits.push({ ...cell!, mask });
}

/** True if the line before has as many cells, so that the row is not the first of its table. */
function followsRow(text: string, start: number, row: Row, delimiter: string): boolean {
  const before = text.slice(lineStart(text, start - 1), start);
  return !/[:.]\s*$/.test(before.slice(-4)) && rowAt(before, 0, delimiter).cells.length === row.cells.length;
}

/** Masks the columns under a header. Returns the end of the table, or -1 if no row follows. */
function maskColumns(text: string, header: Row, delimiter: string, maskUnder: MaskUnder, edits: Edit[]): number {
  const headings = header.cells.map((cell) => headingIn(text, cell));
  const masks = headings.map(maskUnder);
  if (!masks.some(Boolean)) return -1;
  // A header may have a few odd headings, such as `2024` or `count(*)`.
  const oddCount = headings.filter((heading) => !HEADING.test(heading)).length;
  if (oddCount * 3 > headings.length && afterRuler(text, header.next) === header.next) return -1;
  let end = -1;
  for (let at = afterRuler(text, header.next); at < text.length; at = afterRuler(text, end)) {
    const { cells, next } = rowAt(text, at, delimiter);
    if (end < 0 ? cells.length !== masks.length : cells.length < 2) break;
    cells.forEach((cell, index) => maskCell(text, cell, masks[index], edits));
    end = next;
  }
  return end;
}

/**
 * Reads the line that holds `at` as the header of a table, or else as a row with a name and its value.
 *
 * @returns The end of what has been read. The search stays linear if the next call starts there.
 */
export function findInTable(text: string, at: number, maskUnder: MaskUnder, edits: Edit[]): number {
  const start = lineStart(text, at);
  const end = text.indexOf("\n", at) + 1 || text.length;
  const line = end - start > MAX_HEADER_LENGTH ? "" : text.slice(start, end);
  const delimiter = [...CELLS.keys()].find((each) => line.includes(each));
  if (!delimiter || (",;\t".includes(delimiter) && CODE_OR_PROSE.test(line))) return end;
  const { cells } = rowAt(line, 0, delimiter);
  const row = { cells: cells.map((cell) => ({ start: start + cell.start, end: start + cell.end })), next: end };
  const filled = row.cells.filter((cell) => cell.end > cell.start);
  if (filled.length < 2 && delimiter !== "|") return end;
  const isUnderlined = afterRuler(text, end) > end;
  const isFirst = !followsRow(text, start, row, delimiter);
  const tableEnd = isFirst || isUnderlined ? maskColumns(text, row, delimiter, maskUnder, edits) : -1;
  const isPair = filled.length === 2 && (delimiter === "|" || (!isFirst && !line.includes(", ")));
  if (tableEnd < 0 && isPair) maskCell(text, filled[1], maskUnder(headingIn(text, filled[0]!)), edits);
  return Math.max(end, tableEnd);
}
