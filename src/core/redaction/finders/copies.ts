// Finds whole-word copies of many known values in one pass.
//
// A text is read as tokens: a run of letters, a run of digits, or any other single character. A table has the hash of
// each value's first token, of its first two tokens, and so on. The search follows the table from each token.
import { MASK, type Edit } from "../masks";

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
  readonly #minLength: number = Infinity;
  #hash = 0;

  /** @param masks The mask of each value. */
  constructor(private readonly masks: ReadonlyMap<string, string>) {
    let size = 0;
    for (const { length } of masks.keys()) size += length;
    const bits = Math.min(24, Math.max(10, 35 - Math.clz32(size)));
    this.#table = new Uint8Array(1 << bits);
    this.#shift = 32 - bits;
    for (const value of masks.keys()) {
      this.#minLength = Math.min(this.#minLength, value.length);
      this.#hash = 0;
      for (let at = 0; at < value.length;) {
        at = this.#readToken(value, at);
        this.#table[this.#hash >>> this.#shift]! |= at < value.length ? STARTS_VALUE : STARTS_VALUE | IS_VALUE;
      }
    }
  }

  /** Adds a token to the hash, and returns the token's end. */
  #readToken(text: string, start: number): number {
    let code = text.charCodeAt(start);
    let hash = Math.imul(this.#hash ^ code, 0x9e3779b1);
    let at = start + 1;
    const kind = kindOf(code);
    if (kind !== 0)
      for (; at < text.length && kindOf((code = text.charCodeAt(at))) === kind; at++)
        hash = Math.imul(hash ^ code, 0x9e3779b1);
    this.#hash = hash;
    return at;
  }

  find(text: string, edits: Edit[]): void {
    const [table, shift] = [this.#table, this.#shift];
    for (let start = 0; start + this.#minLength <= text.length;) {
      this.#hash = 0;
      const next = this.#readToken(text, start);
      start = table[this.#hash >>> shift] === 0 ? next : this.#follow(text, start, next, edits);
    }
  }

  /** Masks the longest value at `start`, and returns where the search goes on. */
  #follow(text: string, start: number, next: number, edits: Edit[]): number {
    let edit: Edit | undefined;
    let [tokens, end] = [0, next];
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
