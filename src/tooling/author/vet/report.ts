// The report that `vet` prints: what has changed in each server since it was last vetted.
import type { PreparedCatalog } from "../../../core/step/catalog";
import type { ToolRecord } from "../../../core/step/frozen-copy";
import {
  allParts,
  basicParts,
  clientParts,
  fingerprintOf,
  hashJson,
  instructionsHash,
  fingerprintPartName,
  readFingerprint,
  type FingerprintPart,
} from "../../../core/tools/fingerprint";
import type { JsonObject } from "../../../util/json";
import { plural, quote, visible } from "../../../util/text";
import type { VettedServer, VettedServers } from "./layer";

/**
 * Quotes a server's text in full. Each line gets a prefix, so that the server cannot imitate the report's own lines.
 */
function quoted(label: string, value: unknown): string[] {
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  return [`    ${label}:`, ...text.split("\n").map((line) => `    | ${line}`)];
}

const partLines = (parts: readonly FingerprintPart[]): string[] =>
  parts.flatMap(([, values]) => Object.entries(values).flatMap(([path, value]) => quoted(path, value)));

/** @param before The hash of each part of the tool's definition when it was vetted. Undefined for a new tool. */
function toolLines(
  name: string,
  parts: readonly FingerprintPart[],
  before: ReadonlyMap<string, string> | undefined,
): string[] {
  const changed = parts.filter(([letter, values]) => before?.get(letter) !== hashJson(values));
  const removed = [...(before?.keys() ?? [])].filter((letter) => !parts.some(([each]) => each === letter));
  const summary = [
    ...changed.map(([letter]) => fingerprintPartName(letter)),
    ...removed.map((letter) => `${fingerprintPartName(letter)} removed`),
  ];
  return [before ? `  changed  ${name}: ${summary.join(", ")}` : `  new      ${name}`, ...partLines(changed)];
}

/** The fields of a tool that a layer of the earlier form has no hash of. They may have changed at any time. */
function unvettedLines({ name, definition }: ToolRecord): string[] {
  const parts = clientParts(definition);
  const names = parts.map(([letter]) => fingerprintPartName(letter)).join(", ");
  return parts.length > 0 ? [`  unvetted ${name}: ${names}`, ...partLines(parts)] : [];
}

/** An access tool's own texts are specplan's, so the report shows only the server's prompts or resource templates. */
function accessLines({ name, definition }: ToolRecord, isNew: boolean): string[] {
  const [label, items] = Object.entries(definition._meta as Record<string, JsonObject[]>)[0]!;
  return [
    isNew ? `  new      ${name}` : `  changed  ${name}: ${label}`,
    ...(items.length > 0 ? items.flatMap((item, index) => quoted(`${label}[${index}]`, item)) : [`    ${label}: none`]),
  ];
}

function instructionLines(before: VettedServer, { instructions }: PreparedCatalog): string[] {
  const hash = instructionsHash(instructions);
  if (hash === before.instructions) return [];
  if (hash === "") return ["  changed  instructions removed"];
  return ["  changed  the instructions", ...quoted("instructions", instructions)];
}

function changesOf(before: VettedServer, catalog: PreparedCatalog): string[] {
  const { records, accessRecords } = catalog;
  const known = new Set(before.tools);
  const hashes = new Map(before.tools.map(readFingerprint).map((tool) => [tool.rawName, tool.hashes]));
  const names = new Set([...records, ...accessRecords].map(({ name }) => name));
  const changesOfTool = (record: ToolRecord): string[] => {
    const { name, definition } = record;
    const isCovered = before.coversAllFields || !hashes.has(name);
    const partsOf = isCovered ? allParts : basicParts;
    const changes = known.has(fingerprintOf(name, definition, partsOf))
      ? []
      : toolLines(name, partsOf(definition), hashes.get(name));
    return isCovered ? changes : [...changes, ...unvettedLines(record)];
  };
  return [
    ...instructionLines(before, catalog),
    ...records.flatMap(changesOfTool),
    ...accessRecords
      .filter(({ name, definition }) => !known.has(fingerprintOf(name, definition, allParts)))
      .flatMap((record) => accessLines(record, !hashes.has(record.name))),
    ...[...hashes.keys()].filter((name) => !names.has(name)).map((name) => `  removed  ${name}`),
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
      ...(changes ?? [...catalog.records, ...catalog.accessRecords].map(({ name }) => `  new      ${name}`)),
    ].map(visible),
  };
}

/** Names the servers whose tools can change the fields that only a client reads, and stay allowed. */
export function coverageNotes(servers: VettedServers): string[] {
  const names = [...servers].filter(([, { coversAllFields }]) => !coversAllFields).map(([name]) => quote(name));
  if (names.length === 0) return [];
  return [
    visible(`The layer does not cover the _meta, icons and other fields of the tools of ${names.join(", ")}.`),
    "To cover those fields, vet each of these servers again without --check.",
  ];
}
