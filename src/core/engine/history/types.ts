// The interface between the engine and a conversation's history. The engine asks for the stored values that its rules
// need, and says what a call or a result adds. It has no clock and no store of its own.
import type { HistoryDefinition } from "../../policy/model";
import type { Value } from "../../policy/terms";

/** A history fact or a label, as something that has to see each call to some tools. */
export interface Tracker {
  readonly id: string;
  /** Globs of tool keys. */
  readonly calls: readonly string[];
  /** True if the tracker has to see each call's result too. */
  readonly readsResults: boolean;
}

/** The address of one stored value. A history fact has a cell for each value of its `same` and `per`. */
export interface CellAddress {
  /** A hash, in hexadecimal digits. */
  readonly key: string;
  readonly kind: HistoryDefinition["kind"];
  readonly tracker: Tracker;
  readonly withinMs?: number;
  /** True if all conversations share the cell, because the fact has `per`. */
  readonly isShared: boolean;
}

/**
 * - `untracked`: a call that the fact should read was made while the policy lacked the fact, or the store was full.
 * - `unreadable`: an earlier call had a value that was missing, invalid, too large or withheld.
 */
export type UnknownCause = "untracked" | "unreadable";

/** A count or a sum is a decimal number as text. `value` is undefined if there has been no result to read. */
export type CellValue =
  { readonly value: Value | undefined; readonly unknown?: undefined } | { readonly unknown: UnknownCause };

export interface UserWords {
  /** The text of each of the user's messages, oldest first. */
  readonly messages: readonly string[];
  /** True if some messages were too large to keep. */
  readonly hasGaps: boolean;
}

export interface HistoryQuery {
  readonly cells: readonly CellAddress[];
  /** The trackers of the labels that the policy can add. Empty if no rule reads the labels. */
  readonly labels: readonly Tracker[];
  readonly needsUserWords: boolean;
}

export interface HistoryAnswer {
  /** One value for each cell of the query. */
  readonly cells: readonly CellValue[];
  /** The key of each tool that the history has had a call to. Calls to any other tool are not in the cells. */
  readonly recordedTools: ReadonlySet<string>;
  readonly labels: readonly AddedLabel[];
  /** The ids of the query's labels that have missed a call. */
  readonly untrackedLabels: readonly string[];
  readonly userWords: UserWords | undefined;
}

export interface History {
  read(query: HistoryQuery): Promise<HistoryAnswer>;
}

export interface AddedLabel {
  readonly name: string;
  /** False if the rule fired only because a fact was unknown. Such a label can stop a call, and never permits one. */
  readonly isCertain: boolean;
}

/** What a call adds to the history when it starts. This is plain JSON, because an open call is stored with it. */
export interface CallEffects {
  readonly trackers: readonly Tracker[];
  /** Each amount is a decimal number as text, or null if it is unknown. */
  readonly amounts: readonly { readonly cell: CellAddress; readonly amount: string | null }[];
  readonly labels: readonly AddedLabel[];
  /** True if the host says that the tool has run before, or may have. */
  readonly mayHaveRun: boolean;
}

/** What a result adds to the history. */
export interface ResultEffects {
  /** The trackers that have seen the result. */
  readonly trackers: readonly Tracker[];
  /** A value is null if it is unknown. */
  readonly values: readonly { readonly cell: CellAddress; readonly value: Value | null }[];
  readonly labels: readonly AddedLabel[];
}

/** Resolves to true if the rules decide as they did before, on a history that may have changed since. */
export type Recheck = (history: History) => Promise<boolean>;
