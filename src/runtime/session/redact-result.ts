// Applies a redactor to every copy of the data in a tool's result.
import type { Redactor } from "../../core/redaction/redactor";
import type { ToolResult } from "../../providers/types";

/** Returns the same object if nothing in it is masked. The content blocks keep their number and order. */
export function redactResult(result: ToolResult, redactor: Redactor): ToolResult {
  return redactor.json(result);
}
