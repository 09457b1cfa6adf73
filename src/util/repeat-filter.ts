import { LRUCache } from "lru-cache";

/** Returns a function that is true for a text that is not among the last `max` distinct texts that it was given. */
export function createRepeatFilter(max: number): (text: string) => boolean {
  const seen = new LRUCache<string, true>({ max });
  return (text) => {
    const isNew = !seen.has(text);
    seen.set(text, true);
    return isNew;
  };
}
