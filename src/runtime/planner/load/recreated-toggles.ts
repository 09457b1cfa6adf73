// If a toggles file is lost, `specplan toggle` creates a new one. This file detects that case, so that a running
// process does not mistake the missing entries for a deliberate edit.
import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import attempt from "lodash/attempt";
import type { Toggles } from "../../../core/policy/toggles";
import { itemsOf, itemText, liveItemsOf } from "../../../core/policy/toggles/items";
import type { Problem } from "../../../util/diagnostics";
import { readDocument } from "../../../util/io/files";
import { isObject } from "../../../util/json";

const MAX_NAMED_ITEMS = 20;

export const realPathOf = (file: string): string => (existsSync(file) ? realpathSync(file) : resolve(file));

export const journalPathOf = (file: string): string => `${realPathOf(file)}.journal`;

/** When `specplan toggle` last created the file, according to the file's journal. */
export function madeAt(file: string): unknown {
  const journal: unknown = attempt(() => readDocument(journalPathOf(file)).value);
  return isObject(journal) ? journal.madeAt : undefined;
}

/** The command could not know what the lost file held, so a recreated file must not lift any of those toggles. */
export function lossProblem(lastGood: Toggles, recreated: Toggles, now: number): Problem | undefined {
  const kept = itemsOf(recreated);
  const lost = [...liveItemsOf(lastGood, now)].flatMap(([key, item]) => (kept.has(key) ? [] : itemText(item)));
  if (lost.length === 0) return undefined;
  const named = [...lost.slice(0, MAX_NAMED_ITEMS), ...(lost.length > MAX_NAMED_ITEMS ? ["and more"] : [])].join("; ");
  const message = `The file went missing, and was recreated without: ${named}. These stay in force. Put them back in the file before a restart; after that they can be removed as usual.`;
  return { code: "lost_toggles", path: [], message };
}
