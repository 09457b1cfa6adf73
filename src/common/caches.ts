/** A cache that starts afresh when it is full. Reads cost what a Map's do. */
export class BoundedMap<K, V> extends Map<K, V> {
  constructor(private readonly capacity: number) {
    super();
  }

  override set(key: K, value: V): this {
    if (this.size >= this.capacity) this.clear();
    return super.set(key, value);
  }
}

const FEW = 6;

/** A cache of the last few values, light enough to keep one for each tool. */
export class Few<V> {
  #entries: readonly { readonly key: string; readonly value: V }[] = [];

  get(key: string): V | undefined {
    for (const entry of this.#entries) if (entry.key === key) return entry.value;
    return undefined;
  }

  set(key: string, value: V): V {
    this.#entries = this.#entries.slice(1 - FEW).concat({ key, value });
    return value;
  }
}

/** The value kept under `key`, which is made on first use. */
export function kept<K, V>(
  cache: { get(key: K): V | undefined; set(key: K, value: V): unknown },
  key: K,
  make: () => V,
): V {
  let value = cache.get(key);
  if (value === undefined) cache.set(key, (value = make()));
  return value;
}
