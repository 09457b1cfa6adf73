import { statSync } from "node:fs";
import { policyDocument } from "../../../core/policy/documents";
import type { JsonDocument } from "../../../util/document";
import { messageOf } from "../../../util/errors";
import { readText } from "../../../util/io/files";
import { LIMITS } from "../../../util/limits";

/** A pipe, such as the shell's `<(git show …)`, can be read only once, so it is not watched. */
function contentOf(path: string): string {
  try {
    return statSync(path).isFIFO() ? "" : readText(path, LIMITS.policyFileBytes);
  } catch (error) {
    return `\0${messageOf(error)}`;
  }
}

/**
 * Reads policy files and remembers what each held, or that it was missing. Changes are found by reading them again
 * through the same paths, which sees a replaced file or a swapped symlink just as it sees an edit.
 */
export class PolicyFiles {
  readonly #seen = new Map<string, { readonly before: string; readonly look: (path: string) => string }>();

  /** @throws UnreadableError, LimitExceededError */
  read(path: string, name: string, watch = true): JsonDocument {
    if (watch) this.watch(path);
    return policyDocument(name, readText(path, LIMITS.policyFileBytes, name));
  }

  /** @param look Returns the text to compare for this path. The default is the file's content. */
  watch(path: string, look = contentOf): void {
    if (!this.#seen.has(path)) this.#seen.set(path, { before: look(path), look });
  }

  /** The paths and contents of the files that have changed, or an empty string if none has. */
  changes(): string {
    return [...this.#seen]
      .map(([path, { before, look }]) => {
        const now = look(path);
        return now === before ? "" : `${path}\0${now}\0`;
      })
      .join("");
  }
}
