// A backend for one conversation that ends with its process. The conversation stays in memory. The totals of facts with
// `per` count across conversations, so they go to a backend that is shared.
import partition from "lodash/partition";
import type { StoreBackend, StoreWrite } from "../backend";
import { SHARED_CELLS } from "../history/formats";
import { MemoryBackend } from "./memory";

const isShared = (key: string): boolean => key.startsWith(SHARED_CELLS.prefix);

export class SplitBackend implements StoreBackend {
  readonly #own = new MemoryBackend();

  constructor(private readonly shared: StoreBackend) {}

  get(key: string): Promise<string | undefined> {
    return (isShared(key) ? this.shared : this.#own).get(key);
  }

  /**
   * Only one conversation writes here, and its transactions run in order. So a record that is checked stays as it is.
   */
  async commit(writes: readonly StoreWrite[]): Promise<boolean> {
    const [shared, own] = partition(writes, ({ key }) => isShared(key));
    if (shared.length > 0) {
      for (const { key, expected } of own) if ((await this.#own.get(key)) !== expected) return false;
      if (!(await this.shared.commit(shared))) return false;
    }
    return this.#own.commit(own);
  }

  list(prefix: string): AsyncIterable<string> {
    return (isShared(prefix) ? this.shared : this.#own).list(prefix);
  }

  close(): Promise<void> {
    return this.#own.close();
  }
}
