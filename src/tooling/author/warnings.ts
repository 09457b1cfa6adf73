// Makes the warnings of `check`, and compares their positions.
import type { SourceLocation } from "../../core/policy/model";
import type { Diagnostic, LineAndColumn, Problem } from "../../util/diagnostics";

export type Position = Pick<SourceLocation, "document" | "path" | "atKey">;

/** The default code is `matches_nothing`. The problem's path starts at the position. */
export function warning(
  { document, path, atKey }: Position,
  problem: Partial<Problem> & { message: string },
): Diagnostic {
  const at = [...path, ...(problem.path ?? [])];
  return document.diagnose({ code: "matches_nothing", atKey, ...problem, path: at }, "warning");
}

export const positionOf = ({ file, line, column }: LineAndColumn): string => `${file}:${line}:${column}`;
