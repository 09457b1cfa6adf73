import { LRUCache } from "lru-cache";

/**
 * Shares one object for each key. An object is kept while it is in use, and then among a bounded number of idle ones.
 */
export class KeyedPool<V extends object> {
  readonly #inUse = new Map<string, { readonly value: V; users: number }>();
  readonly #idle: LRUCache<string, V>;

  constructor(maxIdle: number, onEvict?: (value: V) => void) {
    this.#idle = new LRUCache({ max: maxIdle, dispose: (value, _, reason) => reason === "evict" && onEvict?.(value) });
  }

  /** The key's object, and a function to call once when done with the object. */
  acquire(key: string, create: () => V): [value: V, release: () => void] {
    const entry = this.#inUse.get(key) ?? { value: this.#idle.get(key) ?? create(), users: 0 };
    this.#idle.delete(key);
    this.#inUse.set(key, entry);
    entry.users++;
    const release = (): void => {
      if (--entry.users > 0 || this.#inUse.get(key) !== entry) return;
      this.#inUse.delete(key);
      this.#idle.set(key, entry.value);
    };
    return [entry.value, release];
  }

  /** Removes the objects that match, whether or not they are in use, and returns them. */
  remove(matches: (value: V) => boolean): V[] {
    const inUse = [...this.#inUse].map(([key, { value }]) => [key, value] as const);
    const removed = [...inUse, ...this.#idle].filter(([, value]) => matches(value));
    for (const [key] of removed) if (!this.#inUse.delete(key)) this.#idle.delete(key);
    return removed.map(([, value]) => value);
  }
}
