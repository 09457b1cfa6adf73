// Takes the content of the step file and the callers file out of their errors. The position still finds the problem.
import type { Diagnostic } from "../../util/diagnostics";
import { InvalidPolicyError, UnreadableError } from "../../util/errors";
import { didYouMean } from "../../util/suggest";

const QUOTATION = /"(?:[^"\\]|\\.)*(?:"|$)/;
/** A key of the callers file in the wrong file, which is a common mistake, and no secret. */
const MISPLACED_KEY = 'Unknown key "callers"';

/** The message of a problem without the key or value that it quotes from the file. */
function maskedMessage({ code, message, suggestion }: Diagnostic): string {
  if (code === "syntax" || code === "unreadable" || code === "missing_key") return message;
  if (code === "unknown_key")
    return suggestion !== undefined || message.startsWith(MISPLACED_KEY) ? message : message.replace(QUOTATION, '"…"');
  const [before, ...after] = message.split(/\bthe (string|number) /);
  if (after.length === 0) return message.replace(new RegExp(QUOTATION, "g"), '"…"');
  return `${before}this ${after[0]}.${didYouMean(suggestion)}`;
}

function maskDiagnostic(diagnostic: Diagnostic): Diagnostic {
  const { severity, code, file, line, column } = diagnostic;
  return { severity, code, file, line, column, message: maskedMessage(diagnostic) };
}

/** An error goes to the log, and its file may hold secrets, such as a token in the place of its hash. */
export function withoutContent(error: unknown): unknown {
  if (error instanceof UnreadableError) return new UnreadableError(maskDiagnostic(error.diagnostic));
  return error instanceof InvalidPolicyError ? new InvalidPolicyError(error.diagnostics.map(maskDiagnostic)) : error;
}
