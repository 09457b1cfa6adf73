import { statSync } from "node:fs";
import { messageOf } from "../common/errors";
import { watchChanges } from "../policy/watch";

export interface Files<T> {
  /** The files and folders whose change calls for a new reading. */
  paths(): string[];
  read(): T;
}

/** What some files hold, or last held when they were good. They may be large, so only their metadata is polled. */
export class Watched<T> {
  current: T;
  lastError: string | null = null;
  readonly #listeners: ((error: string | null) => void)[] = [];

  constructor(private readonly files: Files<T>) {
    let seen = this.#stamp();
    this.current = files.read();
    const changes = (): string => (this.#stamp() === seen ? "" : this.#stamp());
    watchChanges(changes, () => {
      seen = this.#stamp();
      try {
        this.current = files.read();
        this.lastError = null;
      } catch (error) {
        this.lastError = messageOf(error);
      }
      for (const listener of this.#listeners) listener(this.lastError);
    });
  }

  onReload(listener: (error: string | null) => void): void {
    this.#listeners.push(listener);
  }

  #stamp(): string {
    try {
      return this.files
        .paths()
        .map((path) => statSync(path))
        .map(({ ino, size, ctimeMs }) => `${ino} ${size} ${ctimeMs}`)
        .join();
    } catch (error) {
      return messageOf(error);
    }
  }
}
