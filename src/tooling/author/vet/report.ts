import type { JsonObject } from "../../../util/json";
import { plural, visible } from "../../../util/text";
import {
  fingerprintOf,
  hashOf,
  instructionsHash,
  partName,
  partsOf,
  readFingerprint,
} from "../../../core/tools/fingerprint";
import type { PreparedCatalog } from "../../../core/step/catalog";
import type { VettedServer } from "./layer";

/** A server's own words, in full. Each line is marked, so that none can pass for the report's. */
function quoted(label: string, value: unknown): string[] {
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  return [`    ${label}:`, ...text.split("\n").map((line) => `    | ${line}`)];
}

/** @param before The hashes of its parts as they were vetted. Undefined for a new tool. */
function toolLines(name: string, definition: JsonObject, before: ReadonlyMap<string, string> | undefined): string[] {
  const parts = new Map(partsOf(definition));
  const changed = [...parts].filter(([mark, values]) => before?.get(mark) !== hashOf(values));
  const gone = [...(before?.keys() ?? [])].filter((mark) => !parts.has(mark));
  const what = [...changed.map(([mark]) => partName(mark)), ...gone.map((mark) => `no more ${partName(mark)}`)];
  return [
    before ? `  changed  ${name}: ${what.join(", ")}` : `  new      ${name}`,
    ...changed.flatMap(([, values]) => Object.entries(values).flatMap(([path, value]) => quoted(path, value))),
  ];
}

function changesOf(before: VettedServer, catalog: PreparedCatalog): string[] {
  const [known, read] = [new Set(before.tools), before.tools.map(readFingerprint)];
  const hashes = new Map(read.map((tool) => [tool.rawName, tool.hashes]));
  const [hash, names] = [instructionsHash(catalog.instructions), new Set(catalog.records.map(({ name }) => name))];
  const instructions =
    hash === ""
      ? ["  changed  no more instructions"]
      : ["  changed  the instructions", ...quoted("instructions", catalog.instructions)];
  return [
    ...(hash === before.instructions ? [] : instructions),
    ...catalog.records.flatMap(({ name, definition }) =>
      known.has(fingerprintOf(name, definition)) ? [] : toolLines(name, definition, hashes.get(name)),
    ),
    ...read.filter(({ rawName }) => !names.has(rawName)).map(({ rawName }) => `  removed  ${rawName}`),
  ];
}

/** What differs from a server as it was vetted, with what now stands there. Each line is safe to print. */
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
