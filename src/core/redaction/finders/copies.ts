// Finds whole-word copies of many known values in one pass.
//
// A text is read as tokens: a run of letters, a run of digits, or any other single character. A table has the hash of
// each value's first token, of its first two tokens, and so on. The search follows the table from each token.
import { codeAt } from "../code-at";
import { MASK, type Edit } from "../masks";
import { runEnd, runStart } from "./runs";

/** A copy of this many tokens from the start of a value is masked too. That also keeps the search linear. */
const LONG_START = 32;
const [STARTS_VALUE, IS_VALUE] = [1, 2];
const KINDS = Uint8Array.from(
  { length: 128 },
  (_, code) => [/[A-Za-z]/, /\d/].findIndex((kind) => kind.test(String.fromCharCode(code))) + 1,
);

const kindOf = (code: number): number => (code < 128 ? KINDS[code]! : 0);

export class Copies {
  readonly #table: Uint8Array;
  readonly #shift: number;
  /** Every value starts with this many of these characters. The search skips what has no such run. */
  readonly #headLength: number = 16;
  readonly #headCharacters = new Uint8Array(129);
  #hash = 0;

  /** @param masks The mask of each value. */
  constructor(private readonly masks: ReadonlyMap<string, string>) {
    let size = 0;
    for (const { length } of masks.keys()) {
      size += length;
      this.#headLength = Math.min(this.#headLength, length);
    }
    const bits = Math.min(24, Math.max(12, 35 - Math.clz32(size)));
    this.#table = new Uint8Array(1 << bits);
    this.#shift = 32 - bits;
    for (const value of masks.keys()) {
      for (let at = 0; at < this.#headLength; at++) this.#headCharacters[Math.min(128, codeAt(value, at))] = 1;
      this.#hash = 0;
      for (let at = 0; at < value.length;) {
        at = this.#readToken(value, at);
        this.#table[this.#hash >>> this.#shift]! |= at < value.length ? STARTS_VALUE : STARTS_VALUE | IS_VALUE;
      }
    }
  }

  /** Adds a token to the hash, and returns the token's end. */
  #readToken(text: string, start: number): number {
    let code = codeAt(text, start);
    let hash = Math.imul(this.#hash ^ code, 0x9e3779b1);
    let at = start + 1;
    const kind = kindOf(code);
    if (kind !== 0)
      for (const { length } = text; at < length && kindOf((code = codeAt(text, at))) === kind; at++)
        hash = Math.imul(hash ^ code, 0x9e3779b1);
    this.#hash = hash;
    return at;
  }

  find(text: string, edits: Edit[]): void {
    const characters = this.#headCharacters;
    const length = this.#headLength;
    for (let at = 0, start; (start = runStart(characters, length, text, at)) >= 0;) {
      const end = runEnd(characters, text, start + length);
      const kind = kindOf(codeAt(text, start));
      // A run may start in the middle of a token.
      at = start > 0 && kind !== 0 && kind === kindOf(codeAt(text, start - 1)) ? this.#readToken(text, start) : start;
      while (at + length <= end) {
        this.#hash = 0;
        const next = this.#readToken(text, at);
        at = this.#table[this.#hash >>> this.#shift] === 0 ? next : this.#follow(text, at, next, edits);
      }
      at = Math.max(at, end);
    }
  }

  /** Masks the longest value at `start`, and returns where the search goes on. */
  #follow(text: string, start: number, next: number, edits: Edit[]): number {
    let edit: Edit | undefined;
    let tokens = 0;
    let end = next;
    for (let at = next, flags; (flags = this.#table[this.#hash >>> this.#shift]!) !== 0;) {
      end = at;
      const mask = ++tokens < LONG_START && flags & IS_VALUE ? this.masks.get(text.slice(start, end)) : undefined;
      if (mask) edit = { start, end, mask };
      if (at === text.length) break;
      at = this.#readToken(text, at);
    }
    if (tokens >= LONG_START) edit = { start, end, mask: MASK };
    if (edit) edits.push(edit);
    return tokens >= LONG_START ? end : next;
  }
}
