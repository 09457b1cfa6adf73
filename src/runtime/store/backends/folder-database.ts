// One synchronous connection to the SQLite database of a store in a folder.
//
// The database uses a rollback journal, so every commit is in the main file. A write-ahead log would need fewer syncs,
// but SQLite silently drops the commits in a damaged log, and a truncated log index kills the process with SIGBUS.
import { createHash, randomUUID } from "node:crypto";
import { join } from "node:path";
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from "@photostructure/sqlite";
import attempt from "lodash/attempt";
import { getOrInsert } from "../../../util/caches";
import { StoreError } from "../../../util/errors";
import { digest } from "../../../util/hash";
import type { StoreWrite } from "../backend";
import {
  checkFile,
  checkFolder,
  createFile,
  createFolder,
  DATABASE_FILE,
  JOURNAL_FILE,
  MARKER_FILE,
  syncFolder,
} from "./folder-files";

const FORMAT_VERSION = 1;
/** How long SQLite may block the event loop on a lock. A writer needs a moment for readers to finish. */
const BLOCKING_WAIT_MS = 1;
/** A transaction removes this many expired entries more than it writes, so removal keeps up at a constant cost. */
const EXTRA_REMOVALS = 8;
const HASH_DIGITS = 32;
const MAX_KEY_LENGTH = 200;

const SETTINGS = `
  PRAGMA disk.journal_mode = TRUNCATE;
  PRAGMA disk.synchronous = FULL;
  PRAGMA disk.secure_delete = ON;
  PRAGMA cell_size_check = ON;`;

// SQLite has no checksums. `checksum` detects a damaged entry, and the index on `key_hash` detects an entry that damage
// has hidden from the index on `key`.
const SCHEMA = `
  CREATE TABLE disk.store (format INTEGER NOT NULL, id TEXT NOT NULL);
  CREATE TABLE disk.entries (
    key TEXT NOT NULL UNIQUE,
    key_hash TEXT NOT NULL UNIQUE,
    expires_at INTEGER NOT NULL,
    checksum TEXT NOT NULL,
    value TEXT NOT NULL
  );
  CREATE INDEX disk.entries_by_expiry ON entries (expires_at);`;

// The cast keeps a damaged column from failing in the driver, before its checksum is compared.
const SELECT_ENTRY = "SELECT key, CAST(expires_at AS REAL) AS expiresAt, checksum, value FROM entries";
const QUERIES = {
  entry: `${SELECT_ENTRY} WHERE key = ?`,
  nextEntry: `${SELECT_ENTRY} WHERE key > ? AND key < ? ORDER BY key LIMIT 1`,
  hasHash: "SELECT 1 FROM entries WHERE key_hash = ?",
  expiredKeys: "SELECT key FROM entries WHERE expires_at <= ? ORDER BY expires_at LIMIT ?",
  store: "SELECT format, id FROM store",
  remove: "DELETE FROM entries WHERE key = ?",
  put: `INSERT INTO entries VALUES (?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE
    SET expires_at = excluded.expires_at, checksum = excluded.checksum, value = excluded.value`,
};

interface StoredEntry {
  readonly key: string;
  readonly expiresAt: number;
  readonly checksum: string;
  readonly value: string;
}

export interface EntryPage {
  readonly values: readonly string[];
  /** The key after which the next page starts. Undefined on the last page. */
  readonly lastKey?: string;
}

export function damaged(folder: string, cause: string): StoreError {
  return new StoreError("store_damaged", `The store in ${folder} is damaged: ${cause}.`);
}

function checksumOf(key: string, expiresAt: number, value: string): string {
  return createHash("sha256").update(`${key} ${expiresAt} `).update(value).digest("hex").slice(0, HASH_DIGITS);
}

function isIntact({ key, expiresAt, checksum, value }: StoredEntry): boolean {
  return typeof value === "string" && checksum === checksumOf(key, expiresAt, value);
}

/** A method throws SQLite's busy error, having changed nothing, if another process holds the lock. */
export class FolderDatabase {
  /** Made at random with the store, and kept by its backups. */
  readonly storeId: string;
  readonly #folder: string;
  readonly #inode: string;
  readonly #sqlite: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();

  /** @param storeId The store that was in the folder before. If given, no other store is opened or created. */
  constructor(folder: string, storeId: string | undefined) {
    this.#folder = folder;
    if (storeId === undefined) createFolder(folder);
    checkFolder(folder);
    const isNew = checkFile(folder, MARKER_FILE) === undefined;
    const mayCreate = isNew && storeId === undefined;
    if (mayCreate) createFile(join(folder, DATABASE_FILE));
    const inode = this.#checkFiles();
    if (inode === undefined) throw damaged(folder, `${DATABASE_FILE} is missing`);
    this.#inode = inode;

    // The file is attached so that `close` can detach it. The driver would keep a main database's file open until every
    // prepared statement had been garbage collected.
    this.#sqlite = new DatabaseSync(":memory:", { timeout: BLOCKING_WAIT_MS });
    try {
      this.#sqlite.prepare("ATTACH ? AS disk").run(join(folder, DATABASE_FILE));
      this.#sqlite.exec(SETTINGS);
      if (mayCreate) this.#transaction("BEGIN EXCLUSIVE", () => this.#createTables());
      this.storeId = this.#checkStore(storeId);
      if (isNew) {
        createFile(join(folder, MARKER_FILE));
        syncFolder(folder);
      }
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** False if the open file has been deleted, moved or replaced, so that other processes no longer share it. */
  isCurrent(): boolean {
    return this.#checkFiles() === this.#inode;
  }

  get(key: string): string | undefined {
    return this.#checkedTransaction("BEGIN", () => this.#valueAt(key, Date.now()));
  }

  /** The values of the keys that start with `prefix` and follow `afterKey`, up to about `size` characters. */
  page(prefix: string, afterKey: string | undefined, size: number): EntryPage {
    return this.#checkedTransaction("BEGIN", () => {
      const now = Date.now();
      const first = afterKey === undefined ? this.#valueAt(prefix, now) : undefined;
      const values = first === undefined ? [] : [first];
      let lastKey = afterKey ?? prefix;
      for (let length = 0; length < size;) {
        const entry = this.#statement("nextEntry").get(lastKey, `${prefix}\x7f`) as StoredEntry | undefined;
        if (!entry) return { values };
        if (!isIntact(entry) || entry.key <= lastKey) throw this.#damagedEntry(entry.key);
        if (entry.expiresAt > now) values.push(entry.value);
        length += entry.key.length + entry.checksum.length + entry.value.length;
        lastKey = entry.key;
      }
      return { values, lastKey };
    });
  }

