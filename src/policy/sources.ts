import { statSync } from "node:fs";
import type { Diagnostic, Problem } from "../common/diagnostics";
import { Document } from "../common/document";
import { LimitExceededError, messageOf } from "../common/errors";
import { readText } from "../common/files";
import { isObject } from "../common/json";
import { LIMITS } from "../common/limits";
import { FORMAT_VERSION } from "./file-schemas";

/** A pipe, such as the shell's `<(git show …)`, can be read only once, so it is not watched. */
function contentOf(path: string): string {
  try {
    return statSync(path).isFIFO() ? "" : readText(path, LIMITS.policyFileBytes);
  } catch (error) {
    return `\0${messageOf(error)}`;
  }
}

/** @throws UnreadableError, LimitExceededError */
export function policyDocument(name: string, text: string): Document {
  const document = new Document(name, text);
  if (document.depth > LIMITS.depth) throw new LimitExceededError(name, LIMITS.depth, "levels of nesting");
  return document;
}

/**
 * Reads policy files and remembers what each held, or that it was missing. Changes are found by reading them again
 * through the same paths, which sees a replaced file or a swapped symlink just as it sees an edit.
 */
export class Sources {
  readonly #seen = new Map<string, { readonly before: string; readonly look: (path: string) => string }>();

  /** @throws UnreadableError, LimitExceededError */
  read(path: string, name: string, watch = true): Document {
    if (watch) this.watch(path);
    return policyDocument(name, readText(path, LIMITS.policyFileBytes, name));
  }

  /** @param look Gives what counts as its content. */
  watch(path: string, look = contentOf): void {
    if (!this.#seen.has(path)) this.#seen.set(path, { before: look(path), look });
  }

  /** What the changed files hold now. It is empty if none has changed. */
  changes(): string {
    return [...this.#seen]
      .map(([path, { before, look }]) => {
        const now = look(path);
        return now === before ? "" : `${path}\0${now}\0`;
      })
      .join("");
  }
}

/** A newer format may mean anything, so it is the only problem reported. */
export function formatProblem(value: unknown, newest = FORMAT_VERSION): Problem | undefined {
  const version = isObject(value) ? value.formatVersion : undefined;
  if (typeof version !== "number" || version <= newest) return undefined;
  const message = `This is format version ${version}, and this release of specplan reads up to version ${newest}. Upgrade specplan.`;
  return { code: "newer_format", path: ["formatVersion"], message };
}

export function diagnoseAll(document: Document, problems: readonly Problem[]): Diagnostic[] {
  return [...document.duplicateKeys, ...problems.map((problem) => document.diagnose(problem))];
}
