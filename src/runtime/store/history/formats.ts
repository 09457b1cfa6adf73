// What the store keeps for history facts, labels and the user's words. A change here needs a migration.
//
// Each stored value is a *cell*. A conversation may have tens of thousands of cells, such as a count for each order.
// They are spread by their keys over 2,048 *pages*, so that a call reads and writes only a small record.
import type { Value } from "../../../core/policy/terms";
import { quote } from "../../../util/text";
import { BOOLEAN, closed, listOf, STRING, STRINGS } from "../../../util/validate";
import { RecordType, type RecordRef } from "../records";
import { COUNT, TIME, tupleOf } from "../schemas";

export const PAGE_COUNT = 2_048;

/** Each tool that has been booked, with the number of its calls and the time of the latest if that is known. */
export type ToolCalls = readonly (readonly [tool: string, count: number, calledAt?: number])[];

export const TOOL_CALLS = listOf({ ...tupleOf(STRING, COUNT, TIME), minItems: 2 });

/** How many calls a tracker has accounted for, how many of those it has missed, and when the last of those was. */
export type Coverage = readonly [tracker: string, seen: number, missed: number, missedAt: number];

/** The part of a conversation's record that says what its history holds. */
export interface HistorySummary {
  readonly coverage: readonly Coverage[];
  /** Each label, with the number of times that it was added for certain, and in doubt. */
  readonly labels: readonly (readonly [name: string, certain: number, inDoubt: number])[];
  /** One bit for each page that exists, in hexadecimal. A page that has its bit and is not in the store is damage. */
  readonly pages: string;
  readonly bytes: number;
  /** When the pages expire, which is always after the conversation does. */
  readonly expiresAt: number;
}

const SUMMARY_KEYS = {
  coverage: listOf(tupleOf(STRING, COUNT, COUNT, TIME)),
  labels: listOf(tupleOf(STRING, COUNT, COUNT)),
  pages: { ...STRING, pattern: `^[0-9a-f]{1,${PAGE_COUNT / 4}}$` },
  bytes: COUNT,
  expiresAt: TIME,
};
export const HISTORY_SUMMARY = closed(SUMMARY_KEYS, Object.keys(SUMMARY_KEYS));

/** Calls that are counted together: when the last was made, their total, and how many had an unknown amount. */
export type Slot = readonly [at: number, total: string, unknown: number];

/** One stored value. Its kind decides which key it has. */
export interface Cell {
  /** A count or a sum, oldest first. With no window there is one slot. */
  readonly slots?: readonly Slot[];
  /** The latest result. `missed` is as in `Coverage` at that time, and a null value is unknown. */
  readonly latest?: readonly [at: number, missed: number, value: Value | null];
  /** The values of all results, each once. With a window, `times` has the time at which each was last seen. */
  readonly values?: readonly string[];
  readonly times?: readonly number[];
  /** When a value was last left out of `values`, because it was unknown or did not fit. */
  readonly incompleteAt?: number;
}

const DECIMAL = { ...STRING, pattern: "^\\d+(\\.\\d+)?(e[+-]\\d{1,3})?$" };
const CELL_KEYS = {
  slots: listOf(tupleOf(TIME, DECIMAL, COUNT)),
  latest: tupleOf(TIME, COUNT, {}),
  values: STRINGS,
  times: listOf(TIME),
  incompleteAt: TIME,
};

export interface Page {
  readonly cells: readonly (readonly [key: string, cell: Cell])[];
}

const CELLS = listOf(tupleOf({ ...STRING, pattern: "^[0-9a-f]{3}" }, closed(CELL_KEYS)));
const PAGES = new RecordType<Page>("history", { cells: CELLS });

/** The cells that all conversations share, each in a record of its own. */
export const SHARED_CELLS = new RecordType<Cell>("total", CELL_KEYS, Object.keys(CELL_KEYS) as (keyof Cell)[]);

export const pageRef = (conversation: string, page: number): RecordRef<Page> =>
  PAGES.ref(`the history of the conversation ${quote(conversation)}`, conversation, String(page));

export const sharedCellRef = (key: string): RecordRef<Cell> => SHARED_CELLS.ref('a total with "per"', key);

/** A conversation's whole history, as part of a session's saved state. */
export interface SavedHistory {
  readonly calls: ToolCalls;
  readonly coverage: HistorySummary["coverage"];
  readonly labels: HistorySummary["labels"];
  readonly cells: Page["cells"];
}

const SAVED_KEYS = {
  calls: TOOL_CALLS,
  coverage: SUMMARY_KEYS.coverage,
  labels: SUMMARY_KEYS.labels,
  cells: CELLS,
};
export const SAVED_HISTORY = closed(SAVED_KEYS, Object.keys(SAVED_KEYS));

const TRACKER = closed({ id: STRING, calls: STRINGS, readsResults: BOOLEAN }, ["id", "calls", "readsResults"]);
const ADDRESS = closed(
  { key: STRING, kind: { enum: ["count", "sum"] }, tracker: TRACKER, withinMs: TIME, isShared: BOOLEAN },
  ["key", "kind", "tracker", "isShared"],
);
const EFFECT_KEYS = {
  trackers: listOf(TRACKER),
  amounts: listOf(closed({ cell: ADDRESS, amount: { ...DECIMAL, type: ["string", "null"] } }, ["cell", "amount"])),
  labels: listOf(closed({ name: STRING, isCertain: BOOLEAN }, ["name", "isCertain"])),
  mayHaveRun: BOOLEAN,
};
export const CALL_EFFECTS = closed(EFFECT_KEYS, Object.keys(EFFECT_KEYS));
