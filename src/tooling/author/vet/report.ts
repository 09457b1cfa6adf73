// The report that `vet` prints: what has changed in each server since it was last vetted.
import type { PreparedCatalog } from "../../../core/step/catalog";
import {
  fingerprintOf,
  hashJson,
  instructionsHash,
  fingerprintPartName,
  fingerprintParts,
  readFingerprint,
} from "../../../core/tools/fingerprint";
import type { JsonObject } from "../../../util/json";
import { plural, visible } from "../../../util/text";
import type { VettedServer } from "./layer";

/**
 * Quotes a server's text in full. Each line gets a prefix, so that the server cannot imitate the report's own lines.
 */
function quoted(label: string, value: unknown): string[] {
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  return [`    ${label}:`, ...text.split("\n").map((line) => `    | ${line}`)];
}

/** @param before The hash of each part of the tool's definition when it was vetted. Undefined for a new tool. */
function toolLines(name: string, definition: JsonObject, before: ReadonlyMap<string, string> | undefined): string[] {
  const parts = new Map(fingerprintParts(definition));
  const changed = [...parts].filter(([part, values]) => before?.get(part) !== hashJson(values));
  const removed = [...(before?.keys() ?? [])].filter((part) => !parts.has(part));
  const summary = [
    ...changed.map(([part]) => fingerprintPartName(part)),
    ...removed.map((part) => `${fingerprintPartName(part)} removed`),
  ];
  return [
    before ? `  changed  ${name}: ${summary.join(", ")}` : `  new      ${name}`,
    ...changed.flatMap(([, values]) => Object.entries(values).flatMap(([path, value]) => quoted(path, value))),
  ];
}

function changesOf(before: VettedServer, catalog: PreparedCatalog): string[] {
  const [known, fingerprints] = [new Set(before.tools), before.tools.map(readFingerprint)];
  const hashes = new Map(fingerprints.map((tool) => [tool.rawName, tool.hashes]));
  const [hash, names] = [instructionsHash(catalog.instructions), new Set(catalog.records.map(({ name }) => name))];
  const instructions =
    hash === ""
      ? ["  changed  instructions removed"]
      : ["  changed  the instructions", ...quoted("instructions", catalog.instructions)];
  return [
    ...(hash === before.instructions ? [] : instructions),
    ...catalog.records.flatMap(({ name, definition }) =>
      known.has(fingerprintOf(name, definition)) ? [] : toolLines(name, definition, hashes.get(name)),
    ),
    ...fingerprints.filter(({ rawName }) => !names.has(rawName)).map(({ rawName }) => `  removed  ${rawName}`),
  ];
}

/**
 * Lists what has changed since the server was vetted, with the new text. Invisible characters in each line are escaped.
 */
export function vetReport(
  server: string,
  before: VettedServer | undefined,
  catalog: PreparedCatalog,
): { hasChanged: boolean; lines: string[] } {
  const changes = before && changesOf(before, catalog);
  const hasChanged = changes?.length !== 0;
  const state = !changes ? "not vetted before" : hasChanged ? "changed" : "no change";
  return {
    hasChanged,
    lines: [
      `${server}: ${plural(catalog.records.length, "tool")}, ${state}`,
      ...(changes ?? catalog.records.map(({ name }) => `  new      ${name}`)),
    ].map(visible),
  };
}
