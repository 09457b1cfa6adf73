// What the commands print, and their exit codes.
import { formatDiagnostic, summarise, type Diagnostic } from "../util/diagnostics";
import { InvalidPolicyError, messageOf, SpecplanError, StoreError, UnreadableError } from "../util/errors";
import { isObject } from "../util/json";
import { printable, printableLines } from "../util/text";

export const EXIT = { ok: 0, finding: 1, usage: 2 } as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** Problems at known positions in files, with the exit code to end on. */
export class DiagnosticsError extends Error {
  constructor(
    readonly diagnostics: readonly Diagnostic[],
    readonly exitCode: ExitCode,
  ) {
    super(diagnostics.map(summarise).join("\n"));
  }
}

/** An error for a wrong command line. It leads to exit code 2. */
export function usageError(message: string): SpecplanError {
  return new SpecplanError("invalid_call", message);
}

/** Prints a result on stdout. Control characters are escaped, since the text may come from an untrusted server. */
export function print(text: string): void {
  process.stdout.write(`${printableLines(text)}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

/** Prints an error, a warning or progress on stderr, escaped as by `print`. */
export function note(text: string): void {
  process.stderr.write(`${printableLines(text)}\n`);
}

/** Lays out rows as a text table. `rightAligned` holds column indexes. */
export function columns(rows: readonly (readonly string[])[], rightAligned: readonly number[] = []): string {
  const cells = rows.map((row) => row.map(printable));
  const widths = (cells[0] ?? []).map((_, index) =>
    Math.min(
      60,
      cells.reduce((widest, row) => Math.max(widest, row[index]!.length), 0),
    ),
  );
  const pad = (cell: string, index: number): string =>
    rightAligned.includes(index) ? cell.padStart(widths[index]!) : cell.padEnd(widths[index]!);
  return cells.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}

export function exitCodeFor(diagnostics: readonly Diagnostic[]): ExitCode {
  return diagnostics.some(({ code }) => code === "unreadable") ? EXIT.usage : EXIT.finding;
}

/** Prints an error without a stack trace, and returns the exit code. */
export function reportError(error: unknown): ExitCode {
  if (error instanceof UnreadableError) return reportError(new DiagnosticsError([error.diagnostic], EXIT.usage));
  if (error instanceof InvalidPolicyError)
    return reportError(new DiagnosticsError(error.diagnostics, exitCodeFor(error.diagnostics)));
  if (error instanceof DiagnosticsError) {
    note(error.diagnostics.map(formatDiagnostic).join("\n"));
    return error.exitCode;
  }
  if (error instanceof SpecplanError) {
    note(`error: ${error.message}${error.code === "invalid_call" ? "" : ` [${error.code}]`}`);
    return error.code === "invalid_call" || error instanceof StoreError ? EXIT.usage : EXIT.finding;
  }
  note(`error: ${printable(messageOf(error))}`);
  return isObject(error) && "syscall" in error ? EXIT.usage : EXIT.finding;
}
