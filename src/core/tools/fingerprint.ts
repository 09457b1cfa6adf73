// Hashes of what a tool says of itself, by which a policy knows that it is the one that someone has read.
import get from "lodash/get";
import { digest } from "../../util/hash";
import { isObject, type JsonObject } from "../../util/json";
import { sortedObject } from "./sorted";

/** Each part's mark in a fingerprint, and its paths in the definition. */
const PARTS = {
  d: ["description", "title", "_meta.connector_description"],
  i: ["inputSchema"],
  o: ["outputSchema"],
  a: ["annotations"],
};

/** 132 bits, so that a server cannot make two texts with one hash. The order of keys does not count. */
export function hashOf(value: unknown): string {
  const json = JSON.stringify(value, (_, item: unknown) =>
    isObject(item) ? sortedObject(Object.entries(item)) : item,
  );
  return digest(json, 22, "sha256", "base64url");
}

export const instructionsHash = (instructions: string): string => instructions.trim() && hashOf(instructions.trim());

/** The parts that a definition has, each by its mark with what stands at its paths. */
export function partsOf(definition: JsonObject): [mark: string, values: JsonObject][] {
  return Object.entries(PARTS).flatMap(([mark, paths]) => {
    const found = paths
      .map((path) => [path, get(definition, path.split("."))] as const)
      .filter(([, value]) => (value ?? null) !== null);
    return found.length > 0 ? [[mark, Object.fromEntries(found)]] : [];
  });
}

/** `get_issue: d.HASH i.HASH` */
export function fingerprintOf(rawName: string, definition: JsonObject): string {
  return [`${rawName}:`, ...partsOf(definition).map(([mark, values]) => `${mark}.${hashOf(values)}`)].join(" ");
}

export function readFingerprint(fingerprint: string): { rawName: string; hashes: Map<string, string> } {
  const end = fingerprint.lastIndexOf(":");
  const parts = fingerprint
    .slice(end + 1)
    .split(" ")
    .slice(1);
  return { rawName: fingerprint.slice(0, end), hashes: new Map(parts.map((part) => [part[0]!, part.slice(2)])) };
}

/** What a report calls the part with this mark. */
export const partName = (mark: string): string => get(PARTS, [mark, 0], mark) as string;
