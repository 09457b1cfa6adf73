// The checks that apply to every policy file: packs, rule files, toggles and tests.
import type { Diagnostic, Problem } from "../../util/diagnostics";
import { JsonDocument } from "../../util/document";
import { LimitExceededError } from "../../util/errors";
import { isObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { FORMAT_VERSION } from "./file-schemas";

/** @throws UnreadableError, LimitExceededError */
export function policyDocument(name: string, text: string): JsonDocument {
  const document = new JsonDocument(name, text);
  if (document.depth > LIMITS.depth) throw new LimitExceededError(name, LIMITS.depth, "levels of nesting");
  return document;
}

/** A file in a newer format cannot be checked any further, so callers report only this problem. */
export function formatProblem(value: unknown, newest = FORMAT_VERSION): Problem | undefined {
  const version = isObject(value) ? value.formatVersion : undefined;
  if (typeof version !== "number" || version <= newest) return undefined;
  const message = `This is format version ${version}, and this release of specplan reads up to version ${newest}. Upgrade specplan.`;
  return { code: "newer_format", path: ["formatVersion"], message };
}

/** The problems as diagnostics with positions, after any duplicate keys that the parser found. */
export function diagnoseAll(document: JsonDocument, problems: readonly Problem[]): Diagnostic[] {
  return [...document.duplicateKeys, ...problems.map((problem) => document.diagnose(problem))];
}
