import { LRUCache } from "lru-cache";

const SMALL = 6;

/** An LRU cache of six values. It is small enough that each tool can have its own. */
export class SmallCache<V> {
  #key: string | undefined;
  #value: V | undefined;
  /** The earlier entries, the most recently used first. */
  #older: readonly (readonly [string, V])[] | undefined;

  get(key: string): V | undefined {
    if (key === this.#key) return this.#value;
    const found = this.#older?.find(([each]) => each === key);
    if (found) this.set(key, found[1]);
    return found?.[1];
  }

  set(key: string, value: V): void {
    if (this.#key !== undefined && this.#key !== key) {
      const rest = this.#older?.filter(([each]) => each !== key) ?? [];
      this.#older = [[this.#key, this.#value!], ...rest.slice(0, SMALL - 2)];
    }
    this.#key = key;
    this.#value = value;
  }
}

/** The value under `key`. If the map has none, `make` creates the value and the map stores it. */
export function getOrInsert<K, V>(
  map: { get(key: K): V | undefined; set(key: K, value: NoInfer<V>): unknown },
  key: K,
  make: () => V,
): V {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}

/** An LRU cache of at most `max` values and `maxSize` bytes. A value over `maxSize` is cached alone. */
export function bounded<V extends { readonly bytes: number }>(
  max: number,
  maxSize: number,
  dispose?: (value: V) => void,
): LRUCache<string, V> {
  return new LRUCache({ max, maxSize, dispose, sizeCalculation: ({ bytes }) => Math.min(maxSize, 1 + bytes) });
}
