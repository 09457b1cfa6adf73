// Objects with sorted keys, so that the same data always serialises to the same bytes.
import { restoreNumbers } from "./exact-numbers";
import { isObject, put, type JsonObject } from "./json";
import { compareUtf8 } from "./text";

export function sortedKeys(object: JsonObject): string[] {
  return Object.keys(object).sort(compareUtf8);
}

/** A copy with sorted keys and each value converted. JavaScript itself still puts integer-like keys first. */
export function mapSorted(object: JsonObject, convert: (value: unknown) => unknown): JsonObject {
  const result: JsonObject = {};
  for (const key of sortedKeys(object)) put(result, key, convert(object[key]));
  return result;
}

export function sortedObject(entries: Iterable<[string, unknown]>): JsonObject {
  return mapSorted(Object.fromEntries(entries), (value) => value);
}

/** JSON text that is the same for equal values, whatever the order of their keys. Stored fingerprints depend on it. */
export function canonicalJson(value: unknown): string {
  const json = JSON.stringify(value, (_, item: unknown) =>
    isObject(item) ? mapSorted(item, (member) => member) : item,
  );
  return json && restoreNumbers(json);
}
