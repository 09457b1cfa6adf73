// Who changed a toggles file, when and why. It lies beside the file.
import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import attempt from "lodash/attempt";
import isError from "lodash/isError";
import { InvalidPolicyError } from "../../util/errors";
import { readDocument } from "../../util/io/files";
import { closed, STRING, validator } from "../../util/validate";
import { diagnoseAll, formatProblem } from "../../core/policy/documents";
import { SECTIONS } from "../../core/policy/toggles";
import { journalPathOf } from "../../runtime/planner/load/recreated-toggles";
import type { Change } from "../../runtime/planner/toggle-edits";

export const JOURNAL_VERSION = 1;

/** Either is unset where the files that it needs did not load. */
export interface Revisions {
  readonly togglesRevision?: string;
  readonly revision?: string;
}

export interface JournalEntry {
  /** From 1. */
  readonly id: number;
  readonly time: string;
  readonly user: string;
  readonly action: string;
  readonly reason?: string;
  readonly before: Revisions;
  readonly after: Revisions;
  readonly changes: readonly Change[];
  /** The id of the entry that it took back. */
  readonly undoes?: number;
}

export interface Journal {
  readonly formatVersion: number;
  /** When the command last made the file where there was none. */
  readonly madeAt?: string;
  /** The file, as the last entry left it. */
  readonly text: string;
  /** Oldest first. */
  readonly entries: readonly JournalEntry[];
}

const ID = { type: "integer", minimum: 0 };
const REVISIONS = closed({ togglesRevision: STRING, revision: STRING });
const CHANGE = {
  ...closed({ scope: STRING, section: { enum: SECTIONS }, name: STRING, from: {}, to: {}, index: ID }),
  if: { required: ["section"] },
  then: { required: ["name"] },
  else: { required: ["scope"] },
};
const ENTRY = closed(
  {
    id: ID,
    time: STRING,
    user: STRING,
    action: STRING,
    reason: STRING,
    before: REVISIONS,
    after: REVISIONS,
    changes: { type: "array", items: CHANGE },
    undoes: ID,
  },
  ["id", "time", "user", "action", "before", "after", "changes"],
);
const validate = validator(
  closed({ formatVersion: ID, madeAt: STRING, text: STRING, entries: { type: "array", items: ENTRY } }, [
    "formatVersion",
    "text",
    "entries",
  ]),
);

/**
 * The journal of a toggles file, if it has one.
 *
 * @throws UnreadableError, InvalidPolicyError
 */
export function readJournal(file: string): Journal | undefined {
  const path = journalPathOf(file);
  if (!existsSync(path)) return undefined;
  const document = readDocument(path);
  const newer = formatProblem(document.value, JOURNAL_VERSION);
  const diagnostics = diagnoseAll(document, newer ? [newer] : validate(document.value));
  if (diagnostics.length > 0) throw new InvalidPolicyError(diagnostics);
  return document.value as Journal;
}

/** Each entry has a line of its own. */
export function journalText({ entries, ...head }: Journal): string {
  const lines = entries.map((entry) => `\n    ${JSON.stringify(entry)}`);
  return `${JSON.stringify(head, null, 2).slice(0, -2)},\n  "entries": [${lines.join(",")}\n  ]\n}\n`;
}

/** The last change that has not been taken back. */
export function lastChange({ entries }: Journal): JournalEntry | undefined {
  const undone = new Set(entries.map(({ undoes }) => undoes));
  return entries.findLast(({ id, undoes, changes }) => undoes === undefined && changes.length > 0 && !undone.has(id));
}

export function currentUser(): string {
  // A container may run as a number that has no account.
  const account = attempt(() => userInfo().username);
  return process.env.SPECPLAN_USER || process.env.SUDO_USER || (isError(account) ? "unknown" : account);
}
