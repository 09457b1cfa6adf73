// Reads another backend, and keeps its own writes in memory. So `explain` can run a call in a real conversation.
import type { StoreBackend, StoreWrite } from "../../runtime/store/backend";

/** Serves one short command: each key is read once, and nothing expires. */
export class OverlayBackend implements StoreBackend {
  readonly #values = new Map<string, string | undefined>();

  constructor(private readonly base: StoreBackend) {}

  async get(key: string): Promise<string | undefined> {
    const stored = this.#values.has(key) ? undefined : await this.base.get(key);
    if (!this.#values.has(key)) this.#values.set(key, stored);
    return this.#values.get(key);
  }

  async commit(writes: readonly StoreWrite[]): Promise<boolean> {
    await Promise.all(writes.map(({ key }) => this.get(key)));
    if (writes.some(({ key, expected }) => this.#values.get(key) !== expected)) return false;
    for (const { key, value } of writes) this.#values.set(key, value);
    return true;
  }

  list(): never {
    throw new Error("An overlay serves sessions, which list no records.");
  }

  close(): Promise<void> {
    return this.base.close();
  }
}
