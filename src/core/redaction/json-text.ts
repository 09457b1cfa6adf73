// Finds the JSON in a text, and masks it token by token, so that every other byte stays as it was written.
import { getOrInsert } from "../../util/caches";
import { codeAt } from "./code-at";
import { addEscaped, stringOf } from "./escapes";
import { asciiTable, runEnd } from "./finders/runs";
import { isMask, KeyNames, MASK, type Edit, type Span } from "./masks";
import { Members, type KeyInfo, type Scanner } from "./members";

const [QUOTE, COMMA, COLON, BACKSLASH, OPEN_LIST, OPEN_OBJECT] = [0x22, 0x2c, 0x3a, 0x5c, 0x5b, 0x7b];
/** In ASCII, each closing bracket comes two places after its opening bracket. */
const closerOf = (opener: number): number => opener + 2;

/** In a sentence, `[12]` is not JSON. A list of numbers, or a string, counts only at the start of a line. */
const OPENING = /[{["](?:(?<=\{)\s*"|(?<=\[)\s*["{[]|(?<=(?:^|\n)[ \t]{0,8}[["]))/g;
const DIGITS = asciiTable(/\d/);
const SCALAR = /-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
const QUOTED_MASK = `"${MASK}"`;
const MAX_GUESSED_LENGTH = 64;
const LINE_END = /[ \t\r]*(?:\n|$)/y;

interface Key {
  /** With its quotes and escapes. */
  readonly written: string;
  readonly name: string;
  readonly info: KeyInfo;
  /** The key that followed this one last time. */
  next: Key | undefined;
}

/** An object or a list that is being read. */
interface Frame {
  readonly closer: number;
  readonly members: Members;
  maskedKeys: { readonly start: number; readonly key: Key }[] | undefined;
  /** The keys that already look masked. */
  keptKeys: string[] | undefined;
}

class Reader {
  readonly #length: number;
  #at = 0;
  /** The end of the last member that was read whole. */
  #readTo = 0;
  /** The next backslash and line break. Each is searched for once, which keeps the reader linear. */
  #backslash = -1;
  #lineBreak = -1;
  #hasEscapes = false;
  #keys: Map<string, Key> | undefined;
  #lastKey: Key | undefined;

  constructor(
    private readonly text: string,
    private readonly scanner: Scanner,
    private readonly edits: Edit[],
  ) {
    this.#length = text.length;
  }

  regions(): Span[] {
    const regions: Span[] = [];
    for (;;) {
      OPENING.lastIndex = this.#at;
      const start = OPENING.exec(this.text)?.index;
      if (start === undefined) return regions;
      this.#at = this.#readTo = start;
      if (codeAt(this.text, start) === QUOTE) this.#readLoneString();
      else this.#readContainer();
      if (this.#readTo > start) regions.push({ start, end: this.#readTo });
      this.#at = Math.max(this.#at, start + 1);
    }
  }

  /** Skips white space, and returns the next character's code, or -1 at the end. */
  #peek(): number {
    for (; this.#at < this.#length; this.#at++) {
      const code = codeAt(this.text, this.#at);
      if (code > 0x20) return code;
    }
    return -1;
  }

  #indexOf(character: string, from: number): number {
    const index = this.text.indexOf(character, from);
    return index < 0 ? this.#length : index;
  }

  /** Moves past the string that opens here. False if the string is not closed on its line. */
  #skipString(): boolean {
    const { text } = this;
    const open = this.#at;
    if (this.#backslash < open) this.#backslash = this.#indexOf("\\", open);
    if (this.#lineBreak < open) this.#lineBreak = this.#indexOf("\n", open);
    let close = this.#indexOf('"', open + 1);
    this.#hasEscapes = this.#backslash < close;
    while (this.#hasEscapes && close < this.#lineBreak) {
      let before = close - 1;
      while (codeAt(text, before) === BACKSLASH) before--;
      if ((close - before) % 2 === 1) break;
      close = this.#indexOf('"', close + 1);
    }
    this.#at = Math.min(close + 1, this.#lineBreak);
    return close < this.#lineBreak;
  }

  /** Moves past a number, `true`, `false` or `null`. False if there is none. */
  #skipScalar(): boolean {
    let end = runEnd(DIGITS, this.text, this.#at);
    // Most are integers before a comma, which need no regular expression.
    if (end === this.#at || end === this.#length || codeAt(this.text, end) !== COMMA) {
      SCALAR.lastIndex = this.#at;
      if (!SCALAR.test(this.text)) return false;
      end = SCALAR.lastIndex;
    }
    this.#at = end;
    return true;
  }

  #stringAt(start: number, end: number): string {
    return this.#hasEscapes ? stringOf(this.text.slice(start, end)) : this.text.slice(start + 1, end - 1);
  }

  /** Records repeat their keys in the same order, so the next key can usually be guessed. */
  #readKey(): Key | undefined {
    const start = this.#at;
    let key = this.#lastKey?.next;
    if (key && this.text.slice(start, start + key.written.length) === key.written) this.#at += key.written.length;
    else {
      if (!this.#skipString()) return undefined;
      const written = this.text.slice(start, this.#at);
      key = getOrInsert((this.#keys ??= new Map<string, Key>()), written, () => {
        const name = this.#stringAt(start, this.#at);
        return { written, name, info: this.scanner.key(name), next: undefined };
      });
      if (this.#lastKey && written.length <= MAX_GUESSED_LENGTH) this.#lastKey.next = key;
    }
    return (this.#lastKey = key);
  }

  #addInString(start: number, end: number, edits: readonly Edit[]): void {
    if (edits.length > 0) addEscaped(this.text.slice(start + 1, end - 1), start + 1, edits, this.edits);
  }

  #readLoneString(): void {
    const start = this.#at;
    const isClosed = this.#skipString();
    LINE_END.lastIndex = this.#at;
    if (isClosed && LINE_END.test(this.text)) {
      this.#addInString(start, this.#at, this.scanner.string(this.#stringAt(start, this.#at)));
      this.#readTo = this.#at;
    } else this.#at = start;
  }

  /** Reads up to the container's end, or to the first thing that is not JSON. It does not recurse. */
  #readContainer(): void {
    const { text, scanner } = this;
    const frames: Frame[] = [];
    let frame: Frame | undefined;
    /** Where the value of a field starts, and its depth, while that value is being skipped. */
    let [hiddenStart, hiddenDepth] = [-1, 0];
    reading: for (;;) {
      if (frame?.closer === closerOf(OPEN_OBJECT)) {
        if (this.#peek() !== QUOTE) break;
        const start = this.#at;
        const key = this.#readKey();
        if (!key || this.#peek() !== COLON) break;
        this.#at++;
        if (hiddenStart < 0) {
          const { name, info } = key;
          frame.members.enter(info);
          if (info.edits.length > 0) (frame.maskedKeys ??= []).push({ start, key });
          else if (info.looksMasked) (frame.keptKeys ??= []).push(name);
          if (info.isField) {
            this.#peek();
            hiddenStart = this.#at;
            hiddenDepth = frames.length;
          }
        }
      }

      const code = this.#peek();
      const start = this.#at;
      if (code === OPEN_OBJECT || code === OPEN_LIST) {
        const members = new Members(scanner, frame?.members.secret);
        frames.push((frame = { closer: closerOf(code), members, maskedKeys: undefined, keptKeys: undefined }));
        this.#at++;
        if (this.#peek() !== frame.closer) continue;
        this.#at++;
        frames.pop();
        frame = frames.at(-1);
      } else {
        if (!(code === QUOTE ? this.#skipString() : this.#skipScalar())) break;
        const end = this.#at;
        // Only what follows shows that this was a whole token, and that its quotes were a pair.
        const next = this.#peek();
        if (next !== COMMA && next !== frame!.closer && (next !== -1 || code !== QUOTE)) break;
        if (hiddenStart < 0) this.#maskScalar(start, end, frame!.members);
        this.#at = end;
      }

      // A value has ended, and so may the containers around it.
      for (;;) {
        if (hiddenStart >= 0 && frames.length === hiddenDepth) {
          if (codeAt(text, hiddenStart) !== QUOTE || !isMask(text.slice(hiddenStart + 1, this.#at - 1)))
            this.edits.push({ start: hiddenStart, end: this.#at, mask: QUOTED_MASK });
          hiddenStart = -1;
        }
        if (hiddenStart < 0) this.#readTo = this.#at;
        if (!frame) return;
        const next = this.#peek();
        if (next !== COMMA && next !== frame.closer) break reading;
        this.#at++;
        if (next === COMMA) break;
        this.#maskKeys(frames.pop()!);
        frame = frames.at(-1);
      }
    }
    for (const open of frames) this.#maskKeys(open);
  }

  #maskScalar(start: number, end: number, members: Members): void {
    const code = codeAt(this.text, start);
    if (code === QUOTE) return this.#addInString(start, end, members.string(this.#stringAt(start, end)));
    const isNumber = code <= 0x39;
    const mask = isNumber && members.number(this.text.slice(start, end));
    if (mask) this.edits.push({ start, end, mask: `"${mask}"` });
  }

  #maskKeys({ maskedKeys, keptKeys = [] }: Frame): void {
    if (!maskedKeys) return;
    const names = new KeyNames(keptKeys);
    for (const { start, key } of maskedKeys)
      this.#addInString(start, start + key.written.length, names.numbered(key.name, key.info.edits));
  }
}

/**
 * Adds the edits for the JSON in a text, and returns the parts of the text that were read as JSON, in order. Where JSON
 * is cut off or broken, such a part ends with the last whole member.
 */
export const maskJsonText = (text: string, scanner: Scanner, edits: Edit[]): Span[] =>
  new Reader(text, scanner, edits).regions();
