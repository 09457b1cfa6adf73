// The store of a stdio gateway's own conversation, if no store is given. The conversation ends with the process, so it
// stays in memory. The totals of facts with `per` must outlast the process, so they go to the gateway's store.
import partition from "lodash/partition";
import type { StoreBackend, StoreWrite } from "../../runtime/store/backend";
import { MemoryBackend } from "../../runtime/store/backends/memory";
import { SHARED_CELLS } from "../../runtime/store/history/formats";
import { MAX_TTL_MS } from "../../runtime/store/records";
import { Store } from "../../runtime/store/store";

const isShared = (key: string): boolean => key.startsWith(SHARED_CELLS.prefix);

class SplitBackend implements StoreBackend {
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

/** @param shared The backend of the gateway's store. It is not used unless the policy has a fact with `per`. */
export function createProcessStore(shared: StoreBackend): Store {
  return new Store(new SplitBackend(shared), { idleMs: MAX_TTL_MS });
}
