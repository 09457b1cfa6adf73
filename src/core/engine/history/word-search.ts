// Searches one text for many values. An index of the text's words keeps the cost from growing with their product.
import { getOrInsert } from "../../../util/caches";

export const LETTER = String.raw`[\p{L}\p{N}\p{M}]`;
const WORD = new RegExp(`${LETTER}+`, "gu");

/** How many characters one search may compare. Only a text that repeats a few words very often comes near this. */
const MAX_COMPARED = 2 ** 25;

export interface IndexedText {
  readonly text: string;
  /** Each word, with every place where it starts. */
  readonly places: ReadonlyMap<string, readonly number[]>;
}

export function indexText(text: string): IndexedText {
  const places = new Map<string, number[]>();
  for (const { 0: word, index } of text.matchAll(WORD)) getOrInsert(places, word, () => []).push(index);
  return { text, places };
}

export class WordSearch {
  #compared = 0;

  constructor(readonly indexed: IndexedText) {}

  /** True if the search has given up on a value, which may therefore be in the text. */
  get isExhausted(): boolean {
    return this.#compared > MAX_COMPARED;
  }

  /** Whether the text has the value, with each of the value's words whole. */
  has(value: string): boolean {
    const { text, places } = this.indexed;
    let rarest: { readonly starts: readonly number[]; readonly offset: number } | undefined;
    for (const { 0: word, index: offset } of value.matchAll(WORD)) {
      const starts = places.get(word);
      if (!starts) return false;
      if (!rarest || starts.length < rarest.starts.length) rarest = { starts, offset };
    }
    if (!rarest) return this.#mayCompare(text.length * value.length) && text.includes(value);

    for (const start of rarest.starts) {
      if (!this.#mayCompare(value.length)) return false;
      if (start >= rarest.offset && text.startsWith(value, start - rarest.offset)) return true;
    }
    return false;
  }

  #mayCompare(characters: number): boolean {
    this.#compared += characters;
    return !this.isExhausted;
  }
}
