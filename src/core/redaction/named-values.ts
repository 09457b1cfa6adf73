// Collects the values that are masked because of their keys, so that their copies elsewhere can be masked too.
import attempt from "lodash/attempt";
import { isUnmarkedText, literalOf, parseWithMarks } from "../../util/exact-numbers";
import type { JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { toJson } from "../../util/to-json";
import { unescaped } from "./escapes";
import { Copies } from "./finders/copies";
import { isPlain, SHALLOW } from "./json-value";
import { isMask, MASK, SECRET_MASK, type Edit, type Finder } from "./masks";
import type { Scanner } from "./members";
import { isSecretValue } from "./secret-names";

/** The finders of copies, for the strings and numbers of JSON, and for a whole text outside its JSON. */
export interface CopyFinders {
  readonly inStrings: readonly Finder[];
  readonly inNumbers: readonly Finder[];
  readonly inProse: readonly Finder[];
}

const PLAIN_WORD = /^[a-z_]+$/;
/** A shorter number may be equal to another key's number by chance. */
const MIN_NUMBER_LENGTH = 9;

const findersOf = (masks: ReadonlyMap<string, string>): Finder[] => {
  if (masks.size === 0) return [];
  const copies = new Copies(masks);
  return [(text, edits) => copies.find(text, edits)];
};

const onlyIf = (test: (text: string) => boolean, finders: readonly Finder[]): Finder[] =>
  finders.map((find) => (text, edits) => (test(text) ? find(text, edits) : undefined));

export class NamedValues {
  // The mask of each value. The likelier a value is to occur by chance, the fewer places it is masked in.
  readonly #anywhere = new Map<string, string>();
  readonly #inSentences = new Map<string, string>();
  readonly #inProse = new Map<string, string>();
  readonly #ancestors = new Set<object>();

  constructor(private readonly scanner: Scanner) {}

  get isEmpty(): boolean {
    return this.#anywhere.size + this.#inSentences.size + this.#inProse.size === 0;
  }

  finders(): CopyFinders {
    const [anywhere, inSentences] = [findersOf(this.#anywhere), findersOf(this.#inSentences)];
    return {
      inStrings: [...anywhere, ...onlyIf((text) => text.includes(" "), inSentences)],
      inNumbers: onlyIf((text) => text.length >= MIN_NUMBER_LENGTH, anywhere),
      inProse: [...anywhere, ...inSentences, ...findersOf(this.#inProse)],
    };
  }

  #add(written: string, mask: string): void {
    const value = written.trim();
    // A single character says little, and is in every text.
    if (value.length < 2 || isMask(value)) return;
    if (value.length >= 6 && !PLAIN_WORD.test(value)) this.#anywhere.set(value, mask);
    else (value.length > 2 ? this.#inSentences : this.#inProse).set(value, mask);
  }

  /**
   * @param isHidden True inside the value of a field.
   * @throws if the value has a cycle, or a getter that throws.
   */
  addData(value: unknown, isHidden = false, depth = 0): void {
    if (typeof value !== "object") {
      if (isHidden && (typeof value === "string" || typeof value === "number" || typeof value === "bigint"))
        this.#add(literalOf(value) ?? String(value), MASK);
      return;
    }
    if (value === null || depth > LIMITS.resultDepth) return;
    if (!isPlain(value)) return this.addData(toJson(value), isHidden, depth + 1);
    const isDeep = depth >= SHALLOW;
    if (isDeep && this.#ancestors.has(value)) throw new RangeError("The value is not a JSON tree.");
    if (isDeep) this.#ancestors.add(value);
    if (Array.isArray(value)) for (const item of value) this.addData(item, isHidden, depth + 1);
    else
      for (const key in value) {
        const item = (value as JsonObject)[key];
        const { isField, secret } = this.scanner.key(key);
        const isText = isUnmarkedText(item);
        if (secret && !isField && isText && isSecretValue(secret, item)) this.#add(item, SECRET_MASK);
        else this.addData(item, isHidden || isField, depth + 1);
      }
    if (isDeep) this.#ancestors.delete(value);
  }

  /** @param finders Each finds the values of some keys. */
  addText(text: string, finders: readonly Finder[]): void {
    const edits: Edit[] = [];
    for (const find of finders) find(text, edits);
    for (const { start, end, mask } of edits) {
      const written = text.slice(start, end);
      const isJson = mask.startsWith('"');
      if (isJson && /^[[{]/.test(written)) {
        const value = attempt(() => parseWithMarks(written));
        if (!(value instanceof Error)) this.addData(value, true);
      } else if (!/^(?:true|false|null)$/.test(written))
        this.#add(
          written.includes("\\") ? unescaped(written) : written,
          mask.includes(SECRET_MASK) ? SECRET_MASK : MASK,
        );
    }
  }
}
