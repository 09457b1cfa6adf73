// Reads records from a backend, and changes them in optimistic transactions.
import { setTimeout } from "node:timers/promises";
import attempt from "lodash/attempt";
import { messageOf, StoreError } from "../../util/errors";
import type { StoreBackend, StoreWrite } from "./backend";
import type { RecordRef, RecordType } from "./records";

/** A transaction that other processes keep overtaking is given up after this many attempts. */
const MAX_ATTEMPTS = 200;
const MAX_BACKOFF_MS = 50;

const unavailable = (cause: string, options?: { cause: unknown }): StoreError =>
  new StoreError("store_unavailable", `The conversation store is not available: ${cause}`, options);

function asStoreError(cause: unknown): StoreError {
  return cause instanceof StoreError ? cause : unavailable(messageOf(cause), { cause });
}

/** Collects writes. Each is applied only if its record is still as this transaction read it, or else still absent. */
export class Transaction {
  readonly writes: StoreWrite[] = [];
  readonly #texts = new Map<string, string | undefined>();
  readonly #assumedKeys: string[] = [];

  /** @param mayAssume False in a repeated attempt, which reads every record. */
  constructor(
    private readonly backend: StoreBackend,
    private readonly mayAssume = false,
  ) {}

  /** False if the transaction has assumed a record's value, and has no write whose commit would check that value. */
  get isVerifiable(): boolean {
    return this.#assumedKeys.every((key) => this.writes.some((write) => write.key === key));
  }

  /** Skips the read of a record that is about to be written. The first attempt uses the value that was last seen. */
  assumeUnchanged({ key, lastText }: RecordRef<unknown>): void {
    if (!this.mayAssume) return;
    this.#texts.set(key, lastText);
    this.#assumedKeys.push(key);
  }

  /** True if the record exists, even if it is damaged. */
  async has({ key }: RecordRef<unknown>): Promise<boolean> {
    return (await this.get({ key, decode: () => true })) ?? false;
  }

  /** The record as it was before this transaction. */
  async get<T>(ref: Pick<RecordRef<T>, "key" | "decode">): Promise<T | undefined> {
    try {
      if (!this.#texts.has(ref.key)) this.#texts.set(ref.key, (await this.backend.get(ref.key)) ?? undefined);
    } catch (error) {
      throw asStoreError(error);
    }
    const text = this.#texts.get(ref.key);
    return text === undefined ? undefined : ref.decode(text);
  }

  set<T>(ref: RecordRef<T>, value: T, ttlMs: number): void {
    this.#write(ref.key, ref.encode(value), Math.max(1, Math.ceil(ttlMs)));
  }

  /** Deletes a record that this transaction has read. */
  delete({ key }: RecordRef<unknown>): void {
    this.#write(key, undefined, 1);
  }

  #write(key: string, value: string | undefined, ttlMs: number): void {
    const earlier = this.writes.findIndex((write) => write.key === key);
    this.writes[earlier < 0 ? this.writes.length : earlier] = { key, expected: this.#texts.get(key), value, ttlMs };
  }
}

/** Every method rejects with a `StoreError` if the backend fails or a record is damaged. */
export class Database {
  /** The end of each queue that has a transaction under way. */
  readonly #queues = new Map<string, Promise<unknown>>();
  #isClosed = false;

  constructor(private readonly backend: StoreBackend) {}

  async get<T>(ref: RecordRef<T>): Promise<T | undefined> {
    return new Transaction(this.#openBackend).get(ref);
  }

  /** Every record of a type, in any order. A damaged record is given as its error, so that it hides no other. */
  async *list<T>(type: RecordType<T>): AsyncIterable<T | Error> {
    try {
      for await (const text of this.#openBackend.list(type.prefix)) yield attempt(() => type.decode(text, "an item"));
    } catch (error) {
      throw asStoreError(error);
    }
  }

  /**
   * Runs `work`, and commits its writes atomically. If another process changed one of those records meanwhile, `work`
   * runs again. So `work` must have no other effect, and must wait for nothing but its reads.
   *
   * @param queue Transactions of this process with the same name run in order, and so never conflict.
   */
  transact<R>(queue: string, work: (transaction: Transaction) => Promise<R>): Promise<R> {
    return this.#enqueue(`transaction ${queue}`, () => this.#run(work));
  }

  /**
   * Runs `job` when no other job of this process has one of these names. Transactions in different queues that write
   * the same record use this, so that they do not keep overtaking each other.
   */
  exclusively<R>(names: readonly string[], job: () => Promise<R>): Promise<R> {
    if (names.length === 0) return job();
    const [first, ...others] = [...new Set(names)].sort();
    return this.#enqueue(`job ${first}`, () => this.exclusively(others, job));
  }

  #enqueue<R>(queue: string, job: () => Promise<R>): Promise<R> {
    const previous = this.#queues.get(queue);
    const result = previous ? previous.then(job) : job();
    const leave = (): unknown => this.#queues.get(queue) === end && this.#queues.delete(queue);
    const end: Promise<unknown> = result.then(leave, leave);
    this.#queues.set(queue, end);
    return result;
  }

  /** Lets the transactions that have begun finish, and closes the backend. */
  async close(): Promise<void> {
    await Promise.all(this.#queues.values());
    this.#isClosed = true;
    await this.backend.close();
  }

  get #openBackend(): StoreBackend {
    if (this.#isClosed) throw unavailable("it has been closed.");
    return this.backend;
  }

  async #run<R>(work: (transaction: Transaction) => Promise<R>): Promise<R> {
    for (let attempts = 1; attempts <= MAX_ATTEMPTS; attempts++) {
      const transaction = new Transaction(this.#openBackend, attempts === 1);
      const result = await work(transaction);
      if (!transaction.isVerifiable) continue;
      try {
        const isSaved: unknown =
          transaction.writes.length === 0 || (await this.#openBackend.commit(transaction.writes));
        if (isSaved === true) return result;
        if (isSaved !== false) throw new Error("The backend's commit must resolve to true or false.");
      } catch (error) {
        throw asStoreError(error);
      }
      if (attempts > 2) await setTimeout(Math.random() * Math.min(attempts, MAX_BACKOFF_MS));
    }
    throw unavailable("other processes keep changing the same record.");
  }
}
