import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { lock } from "proper-lockfile";
import writeFileAtomic from "write-file-atomic";
import type { Diagnostic } from "../common/diagnostics";
import { Document } from "../common/document";
import { InvalidPolicyError, SpecplanError } from "../common/errors";
import { isArray, isObject } from "../common/json";
import { didYouMean, suggest } from "../common/suggest";
import { quote } from "../common/text";
import type { Policy } from "../policy/model";
import { Sources } from "../policy/sources";
import { NAME_LISTS, type NameList } from "../policy/terms";
import { diagnoseToggles, type Switch } from "../policy/toggles";
import { putItem, removeItem } from "./jsonc-edit";

export interface ToggleEdit {
  readonly section: Switch | NameList;
  /** A feature, value or rule; or a glob. */
  readonly name: string;
  /** Undefined unsets it. */
  readonly value: unknown;
}

export interface EditResult {
  readonly before: Document;
  readonly after: Document;
  readonly created: boolean;
  /** Problems that the file had already, and still has. */
  readonly remaining: readonly Diagnostic[];
}

export const isList = (section: unknown): section is NameList => NAME_LISTS.includes(section as NameList);

/** Adding to a list or removing an entry needs no policy to be safe. */
export const isAlwaysSafe = ({ section, value }: ToggleEdit): boolean => isList(section) || value === undefined;

function applyEdit(document: Document, { section, name, value }: ToggleEdit): Document {
  const { file, text, value: toggles } = document;
  const items = isObject(toggles) ? (toggles[section] ?? (isList(section) ? [] : {})) : undefined;
  if (!(isList(section) ? isArray(items) : isObject(items))) throw new InvalidPolicyError(diagnoseToggles(document));
  const names = isArray(items) ? items.map(String) : Object.keys(items as object);

  if (value !== undefined) {
    if (!isList(section)) return new Document(file, putItem(text, section, name, value));
    return names.includes(name) ? document : new Document(file, putItem(text, section, undefined, name));
  }
  if (!names.includes(name))
    throw new SpecplanError(
      "invalid_call",
      `${file} has no ${quote(name)} under ${quote(section)}.${didYouMean(suggest(name, names))}`,
    );
  const removed = new Document(file, removeItem(text, [section, isList(section) ? names.indexOf(name) : name]));
  return names.indexOf(name) === names.lastIndexOf(name) ? removed : applyEdit(removed, { section, name, value });
}

/** An edit that is always safe may go ahead in a file with other faults. No edit may add one. */
function edited(file: string, edits: readonly ToggleEdit[], policy: Policy | undefined): EditResult {
  const created = !existsSync(file);
  const before = created ? new Document(file, "{\n}\n") : new Sources().read(file, file, false);
  const after = edits.reduce(applyEdit, before);
  const known = new Set(diagnoseToggles(before, policy).map(({ message }) => message));
  const remaining = diagnoseToggles(after, policy);
  const mayStay = edits.every(isAlwaysSafe);
  if (
    remaining.some(
      ({ code, message }) => !mayStay || !known.has(message) || code === "newer_format" || code === "duplicate_key",
    )
  )
    throw new InvalidPolicyError(remaining);
  return { before, after, created, remaining };
}

/**
 * Validates the edited file, then replaces it in one step. A lock keeps two editors from losing each other's change.
 *
 * @param policy Without one, names cannot be checked.
 */
export async function editToggles(
  file: string,
  edits: readonly ToggleEdit[],
  policy: Policy | undefined,
  dryRun = false,
): Promise<EditResult> {
  if (dryRun) return edited(file, edits, policy);
  const real = existsSync(file) ? realpathSync(file) : resolve(file);
  // A lock left by a process that was killed goes stale after ten seconds, so waiting lasts longer than that.
  const release = await lock(real, {
    realpath: false,
    retries: { retries: 300, minTimeout: 20, maxTimeout: 60, randomize: true },
  });
  try {
    const result = edited(file, edits, policy);
    if (result.after !== result.before) await writeFileAtomic(real, result.after.text);
    return result;
  } finally {
    await release();
  }
}
