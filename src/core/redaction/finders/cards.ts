// Finds the numbers of payment cards: an issuer's prefix and length, and a right Luhn checksum.
import creditCardType from "credit-card-type";
import passesLuhn from "fast-luhn";
import once from "lodash/once";
import { codeAt } from "../code-at";
import { CARD_MASK, type Finder } from "../masks";
import { asciiTable, isIn, isMember, runEnd } from "./runs";

const MIN_DIGITS = 13;
const MAX_DIGITS = 19;
const DIGITS = asciiTable(/\d/);
const LETTERS = asciiTable(/[A-Za-z]/);
const SEPARATORS = /(?: - |[ \xa0\u2009\u202f\u2010-\u2015-] ?)(?=\d)/y;

/** The library's lengths, except where they are those of a great many ids and of few cards. */
const LENGTHS: Readonly<Record<string, readonly number[]>> = { visa: [13, 16, 19], maestro: [16, 19] };

/** For each first four digits, a bit for each length that an issuer uses. */
const lengthsByPrefix = once(() => {
  const table = new Uint32Array(10_000);
  for (const type of Object.values(creditCardType.types)) {
    const { patterns, lengths } = creditCardType.getTypeInfo(type);
    const bits = (LENGTHS[type] ?? lengths).reduce((sum, length) => sum | (1 << length), 0);
    for (const range of patterns.map((pattern) => [pattern].flat().map(String))) {
      const last = Number(range.at(-1)!.padEnd(4, "9").slice(0, 4));
      for (let prefix = Number(range[0]!.padEnd(4, "0").slice(0, 4)); prefix <= last; prefix++) table[prefix]! |= bits;
    }
  }
  // Timestamps start with 1.
  return table.fill(0, 0, 2_000);
});

function lengthsAt(text: string, start: number): number {
  let prefix = 0;
  for (let at = start; at < start + 4; at++) prefix = prefix * 10 + codeAt(text, at) - 0x30;
  return lengthsByPrefix()[prefix]!;
}

/** Where the next group of digits starts, or -1. Dots do not mix with other separators, as they do in decimals. */
function nextGroup(text: string, end: number, isDotted: boolean): number {
  if (isDotted) return text[end] === "." && isIn(DIGITS, text, end + 1) ? end + 1 : -1;
  if (isIn(DIGITS, text, end + 1) && (text[end] === " " || text[end] === "-")) return end + 1;
  SEPARATORS.lastIndex = end;
  return SEPARATORS.test(text) ? SEPARATORS.lastIndex : -1;
}

/** The end of the longest card number that starts with these digits, or -1. An expiry date may follow the number. */
function endOfCard(text: string, start: number, firstEnd: number): number {
  const lengths = lengthsAt(text, start);
  if (lengths === 0) return -1;
  let digits = text.slice(start, firstEnd);
  let end = firstEnd;
  let found = -1;
  // A card is written in one piece, or in groups of four to six digits with a last group that may be shorter.
  for (let size = digits.length; digits.length <= MAX_DIGITS;) {
    if ((lengths >> digits.length) & 1 && !isIn(LETTERS, text, end) && passesLuhn(digits)) found = end;
    const group = size < 4 || size > 6 ? -1 : nextGroup(text, end, text[firstEnd] === ".");
    if (group < 0) break;
    end = runEnd(DIGITS, text, group);
    size = end - group;
    if (size > 7) break;
    digits += text.slice(group, end);
  }
  return found;
}

/** True for digits inside a hash or an id, or after a decimal point. A card may follow `%20`, or `%B` on a stripe. */
function continuesWord(text: string, start: number): boolean {
  if (start === 0) return false;
  if (isIn(LETTERS, text, start - 1)) return text[start - 2] !== "%" && text[start - 3] !== "%";
  return text[start - 1] === "." && isIn(DIGITS, text, start - 2);
}

export const findCards: Finder = (text, edits) => {
  // A card starts with four digits, so the search can look at every fourth character.
  for (let at = 3, last = text.length - (MIN_DIGITS - 3); at <= last; at += 4) {
    if (!isMember(DIGITS, codeAt(text, at))) continue;
    let start = at;
    while (isIn(DIGITS, text, start - 1)) start--;
    at = runEnd(DIGITS, text, at);
    if (start > 0 && text[start - 1] === "%") start += 2;
    const size = at - start;
    if (size < 4 || (size > 6 && size < MIN_DIGITS) || size > MAX_DIGITS || continuesWord(text, start)) continue;
    const end = endOfCard(text, start, at);
    if (end >= 0) edits.push({ start, end, mask: CARD_MASK });
  }
};

/** True for a JSON number that may have been a card's 19 digits. Parsing has rounded it, and spoilt the checksum. */
export function mayBeRoundedCard(number: string): boolean {
  return number.length === MAX_DIGITS && /^(?:4\d|62)\d+$/.test(number) && String(Number(number)) === number;
}
