// Converts any JavaScript value to a JSON value. `JSON.stringify` throws on some values, and empties others.
import { types } from "node:util";
import { restoreNumbers } from "./exact-numbers";
import { put, type JsonObject } from "./json";
import { LIMITS } from "./limits";

const ERROR_KEYS = ["name", "message", "cause", "errors"];

/** True for an array or an object literal, even if it comes from another realm. */
function isLiteral(value: object): boolean {
  if (Array.isArray(value)) return true;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

function base64Of(bytes: ArrayBufferLike | ArrayBufferView): string {
  const view = ArrayBuffer.isView(bytes) ? bytes : new Uint8Array(bytes);
  return Buffer.from(view.buffer, view.byteOffset, view.byteLength).toString("base64");
}

/** The result of the value's own `toJSON`, or the value itself if that method is missing or throws. */
function ownFormOf(value: object): unknown {
  try {
    return "toJSON" in value && typeof value.toJSON === "function" ? (value.toJSON as () => unknown)() : value;
  } catch {
    return value;
  }
}

/** The items of a `Map`, `Headers` or the like: an object if the keys allow it, and otherwise a list of pairs. */
function fromEntries(entries: [unknown, unknown][]): unknown {
  const keys = new Set(entries.map(([key]) => key).filter((key) => typeof key === "string"));
  return keys.size === entries.length ? Object.fromEntries(entries as [string, unknown][]) : entries;
}

/** The data of an instance of a class, which its enumerable properties may not hold. */
function dataOf(value: object): unknown {
  if (types.isBoxedPrimitive(value)) return value.valueOf();
  if (types.isSet(value) || types.isTypedArray(value)) return [...(value as Iterable<unknown>)];
  if (types.isNativeError(value) || value instanceof Error)
    return { ...Object.fromEntries(ERROR_KEYS.map((key) => [key, Reflect.get(value, key)])), ...value };
  if (!types.isMap(value) && Object.keys(value).length > 0) return value;
  if (Symbol.iterator in value && "entries" in value) return fromEntries([...(value as Map<unknown, unknown>)]);
  // eslint-disable-next-line @typescript-eslint/no-base-to-string
  const text = String(value);
  return text === "[object Object]" ? `[object ${value.constructor.name}]` : text;
}

/** What stands for an object in JSON. Its members are still to be converted. */
function formOf(value: object): unknown {
  if (isLiteral(value) && !("toJSON" in value)) return value;
  if (types.isUint8Array(value) || types.isAnyArrayBuffer(value) || types.isDataView(value)) return base64Of(value);
  const ownForm = ownFormOf(value);
  return typeof ownForm !== "object" || ownForm === null || isLiteral(ownForm) ? ownForm : dataOf(ownForm);
}

class Converter {
  /**
   * The objects that are being converted, and those that held a cycle. The latter are written only once, because a
   * graph with many cycles has exponentially many paths.
   */
  readonly #visited = new Set<object>();
  #cycles = 0;

  /** Reading a member may run the owner's code, such as a getter. */
  member(owner: object, key: string | number, depth: number): unknown {
    try {
      return this.#convert((owner as JsonObject)[key], depth);
    } catch {
      return "[Unreadable]";
    }
  }

  #convert(value: unknown, depth: number): unknown {
    if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) return String(value);
    if (typeof value === "function" || typeof value === "symbol") return undefined;
    if (typeof value !== "object" || value === null) return value;
    if (depth > LIMITS.resultDepth) return "[Too deep]";
    if (this.#visited.has(value)) {
      this.#cycles++;
      return "[Circular]";
    }
    const cyclesBefore = this.#cycles;
    this.#visited.add(value);
    const json = this.#convertForm(formOf(value), depth + 1);
    if (this.#cycles === cyclesBefore) this.#visited.delete(value);
    return json;
  }

  #convertForm(value: unknown, depth: number): unknown {
    if (typeof value !== "object" || value === null) return this.#convert(value, depth);
    if (Array.isArray(value)) return [...value.keys()].map((index) => this.member(value, index, depth) ?? null);
    const json: JsonObject = {};
    for (const key of Object.keys(value)) {
      const item = this.member(value, key, depth);
      if (item !== undefined) put(json, key, item);
    }
    return json;
  }
}

/**
 * A copy of the value that JSON can express. It never throws. It is undefined for `undefined`, a function or a symbol.
 *
 * @example
 * toJson({ id: 7n, tags: new Set(["a"]), file: Buffer.from("hi") }); // { id: "7", tags: ["a"], file: "aGk=" }
 */
export const toJson = (value: unknown): unknown => new Converter().member([value], 0, 0);

export function toJsonText(value: unknown): string | undefined {
  const json = JSON.stringify(toJson(value)) as string | undefined;
  return json && restoreNumbers(json);
}
