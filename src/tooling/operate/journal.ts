// The journal of a toggles file records who changed the file, when and why. It is stored next to the toggles file.
import { existsSync } from "node:fs";
import { diagnoseAll, formatProblem } from "../../core/policy/documents";
import { SECTIONS } from "../../core/policy/toggles";
import { journalPathOf } from "../../runtime/planner/load/recreated-toggles";
import type { ToggleChange } from "../../runtime/planner/toggle-edits";
import { InvalidPolicyError } from "../../util/errors";
import { readDocument } from "../../util/io/files";
import { closed, STRING, validator } from "../../util/validate";

export const JOURNAL_VERSION = 1;

/** A revision is undefined if the files needed to compute it did not load. */
export interface JournalRevisions {
  readonly togglesRevision?: string;
  readonly revision?: string;
}

export interface JournalEntry {
  /** Entries are numbered from 1. */
  readonly id: number;
  readonly time: string;
  readonly user: string;
  readonly action: string;
  readonly reason?: string;
  readonly before: JournalRevisions;
  readonly after: JournalRevisions;
  readonly changes: readonly ToggleChange[];
  /** The id of the entry that this entry undid. */
  readonly undoes?: number;
}

export interface Journal {
  readonly formatVersion: number;
  /** When `specplan toggle` last created the toggles file because it was missing. */
  readonly madeAt?: string;
  /** The text of the toggles file after the last entry. */
  readonly text: string;
  /** Oldest first. */
  readonly entries: readonly JournalEntry[];
}

const ID_SCHEMA = { type: "integer", minimum: 0 };
const REVISIONS_SCHEMA = closed({ togglesRevision: STRING, revision: STRING });
const CHANGE_SCHEMA = {
  ...closed({ scope: STRING, section: { enum: SECTIONS }, name: STRING, from: {}, to: {}, index: ID_SCHEMA }),
  if: { required: ["section"] },
  then: { required: ["name"] },
  else: { required: ["scope"] },
};
const ENTRY_SCHEMA = closed(
  {
    id: ID_SCHEMA,
    time: STRING,
    user: STRING,
    action: STRING,
    reason: STRING,
    before: REVISIONS_SCHEMA,
    after: REVISIONS_SCHEMA,
    changes: { type: "array", items: CHANGE_SCHEMA },
    undoes: ID_SCHEMA,
  },
  ["id", "time", "user", "action", "before", "after", "changes"],
);
const validate = validator(
  closed({ formatVersion: ID_SCHEMA, madeAt: STRING, text: STRING, entries: { type: "array", items: ENTRY_SCHEMA } }, [
    "formatVersion",
    "text",
    "entries",
  ]),
);

/**
 * Reads the journal of a toggles file. Returns undefined if there is no journal.
 *
 * @throws UnreadableError, InvalidPolicyError
 */
export function readJournal(file: string): Journal | undefined {
  const path = journalPathOf(file);
  if (!existsSync(path)) return undefined;
  const document = readDocument(path);
  const versionProblem = formatProblem(document.value, JOURNAL_VERSION);
  const diagnostics = diagnoseAll(document, versionProblem ? [versionProblem] : validate(document.value));
  if (diagnostics.length > 0) throw new InvalidPolicyError(diagnostics);
  return document.value as Journal;
}

/** Serialises a journal, with each entry on one line. */
export function journalText({ entries, ...head }: Journal): string {
  const lines = entries.map((entry) => `\n    ${JSON.stringify(entry)}`);
  return `${JSON.stringify(head, null, 2).slice(0, -2)},\n  "entries": [${lines.join(",")}\n  ]\n}\n`;
}

/** The latest change that has not been undone. */
export function lastChange({ entries }: Journal): JournalEntry | undefined {
  const undone = new Set(entries.map(({ undoes }) => undoes));
  return entries.findLast(({ id, undoes, changes }) => undoes === undefined && changes.length > 0 && !undone.has(id));
}
