import { statSync } from "node:fs";
import attempt from "lodash/attempt";
import isError from "lodash/isError";
import { messageOf } from "../../../util/errors";
import { watchChanges } from "./watch";

/** Given on a reload. An invalid part may be passed to `report`, and keep its version from `last`. */
export interface Salvage<T> {
  readonly last: T;
  report(error: unknown): void;
}

export interface WatchedSource<T> {
  /** The files and folders to watch. */
  paths(): string[];
  read(salvage?: Salvage<T>): T;
}

function stampOf(path: string): string {
  const stats = attempt(() => statSync(path));
  return isError(stats) ? stats.message : `${path} ${stats.ino} ${stats.size} ${stats.ctimeMs}`;
}

/**
 * The last valid content of some files, reloaded on change. The files may be large, so only their metadata is polled.
 */
export class Watched<T> {
  current: T;
  lastError: string | null = null;
  readonly #listeners: ((error: string | null) => void)[] = [];
  #seen: string;

  constructor(private readonly files: WatchedSource<T>) {
    this.#seen = this.#stamp();
    this.current = files.read();
    watchChanges(
      () => (this.#stamp() === this.#seen ? "" : this.#stamp()),
      () => this.reload(),
    );
  }

  reload(): void {
    this.#seen = this.#stamp();
    const errors: string[] = [];
    const report = (error: unknown): void => void errors.push(messageOf(error));
    try {
      this.current = this.files.read({ last: this.current, report });
    } catch (error) {
      report(error);
    }
    this.lastError = errors.length > 0 ? errors.join("\n") : null;
    for (const listener of this.#listeners) listener(this.lastError);
  }

  onReload(listener: (error: string | null) => void): void {
    this.#listeners.push(listener);
  }

  #stamp(): string {
    return `(${this.files.paths().map(stampOf).join()})`;
  }
}
