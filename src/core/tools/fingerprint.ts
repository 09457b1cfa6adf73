// A fingerprint is a set of hashes of a tool's definition. A policy stores the fingerprints of the tools that a person
// has reviewed, and so can tell when a server changes one of those tools.
import get from "lodash/get";
import { digest } from "../../util/hash";
import type { JsonObject } from "../../util/json";
import { canonicalJson } from "../../util/sorted-keys";

/** The parts that are hashed separately: each part's letter in a fingerprint, and its paths in the definition. */
const BASIC_PARTS = {
  d: ["description", "title", "_meta.connector_description"],
  i: ["inputSchema"],
  o: ["outputSchema"],
  a: ["annotations"],
};
const CLIENT_PARTS = { m: ["_meta"], c: ["icons"] };
const PARTS = { ...BASIC_PARTS, ...CLIENT_PARTS };
/** The letter of the part that holds every key which no other part names. */
const OTHER_FIELDS = "x";
const NAMED_KEYS = ["name", "description", "title", "inputSchema", "outputSchema", "annotations", "_meta", "icons"];

/** Hashes a JSON value, ignoring the order of keys. At 132 bits, a server cannot construct a collision. */
export function hashJson(value: unknown): string {
  return digest(canonicalJson(value), 22, "sha256", "base64url");
}

export const instructionsHash = (instructions: string): string => instructions.trim() && hashJson(instructions.trim());

/** A part of a definition: its letter, and the values in it by their paths. */
export type FingerprintPart = [letter: string, values: JsonObject];

function presentPart(letter: string, entries: [path: string, value: unknown][]): FingerprintPart[] {
  const found = entries.filter(([, value]) => (value ?? null) !== null);
  return found.length > 0 ? [[letter, Object.fromEntries(found)]] : [];
}

const partsAt = (definition: JsonObject, parts: Record<string, string[]>): FingerprintPart[] =>
  Object.entries(parts).flatMap(([letter, paths]) =>
    presentPart(
      letter,
      paths.map((path) => [path, get(definition, path.split("."))]),
    ),
  );

/** The parts that a model reads, which are those of `tool.fingerprint`. */
export const basicParts = (definition: JsonObject): FingerprintPart[] => partsAt(definition, BASIC_PARTS);

/** The parts that only a client reads. */
export function clientParts(definition: JsonObject): FingerprintPart[] {
  const others = Object.entries(definition).filter(([key]) => !NAMED_KEYS.includes(key));
  return [...partsAt(definition, CLIENT_PARTS), ...presentPart(OTHER_FIELDS, others)];
}

/** Every part, as in `tool.fullFingerprint`. */
export const allParts = (definition: JsonObject): FingerprintPart[] => [
  ...basicParts(definition),
  ...clientParts(definition),
];

/** A tool's fingerprint, such as `get_issue: d.HASH i.HASH`. */
export function fingerprintOf(rawName: string, definition: JsonObject, partsOf = basicParts): string {
  return [`${rawName}:`, ...partsOf(definition).map(([letter, values]) => `${letter}.${hashJson(values)}`)].join(" ");
}

/** Splits a fingerprint into the tool's name and the hash for each part's letter. */
export function readFingerprint(fingerprint: string): { rawName: string; hashes: Map<string, string> } {
  const end = fingerprint.lastIndexOf(":");
  const parts = fingerprint
    .slice(end + 1)
    .split(" ")
    .slice(1);
  return { rawName: fingerprint.slice(0, end), hashes: new Map(parts.map((part) => [part[0]!, part.slice(2)])) };
}

/** The name of a part for reports: `i` gives `inputSchema`. */
export const fingerprintPartName = (letter: string): string => get(PARTS, [letter, 0], "other fields") as string;
