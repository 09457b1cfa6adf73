// Collects the values that are masked because of their keys, so that their copies elsewhere can be masked too.
import attempt from "lodash/attempt";
import { LIMITS } from "../../util/limits";
import { toJson } from "../../util/to-json";
import { unescaped } from "./escapes";
import { isPlain } from "./json-value";
import { isMask, MASK, SECRET_MASK, type Edit, type Finder } from "./masks";
import type { Scanner } from "./members";
import { isSecretValue } from "./secret-names";

export class NamedValues {
  /** The mask of each value. */
  readonly masks = new Map<string, string>();
  /** The deep objects that have been read, outside and inside the values of fields. */
  readonly #seen = [new Set<object>(), new Set<object>()] as const;

  constructor(private readonly scanner: Scanner) {}

  #add(value: string, mask: string): void {
    const trimmed = value.trim();
    // A single character says little, and is in every text.
    if (trimmed.length > 1 && !isMask(trimmed)) this.masks.set(trimmed, mask);
  }

  /** @param isHidden True inside the value of a field. */
  addData(value: unknown, isHidden = false, depth = 0): void {
    if (typeof value !== "object") {
      if (isHidden && (typeof value === "string" || typeof value === "number" || typeof value === "bigint"))
        this.#add(String(value), MASK);
      return;
    }
    if (value === null || depth > LIMITS.resultDepth) return;
    if (!isPlain(value)) return this.addData(toJson(value), isHidden, depth + 1);
    // A cycle soon gets this deep, and most data does not.
    if (depth > 4) {
      const seen = this.#seen[isHidden ? 1 : 0];
      if (seen.has(value)) return;
      seen.add(value);
    }
    if (Array.isArray(value)) for (const item of value) this.addData(item, isHidden, depth + 1);
    else
      for (const key of Object.keys(value)) {
        const [item, { isField, secret }] = [Reflect.get(value, key) as unknown, this.scanner.key(key)];
        if (secret && !isField && typeof item === "string" && isSecretValue(secret, item)) this.#add(item, SECRET_MASK);
        else this.addData(item, isHidden || isField, depth + 1);
      }
  }

  /** @param finders Each finds the values of some keys. */
  addText(text: string, finders: readonly Finder[]): void {
    const edits: Edit[] = [];
    for (const find of finders) find(text, edits);
    for (const { start, end, mask } of edits) {
      const written = text.slice(start, end);
      const isJson = mask.startsWith('"');
      if (isJson && /^[[{]/.test(written)) {
        const value = attempt(() => JSON.parse(written) as unknown);
        if (!(value instanceof Error)) this.addData(value, true);
      } else if (!/^(?:true|false|null)$/.test(written))
        this.#add(
          written.includes("\\") ? unescaped(written) : written,
          mask.includes(SECRET_MASK) ? SECRET_MASK : MASK,
        );
    }
  }
}