  /** Applies the commits in order, in one transaction. A damaged entry fails only the commits that name it. */
  commitAll(commits: readonly (readonly StoreWrite[])[]): (boolean | StoreError)[] {
    return this.#checkedTransaction("BEGIN EXCLUSIVE", () => {
      const now = Date.now();
      const outcomes = commits.map((writes) => this.#commit(writes, now));
      if (outcomes.includes(true)) this.#removeExpired(now, commits.flat().length + EXTRA_REMOVALS);
      return outcomes;
    });
  }

  close(): void {
    // This fails if the file was never attached.
    attempt(() => this.#sqlite.exec("DETACH disk"));
    this.#sqlite.close();
  }

  #commit(writes: readonly StoreWrite[], now: number): boolean | StoreError {
    try {
      if (writes.some(({ key, expected }) => this.#valueAt(key, now) !== expected)) return false;
    } catch (error) {
      if (error instanceof StoreError) return error;
      throw error;
    }
    for (const { key, value, ttlMs } of writes) {
      const expiresAt = Math.min(now + ttlMs, Number.MAX_SAFE_INTEGER);
      if (value === undefined) this.#statement("remove").run(key);
      else
        this.#statement("put").run(key, digest(key, HASH_DIGITS), expiresAt, checksumOf(key, expiresAt, value), value);
    }
    return true;
  }

  #valueAt(key: string, now: number): string | undefined {
    const entry = this.#statement("entry").get(key) as StoredEntry | undefined;
    if (entry ? !isIntact(entry) : this.#statement("hasHash").get(digest(key, HASH_DIGITS)))
      throw this.#damagedEntry(key);
    return entry && entry.expiresAt > now ? entry.value : undefined;
  }

  #damagedEntry(key: string): StoreError {
    return damaged(this.#folder, `the entry ${String(key).slice(0, MAX_KEY_LENGTH)} fails its checksum`);
  }

  /** A damaged entry stays, because its expiry time may be what is damaged. */
  #removeExpired(now: number, limit: number): void {
    for (const { key } of this.#statement("expiredKeys").all(now, limit) as { key: string }[]) {
      const entry = this.#statement("entry").get(key) as StoredEntry | undefined;
      if (entry && isIntact(entry) && entry.expiresAt <= now) this.#statement("remove").run(key);
    }
  }

  #createTables(): void {
    if (this.#sqlite.prepare("SELECT 1 FROM disk.sqlite_schema").get()) return;
    this.#sqlite.exec(SCHEMA);
    this.#sqlite.prepare("INSERT INTO store VALUES (?, ?)").run(FORMAT_VERSION, randomUUID());
  }

  /** @returns The inode of the database, or undefined if the file is missing. */
  #checkFiles(): string | undefined {
    checkFile(this.#folder, JOURNAL_FILE);
    return checkFile(this.#folder, DATABASE_FILE);
  }

  /** @returns The store's id. */
  #checkStore(expectedId: string | undefined): string {
    const { format, id } = (this.#statement("store").get() ?? {}) as { format?: unknown; id?: unknown };
    if (typeof format === "number" && format > FORMAT_VERSION)
      throw new Error(
        `The store has format ${format}, and this version reads format ${FORMAT_VERSION}. Upgrade specplan.`,
      );
    if (format !== FORMAT_VERSION || typeof id !== "string") throw damaged(this.#folder, "it has no format version");
    if (expectedId !== undefined && id !== expectedId)
      throw new Error("Another store has replaced the store that was open. Put that store back, or restart.");
    return id;
  }

  /** Checks the store first, because another process may have upgraded or overwritten the file. */
  #checkedTransaction<T>(begin: string, work: () => T): T {
    return this.#transaction(begin, () => {
      this.#checkStore(this.storeId);
      return work();
    });
  }

  #transaction<T>(begin: string, work: () => T): T {
    this.#sqlite.exec(begin);
    try {
      const result = work();
      this.#sqlite.exec("COMMIT");
      return result;
    } finally {
      if (this.#sqlite.isTransaction) this.#sqlite.exec("ROLLBACK");
    }
  }

  #statement(name: keyof typeof QUERIES): StatementSyncInstance {
    return getOrInsert(this.#statements, name, () => this.#sqlite.prepare(QUERIES[name]));
  }
}
