// Masks a JSON value. What has nothing to mask is shared with the original, and not copied.
import { literalOf } from "../../util/exact-numbers";
import { isDeeperThan, put, type JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { toJson } from "../../util/to-json";
import { maskedBytes } from "./bytes";
import { edited, isMask, KeyNames, MASK } from "./masks";
import { Members, type Scanner } from "./members";

/** From this depth on, the walk looks for cycles. */
export const SHALLOW = 16;

export function isPlain(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value);
  const isLiteral =
    prototype === Object.prototype ||
    Array.isArray(value) ||
    prototype === null ||
    Object.getPrototypeOf(prototype) === null;
  return isLiteral && typeof (value as JsonObject).toJSON !== "function";
}

class Walk {
  readonly #ancestors = new Set<object>();

  constructor(
    private readonly scanner: Scanner,
    private readonly maxDepth: number,
  ) {}

  /** @throws if the value has a cycle, is too deep, or has a getter that throws. */
  value(value: unknown, members: Members, depth: number): unknown {
    const literal = literalOf(value);
    if (literal !== undefined) return members.number(literal) ?? value;
    if (typeof value === "string") return edited(value, members.string(value));
    if (typeof value === "number" || typeof value === "bigint") return members.number(String(value)) ?? value;
    if (typeof value !== "object" || value === null) return value;
    if (!isPlain(value)) return this.#instance(value, members, depth);
    if (depth >= SHALLOW) {
      if (depth > this.maxDepth || this.#ancestors.has(value)) throw new RangeError("The value is not a JSON tree.");
      this.#ancestors.add(value);
    }
    const inner = new Members(this.scanner, members.secret);
    const masked = Array.isArray(value)
      ? this.#list(value, inner, depth + 1)
      : this.#object(value as JsonObject, inner, depth + 1);
    if (depth >= SHALLOW) this.#ancestors.delete(value);
    return masked;
  }

  /** A `Map`, an `Error`, a `Buffer` or the like is replaced by its JSON form if that form has something to mask. */
  #instance(value: object, members: Members, depth: number): unknown {
    if (ArrayBuffer.isView(value) && !members.secret) {
      const bytes = Buffer.from(value.buffer, value.byteOffset, value.byteLength);
      const masked = maskedBytes(bytes, (text) => edited(text, this.scanner.string(text)));
      return masked === bytes ? value : masked;
    }
    const json = toJson(value);
    const masked = this.value(json, members, depth);
    return masked === json ? value : masked;
  }

  #list(list: readonly unknown[], members: Members, depth: number): unknown {
    let copy: unknown[] | undefined;
    for (let index = 0; index < list.length; index++) {
      const item = list[index];
      const masked = this.value(item, members, depth);
      if (!Object.is(masked, item)) (copy ??= [...list])[index] = masked;
    }
    return copy ?? list;
  }

  #object(object: JsonObject, members: Members, depth: number): JsonObject {
    let copy: JsonObject | undefined;
    let hasMaskedKey = false;
    // `for…in` reads an object's values much faster than a loop over `Object.keys` does.
    for (const key in object) {
      if (!Object.prototype.hasOwnProperty.call(object, key)) continue;
      const item = object[key];
      const info = this.scanner.key(key);
      members.enter(info);
      hasMaskedKey ||= info.edits.length > 0;
      const isHidden = info.isField && item !== undefined && !(typeof item === "string" && isMask(item));
      const masked = isHidden ? MASK : this.value(item, members, depth);
      if (!Object.is(masked, item)) put((copy ??= { ...object }), key, masked);
    }
    return hasMaskedKey ? this.#withMaskedKeys(copy ?? object) : (copy ?? object);
  }

  #withMaskedKeys(object: JsonObject): JsonObject {
    const keys = Object.keys(object);
    const names = new KeyNames(keys.filter((key) => key.includes("[redacted")));
    const result: JsonObject = {};
    for (const key of keys) {
      const { edits } = this.scanner.key(key);
      put(result, edits.length > 0 ? edited(key, names.numbered(key, edits)) : key, object[key]);
    }
    return result;
  }
}

/** Returns the same value if nothing in it is masked. What lies deeper than the limit on results is cut off. */
export function maskedValue(value: unknown, scanner: Scanner): unknown {
  const walk = (root: unknown, maxDepth: number): unknown =>
    new Walk(scanner, maxDepth).value(root, new Members(scanner, undefined), 0);
  try {
    return walk(value, LIMITS.resultDepth);
  } catch {
    const json = toJson(value);
    const masked = walk(json, Infinity);
    return masked === json && !isDeeperThan(json, LIMITS.resultDepth) ? value : masked;
  }
}
