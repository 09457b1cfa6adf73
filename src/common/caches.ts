const SMALL = 6;

/** A cache of the few values that were used last, light enough to have one for each tool. */
export class SmallCache<V> {
  /** The most recently used is first. */
  #entries: readonly { readonly key: string; readonly value: V }[] = [];

  get(key: string): V | undefined {
    const entries = this.#entries;
    for (let index = 0; index < entries.length; index++) {
      const entry = entries[index]!;
      if (entry.key !== key) continue;
      if (index > 0) this.#entries = [entry, ...entries.toSpliced(index, 1)];
      return entry.value;
    }
    return undefined;
  }

  set(key: string, value: V): void {
    this.#entries = [{ key, value }, ...this.#entries.slice(0, SMALL - 1)];
  }
}

/** The value under `key`, which is made on first use. */
export function getOrInsert<K, V>(
  map: { get(key: K): V | undefined; set(key: K, value: NoInfer<V>): unknown },
  key: K,
  make: () => V,
): V {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}
