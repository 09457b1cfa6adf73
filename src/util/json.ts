// Type guards and small helpers for JSON values.

export type JsonObject = Record<string, unknown>;

/** The keys and indexes that lead from a document's root to one of its values. */
export type JsonPath = readonly (string | number)[];

/** A shared empty list, which saves an allocation. */
export const NONE: readonly never[] = Object.freeze([]);

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isArray(value: unknown): value is readonly unknown[] {
  return Array.isArray(value);
}

export function isStringArray(value: unknown): value is readonly string[] {
  return isArray(value) && value.every((item) => typeof item === "string");
}

export function toArray<T>(value: T | readonly T[] | undefined): readonly T[] {
  if (value === undefined) return [];
  return Array.isArray(value) ? (value as readonly T[]) : [value as T];
}

/** Reads an untrusted key. Inherited properties are ignored, so `constructor` is an ordinary name. */
export function own<T>(object: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Writes an untrusted key without prototype pollution: `__proto__` is an ordinary name. */
export function put(object: JsonObject, key: string, value: unknown): void {
  if (key === "__proto__") {
    Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
  } else {
    object[key] = value;
  }
}

export function deepFreeze<T>(value: T): T {
  if (typeof value === "object" && value !== null && !Object.isFrozen(value)) {
    Object.values(Object.freeze(value)).forEach(deepFreeze);
  }
  return value;
}

export function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((item) => isDeeperThan(item, levels - 1));
}

/** Deep-merges `top` into a copy of `base`. Objects merge, and any other value is replaced. */
export function overlay(base: unknown, top: unknown): unknown {
  if (!isObject(base) || !isObject(top)) return top === undefined ? base : top;
  const result = { ...base };
  for (const [key, value] of Object.entries(top)) put(result, key, overlay(own(base, key), value));
  return result;
}

/** Leaves out the keys whose value is undefined. */
export function compact<T extends object>(object: T): T {
  const result: JsonObject = {};
  for (const key of Object.keys(object))
    if (object[key as keyof T] !== undefined) put(result, key, object[key as keyof T]);
  return result as T;
}

/**
 * A copy without these keys. Unlike lodash's `omit`, it never reads a key as a path or treats `__proto__` specially.
 */
export function withoutKeys(object: JsonObject, keys: readonly string[]): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));
}

/** `["mcp", "a.b", "tools", 0]` as `mcp["a.b"].tools[0]`. */
export function formatPath(path: JsonPath): string {
  const part = (key: string | number, index: number): string => {
    if (typeof key === "number" || !/^[\w$-]+$/.test(key)) return `[${JSON.stringify(key)}]`;
    return index === 0 ? key : `.${key}`;
  };
  return path.map(part).join("");
}
