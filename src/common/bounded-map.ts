/** A cache that forgets its oldest entry when it is full. Reads cost what a Map's do. */
export class BoundedMap<K, V> extends Map<K, V> {
  constructor(private readonly capacity: number) {
    super();
  }

  override set(key: K, value: V): this {
    if (this.size >= this.capacity) this.delete(this.keys().next().value as K);
    return super.set(key, value);
  }

  remember(key: K, compute: () => V): V {
    if (!this.has(key)) this.set(key, compute());
    return this.get(key) as V;
  }
}
