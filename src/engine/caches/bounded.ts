import { LRUCache } from "lru-cache";

/** A cache of at most `max` values and `maxSize` bytes. A value that is larger than that is kept alone. */
export function bounded<V extends { readonly bytes: number }>(
  max: number,
  maxSize: number,
  dispose?: (value: V) => void,
): LRUCache<string, V> {
  return new LRUCache({ max, maxSize, dispose, sizeCalculation: ({ bytes }) => Math.min(maxSize, 1 + bytes) });
}
