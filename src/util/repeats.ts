import { LRUCache } from "lru-cache";

/** Gives a function that says whether a text is new: it is none of the `max` that it was given most lately. */
export function newTexts(max: number): (text: string) => boolean {
  const seen = new LRUCache<string, true>({ max });
  return (text) => {
    const isNew = !seen.has(text);
    seen.set(text, true);
    return isNew;
  };
}
