// Reads a call's arguments. No message here quotes a value, since that may be a secret.
import { getOrInsert } from "../../util/caches";
import { formatPath, isArray, isObject, type JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { abbreviate, byteLength, printable, quote } from "../../util/text";
import { say, type Wording } from "../policy/wording";
import type { Renames } from "../tools/rename-parameters";

/** What the model is to mend. */
export class BadArguments extends Error {}

function refuse(sentence: string, values: Parameters<typeof say>[1] = {}): never {
  throw new BadArguments(say(sentence, values));
}

function parsed(given: unknown, wording: Wording): unknown {
  if (typeof given !== "string") return given ?? {};
  if (given.length > LIMITS.argumentBytes) refuse(wording.tooLarge, { limit: LIMITS.argumentBytes });
  try {
    // For a tool with no parameters, some models write nothing at all.
    return given.trim() === "" ? {} : JSON.parse(given);
  } catch {
    return undefined;
  }
}

/**
 * A copy of the arguments as plain JSON, so that what is judged cannot change before it runs.
 *
 * @param given An object, or JSON text.
 * @throws BadArguments
 */
export function readArguments(given: unknown, wording: Wording): { value: JsonObject; bytes: number } {
  const path: (string | number)[] = [];
  let bytes = 0;
  const spend = (part: unknown): void => {
    bytes += typeof part === "string" ? byteLength(part) + 2 : 2;
    if (bytes > LIMITS.argumentBytes) refuse(wording.tooLarge, { limit: LIMITS.argumentBytes });
  };
  const copyAt = (key: string | number, item: unknown): unknown => {
    if (key === "__proto__") refuse(wording.unsafeKey, { key: quote(key) });
    if (path.push(key) > LIMITS.depth) refuse(wording.tooDeep, { limit: LIMITS.depth });
    if (typeof key === "string") spend(key);
    const copied = copy(item);
    path.pop();
    return copied;
  };
  const copy = (value: unknown): unknown => {
    spend(value);
    if (value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value))
      return value;
    if (isArray(value)) return Array.from(value, (item, index) => copyAt(index, item));
    if (Object.prototype.toString.call(value) !== "[object Object]")
      refuse(wording.notJson, { path: printable(abbreviate(formatPath(path), 200)) || "It" });
    const result: JsonObject = {};
    for (const key of Object.keys(value as JsonObject)) {
      const item = (value as JsonObject)[key];
      if (item !== undefined) result[key] = copyAt(key, item);
    }
    return result;
  };
  const value = parsed(given, wording);
  if (!isObject(value)) refuse(wording.notAnObject);
  return { value: copy(value) as JsonObject, bytes };
}

/**
 * The arguments under the tool's own names, which a caller may also use.
 *
 * @throws BadArguments
 */
export function withOwnNames(given: JsonObject, renames: Renames, wording: Wording): JsonObject {
  const entries = Object.entries(given).map(([key, value]) => {
    const name = renames.get(key) ?? key;
    if (name !== key && Object.hasOwn(given, name)) refuse(wording.twoNames, { key: quote(name), name: quote(key) });
    return [name, value];
  });
  return Object.fromEntries(entries) as JsonObject;
}

/** By way of upper case, so that `ſ` and the Kelvin sign fold as servers fold them. */
const folded = (name: string): string => name.toUpperCase().toLowerCase();

/** The names that matter in one object of the arguments. Some servers take a key in any letter case for one of them. */
export class KnownKeys {
  readonly #byFold = new Map<string, Set<string>>();
  readonly #within = new Map<string, KnownKeys>();
  readonly #parameters: ReadonlySet<string>;

  /** @param paths Ways into the object that rules depend on. */
  constructor(parameters: readonly string[] = [], paths: readonly (readonly string[])[] = []) {
    this.#parameters = new Set(parameters);
    for (const path of [...parameters.map((name) => [name]), ...paths]) this.#add(path);
  }

  #add([name, ...rest]: readonly string[]): void {
    if (name === undefined) return;
    getOrInsert(this.#byFold, folded(name), () => new Set()).add(name);
    if (rest.length > 0) getOrInsert(this.#within, name, () => new KnownKeys()).#add(rest);
  }

  /** @throws BadArguments */
  check(value: unknown, wording: Wording): void {
    if (typeof value !== "object" || value === null) return;
    for (const key of Object.keys(value)) {
      for (const name of this.#byFold.get(folded(key)) ?? []) {
        // A tool that has both spellings tells them apart.
        if (name !== key && !(this.#parameters.has(name) && this.#parameters.has(key)))
          refuse(wording.wrongCase, { key: quote(key), name: quote(name) });
      }
      this.#within.get(key)?.check((value as JsonObject)[key], wording);
    }
  }
}
