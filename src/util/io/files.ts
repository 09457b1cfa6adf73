// Reads text and JSON files, with size limits and readable errors.
import { readFileSync, statSync } from "node:fs";
import { getSystemErrorMap } from "node:util";
import { JsonDocument } from "../document";
import { LimitExceededError, messageOf, UnreadableError } from "../errors";
import { LIMITS } from "../limits";

export function unreadable(file: string, message: string): UnreadableError {
  return new UnreadableError({ severity: "error", code: "unreadable", file, line: 1, column: 1, message });
}

/** The operating system's description of an error, such as "permission denied", without the system call and path. */
export function causeOf(error: unknown): string {
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
}

/** Decodes UTF-8, and removes any byte-order mark. */
export function decode(bytes: Uint8Array, name: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw unreadable(name, "The text is not UTF-8 (it may be UTF-16 or Windows-1252). Save it as UTF-8.");
  }
}

/** @param name The name to use for the file in messages. */
export function readText(path: string, maxBytes: number, name = path): string {
  let bytes: Uint8Array | undefined;
  try {
    if (statSync(path).size <= maxBytes) bytes = readFileSync(path);
  } catch (error) {
    throw unreadable(name, `Cannot read the file: ${causeOf(error)}.`);
  }
  if (!bytes) throw new LimitExceededError(name, maxBytes, "bytes");
  return decode(bytes, name);
}

/** Reads a step, catalog or other JSON data file. */
export function readDocument(path: string): JsonDocument {
  return new JsonDocument(path, readText(path, LIMITS.inputBytes));
}
