import { printable } from "../../util/text";
import type { ReferenceTable } from "./reference";

/** Escapes the characters that Markdown would read as markup, including a table's `|`. */
export function markdownText(text: string): string {
  return printable(text).replace(/[\\`*[\]<>|&~@#]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, "\\$&");
}

export function markdownTable({ header, rows }: Omit<ReferenceTable, "title">): string {
  const line = (cells: readonly string[]): string => `| ${cells.join(" | ")} |`;
  return [line(header), line(header.map(() => "---")), ...rows.map((row) => line(row.map(markdownText)))].join("\n");
}
