// Tells a toggles file that `specplan toggle` made in place of a lost one from a file that someone has edited.
import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import attempt from "lodash/attempt";
import type { Problem } from "../../../util/diagnostics";
import { readDocument } from "../../../util/io/files";
import { isObject } from "../../../util/json";
import type { Toggles } from "../../../core/policy/toggles";
import { itemsOf, itemText, liveItemsOf } from "../../../core/policy/toggles/items";

const MOST_NAMED = 20;

export const realPathOf = (file: string): string => (existsSync(file) ? realpathSync(file) : resolve(file));

export const journalPathOf = (file: string): string => `${realPathOf(file)}.journal`;

/** When the command last made the file where there was none, as its journal has it. */
export function madeAt(file: string): unknown {
  const journal: unknown = attempt(() => readDocument(journalPathOf(file)).value);
  return isObject(journal) ? journal.madeAt : undefined;
}

/** The command could not know what the lost file held, so it must not lift any of that. */
export function lossProblem(lastGood: Toggles, remade: Toggles, now: number): Problem | undefined {
  const kept = itemsOf(remade);
  const lost = [...liveItemsOf(lastGood, now)].flatMap(([key, item]) => (kept.has(key) ? [] : itemText(item)));
  if (lost.length === 0) return undefined;
  const named = [...lost.slice(0, MOST_NAMED), ...(lost.length > MOST_NAMED ? ["and more"] : [])].join("; ");
  const message = `The file went missing, and was made anew without: ${named}. These stay in force. Put them back in the file before a restart; after that they can be removed as usual.`;
  return { code: "lost_toggles", path: [], message };
}
