// The masks, and the edits that put them into a text.

export const MASK = "[redacted]";
export const SECRET_MASK = "[redacted:secret]";
export const EMAIL_MASK = "[redacted:email]";
export const CARD_MASK = "[redacted:card]";

/** Matches any mask, with the number that keeps the masked keys of an object apart. */
export const ANY_MASK = String.raw`\[redacted(?::(?:secret|email|card))?(?:#\d{1,7})?\]`;
const ONLY_MASK = new RegExp(`^${ANY_MASK}$`);

export const isMask = (text: string): boolean => text.charCodeAt(0) === 0x5b && ONLY_MASK.test(text);

/** The part of a text from `start` up to `end`. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

export interface Edit extends Span {
  readonly mask: string;
}

/** Adds an edit for each thing that it finds in the text. The edits may overlap, and come in any order. */
export type Finder = (text: string, edits: Edit[]) => void;

/** Sorts the edits, and joins those that overlap. A joined edit has the mask of its first and longest part. */
export function merged(edits: Edit[]): Edit[] {
  let apart = 1;
  while (apart < edits.length && edits[apart - 1]!.end <= edits[apart]!.start) apart++;
  if (apart >= edits.length) return edits;
  // `sort` is slow to start, and most strings have few edits.
  if (edits.length === 2 && edits[1]!.end <= edits[0]!.start) return edits.reverse();
  const result: Edit[] = [];
  let last: Edit | undefined;
  for (const edit of edits.sort((a, b) => a.start - b.start || b.end - a.end)) {
    if (!last || edit.start >= last.end) result.push((last = edit));
    else if (edit.end > last.end)
      result[result.length - 1] = last = { start: last.start, end: edit.end, mask: last.mask };
  }
  return result;
}

/** @param edits In order, and not overlapping. */
export function edited(text: string, edits: readonly Edit[]): string {
  if (edits.length === 0) return text;
  let result = "";
  let at = 0;
  for (const { start, end, mask } of edits) {
    result += text.slice(at, start) + mask;
    at = end;
  }
  return result + text.slice(at);
}

/** Removes the edits that lie inside a mask, so that a masked text is not masked again. */
export function outsideMasks(text: string, edits: Edit[]): Edit[] {
  if (edits.length === 0 || !text.includes("[redacted")) return edits;
  const masks = text.matchAll(new RegExp(ANY_MASK, "g"));
  let mask = masks.next().value;
  return edits
    .sort((a, b) => a.start - b.start)
    .filter(({ start, end }) => {
      while (mask && mask.index + mask[0].length <= start) mask = masks.next().value;
      return !mask || start < mask.index || end > mask.index + mask[0].length;
    });
}

/** Gives the masked keys of one object different names: `[redacted:email]`, `[redacted:email#2]` and so on. */
export class KeyNames {
  readonly #taken: Set<string>;
  readonly #counts = new Map<string, number>();
  readonly #numbers = new Map<string, string>();

  /** @param kept The object's keys that are not masked. */
  constructor(kept: Iterable<string>) {
    this.#taken = new Set(kept);
  }

  /** The edits of a key, with a number in the first mask if the masked key would not be unique. */
  numbered(key: string, edits: readonly Edit[]): Edit[] {
    const [first, ...rest] = edits as [Edit, ...Edit[]];
    const withNumber = (number: string): Edit[] => [
      { start: first.start, end: first.end, mask: first.mask.replace("]", `${number}]`) },
      ...rest,
    ];
    // JSON text may repeat a key, and the repeats must stay equal.
    let number = this.#numbers.get(key);
    if (number !== undefined) return withNumber(number);
    const plain = edited(key, edits);
    let count = this.#counts.get(plain) ?? 0;
    let name: string;
    do {
      number = ++count === 1 ? "" : `#${count}`;
      name = edited(key, withNumber(number));
    } while (this.#taken.has(name));
    this.#taken.add(name);
    this.#counts.set(plain, count);
    this.#numbers.set(key, number);
    return withNumber(number);
  }
}
