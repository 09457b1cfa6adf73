// The interface between a conversation store and its database. To use another database, implement `StoreBackend`.

/** One write of a transaction. It is conditional: the key must still hold the value that the transaction read. */
export interface StoreWrite {
  /** At most 200 ASCII letters, digits, colons and hyphens. A key never holds text from a user or a model. */
  readonly key: string;
  /** The value that the key must hold. Undefined if the key must be absent, or expired. */
  readonly expected: string | undefined;
  /** The new value, as well-formed Unicode with no NUL. Undefined deletes the key. */
  readonly value: string | undefined;
  /** The new value expires after this whole number of milliseconds, and then counts as absent. */
  readonly ttlMs: number;
}

/**
 * A key-value database with atomic, conditional writes. Transactions are optimistic: the store reads keys, computes new
 * values, and starts again if `commit` reports a conflict.
 *
 * If the database cannot be used, a method must reject within a few seconds, and must work again once the database is
 * back. It must never report a value that it cannot read as absent.
 */
export interface StoreBackend {
  /** The key's value, as of the latest commit by any process. Undefined if the key is absent or has expired. */
  get(key: string): Promise<string | undefined>;
  /**
   * Applies all of the writes or none, in one atomic step. No key appears twice. A commit is never sent again after a
   * failure, because it may have been applied.
   *
   * @returns True once the writes are saved. False if any key did not hold its `expected` value.
   */
  commit(writes: readonly StoreWrite[]): Promise<boolean>;
  /** The value of each key that starts with `prefix` and has not expired, once each and in any order. */
  list(prefix: string): AsyncIterable<string>;
  /** Releases connections and files. */
  close(): Promise<void>;
}
