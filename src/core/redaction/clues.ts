// One quick pass over a short string says which finders need to read it. Most strings in JSON need none.
//
// A clue is a sequence of character classes that every match of a finder contains. The pass is the shift-and
// algorithm: each class has one bit, which is set while the text ends with the clue up to that class.
import { codeAt } from "./code-at";

const classes: RegExp[] = [];
let firstBits = 0;

/** Returns the bit that stands for the whole sequence. All clues together may have 32 classes. */
function clue(...sequence: RegExp[]): number {
  firstBits |= 1 << classes.length;
  return 1 << (classes.push(...sequence) - 1);
}

export const CLUES = {
  atSign: clue(/@/),
  escapedAtSign: clue(/%/),
  assignment: clue(/[:=>|(]/),
  /** The header of a table does not end in a full stop. */
  header: clue(/[^.]/, /\n/),
  /** The end of `password`, `token`, `secret` or `key`, before a value with no sign. */
  secretInSentence: clue(/[wock]/i, /[oker]/i, /[rey]/i, /[dnt _]/i),
  jsonOrEscape: clue(/["[\\]/),
  /** The end of `Bearer` or `Basic`. */
  scheme: clue(/a/i, /[rs]/i, /[ei]/i, /[rc]/i, /[ %]/),
  privateKey: clue(/K/, /E/, /Y/),
  webhook: clue(/k/, /s/),
  card: clue(...Array<RegExp>(4).fill(/\d/), ...Array<RegExp>(8).fill(/[\d .\x80-]/)),
} as const;

/** In a longer text some clue is nearly always found, and the finders' own searches are faster. */
const MAX_LENGTH = 1_000;

/** The classes that each character is in. The last entry is for all characters outside ASCII. */
const BITS = Int32Array.from({ length: 129 }, (_, code) =>
  classes.reduce((bits, each, index) => bits | (Number(each.test(String.fromCharCode(code))) << index), 0),
);
const FIRST_BITS = firstBits;

/** Has the bit of each clue that may be in the text. */
export function cluesIn(text: string): number {
  const { length } = text;
  if (length > MAX_LENGTH) return -1;
  let state = 0;
  let found = 0;
  for (let at = 0; at < length; at++) {
    const code = codeAt(text, at);
    state = ((state << 1) | FIRST_BITS) & BITS[code < 128 ? code : 128]!;
    found |= state;
  }
  return found;
}
