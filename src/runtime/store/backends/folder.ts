// A backend in a folder, which any number of processes on one machine may share.
import { resolve } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import { Mutex } from "async-mutex";
import { messageOf, StoreError } from "../../../util/errors";
import type { StoreBackend, StoreWrite } from "../backend";
import { damaged, FolderDatabase } from "./folder-database";

const LOCK_TIMEOUT_MS = 2_500;
const LOCK_POLL_MS = 2;
/** `list` reads about this many characters at a time. It holds no lock between pages. */
const PAGE_SIZE = 64 * 1024;

// SQLite's primary result codes: https://sqlite.org/rescode.html
const SQLITE = {
  ERROR: 1,
  BUSY: 5,
  READONLY: 8,
  IOERR: 10,
  CORRUPT: 11,
  FULL: 13,
  CANTOPEN: 14,
  CONSTRAINT: 19,
  NOTADB: 26,
};
/** The statements are fixed, so a general error or a failed constraint means that the tables have changed. */
const DAMAGE_CODES = new Set([SQLITE.ERROR, SQLITE.CORRUPT, SQLITE.CONSTRAINT, SQLITE.NOTADB]);
const ADVICE = new Map([
  [SQLITE.BUSY, "Another process has held the lock for too long, and may be suspended."],
  [SQLITE.READONLY, "The folder and its files must be writable."],
  [SQLITE.CANTOPEN, "The folder and its files must be writable."],
  [SQLITE.IOERR, "The disk may be full, over its quota or failing."],
]);

/** SQLite's primary result code, or 0 for an error from elsewhere. */
const sqliteCode = (error: unknown): number => ((error as { errcode?: number }).errcode ?? 0) & 0xff;

interface CommitGroup {
  readonly commits: (readonly StoreWrite[])[];
  readonly outcomes: Promise<(boolean | StoreError)[]>;
}

export class FolderBackend implements StoreBackend {
  readonly #folder: string;
  /** Only the first operation in the queue polls for another process's lock. */
  readonly #queue = new Mutex();
  #database: FolderDatabase | undefined;
  #storeId: string | undefined;
  /** Group commit: the commits of one turn of the event loop share a transaction, and so its syncs to disk. */
  #group: CommitGroup | undefined;
  /** When an operation last gave up on the lock. Operations that follow soon after do not wait again. */
  #lockTimedOutAt = -Infinity;

  constructor(folder: string) {
    this.#folder = resolve(folder);
  }

  get(key: string): Promise<string | undefined> {
    return this.#run((database) => database.get(key));
  }

  async commit(writes: readonly StoreWrite[]): Promise<boolean> {
    const { commits, outcomes } = (this.#group ??= this.#startGroup());
    const index = commits.push(writes) - 1;
    const outcome = (await outcomes)[index]!;
    if (typeof outcome !== "boolean") throw outcome;
    return outcome;
  }

  async *list(prefix: string): AsyncIterable<string> {
    let afterKey: string | undefined;
    do {
      await setImmediate();
      const page = await this.#run((database) => database.page(prefix, afterKey, PAGE_SIZE));
      yield* page.values;
      afterKey = page.lastKey;
    } while (afterKey !== undefined);
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.#group?.outcomes]);
    await this.#queue.runExclusive(() => this.#disconnect());
  }

  #startGroup(): CommitGroup {
    const commits: (readonly StoreWrite[])[] = [];
    const outcomes = setImmediate().then(() => {
      this.#group = undefined;
      return this.#run((database) => database.commitAll(commits));
    });
    return { commits, outcomes };
  }

  #run<T>(operation: (database: FolderDatabase) => T): Promise<T> {
    return this.#queue.runExclusive(async () => {
      const startedAt = performance.now();
      const mayWait = startedAt - this.#lockTimedOutAt > LOCK_TIMEOUT_MS;
      for (;;) {
        const isLastTry = !mayWait || performance.now() - startedAt > LOCK_TIMEOUT_MS;
        try {
          const result = operation(this.#connect());
          this.#lockTimedOutAt = -Infinity;
          return result;
        } catch (error) {
          if (sqliteCode(error) !== SQLITE.BUSY) this.#disconnect();
          else if (isLastTry) this.#lockTimedOutAt = performance.now();
          else {
            await setTimeout(LOCK_POLL_MS);
            continue;
          }
          throw this.#explain(error);
        }
      }
    });
  }

  #connect(): FolderDatabase {
    if (this.#database?.isCurrent()) return this.#database;
    this.#disconnect();
    this.#database = new FolderDatabase(this.#folder, this.#storeId);
    this.#storeId = this.#database.storeId;
    return this.#database;
  }

  #disconnect(): void {
    const database = this.#database;
    this.#database = undefined;
    database?.close();
  }

  #explain(error: unknown): Error {
    if (error instanceof StoreError) return error;
    const code = sqliteCode(error);
    if (DAMAGE_CODES.has(code)) return damaged(this.#folder, messageOf(error));
    const advice = ADVICE.has(code) ? `. ${ADVICE.get(code)}` : "";
    return new Error(`${this.#folder}: ${messageOf(error)}${advice}`, { cause: error });
  }
}
