// A backend in this process's memory. A session that is given no store has one of its own.
import type { StoreBackend, StoreWrite } from "../backend";

const MIN_SWEEP_SIZE = 1_024;

export class MemoryBackend implements StoreBackend {
  readonly #entries = new Map<string, { readonly value: string; readonly expiresAt: number }>();
  /** Expired entries are removed whenever the map has doubled, which keeps the cost of a write constant on average. */
  #sweepSize = MIN_SWEEP_SIZE;

  get(key: string): Promise<string | undefined> {
    return Promise.resolve(this.#valueAt(key, Date.now()));
  }

  commit(writes: readonly StoreWrite[]): Promise<boolean> {
    const now = Date.now();
    if (writes.some(({ key, expected }) => this.#valueAt(key, now) !== expected)) return Promise.resolve(false);
    for (const { key, value, ttlMs } of writes) {
      if (value === undefined) this.#entries.delete(key);
      else this.#entries.set(key, { value, expiresAt: now + ttlMs });
    }
    if (this.#entries.size >= this.#sweepSize) this.#sweep(now);
    return Promise.resolve(true);
  }

  async *list(prefix: string): AsyncIterable<string> {
    for (const key of [...this.#entries.keys()]) {
      const value = key.startsWith(prefix) ? await this.get(key) : undefined;
      if (value !== undefined) yield value;
    }
  }

  close(): Promise<void> {
    return Promise.resolve();
  }

  #valueAt(key: string, now: number): string | undefined {
    const entry = this.#entries.get(key);
    return entry && entry.expiresAt > now ? entry.value : undefined;
  }

  #sweep(now: number): void {
    for (const [key, { expiresAt }] of this.#entries) if (expiresAt <= now) this.#entries.delete(key);
    this.#sweepSize = Math.max(MIN_SWEEP_SIZE, 2 * this.#entries.size);
  }
}
