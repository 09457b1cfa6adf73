// What a shadow has seen.
import type { ReloadError } from "../load/policy-store";
import type { Direction } from "../compare/plans";

const MOST_ROWS = 5_000;

export interface ShadowChange<Change extends string = "widened" | "narrowed"> {
  /** A key. */
  readonly tool: string;
  readonly change: Change;
  readonly rule: string;
  /** Of plans. */
  readonly count: number;
}

/** It counts from the last change of either policy. */
export interface ShadowReport {
  /** The revision in force. */
  readonly revision: string;
  /** The candidate's, or null if there is none. */
  readonly shadowRevision: string | null;
  /** The steps that were planned under the candidate. */
  readonly plans: number;
  /** Of those, the ones whose plan has any change. */
  readonly differing: number;
  /** Of those, the ones on which the candidate failed. */
  readonly errors: number;
  /** Steps of the sample that were not planned, since too many were waiting. */
  readonly skipped: number;
  /** The most frequent first. */
  readonly changes: readonly ShadowChange[];
  /** Tools that the model would reach in another way, or see with another definition. */
  readonly otherChanges: readonly ShadowChange<"moved" | "reworded">[];
  readonly failures: readonly { readonly code: string; readonly rule: string | null; readonly count: number }[];
  /** There were more than 5,000 rows, and later ones were left out. */
  readonly isTruncated: boolean;
  /** Set while the candidate's files are bad, and its last good version is used. */
  readonly lastError: ReloadError | null;
}

export const SHADOW_OUTCOMES = ["same", "differing", "error", "skipped"] as const;

/** What came of one step. */
export interface ShadowEvent {
  readonly outcome: (typeof SHADOW_OUTCOMES)[number];
  /** The rows that it has added to the report. */
  readonly news: readonly Row[];
}

export type Row = Omit<ShadowChange<Direction>, "count"> | Omit<ShadowReport["failures"][number], "count">;

/** What has been seen under one pair of policies. */
export class Tally {
  readonly #counts = { same: 0, differing: 0, error: 0, skipped: 0 };
  readonly #rows = new Map<string, Row & { count: number }>();
  #isTruncated = false;

  add(outcome: ShadowEvent["outcome"], rows: ReadonlyMap<string, Row> = new Map()): ShadowEvent {
    this.#counts[outcome]++;
    const news: Row[] = [];
    for (const [key, row] of rows) {
      const known = this.#rows.get(key);
      if (known) known.count++;
      else if (this.#rows.size >= MOST_ROWS) this.#isTruncated = true;
      else {
        this.#rows.set(key, { ...row, count: 1 });
        news.push(row);
      }
    }
    return { outcome, news };
  }

  report(): Omit<ShadowReport, "revision" | "shadowRevision" | "lastError"> {
    const { same, differing, error, skipped } = this.#counts;
    const rows = [...this.#rows.values()].map((row) => ({ ...row })).sort((a, b) => b.count - a.count);
    const changed = <C extends string>(...kinds: C[]): ShadowChange<C>[] =>
      rows.filter((row) => "change" in row && kinds.includes(row.change as C)) as ShadowChange<C>[];
    return {
      plans: same + differing + error,
      differing,
      errors: error,
      skipped,
      changes: changed("widened", "narrowed"),
      otherChanges: changed("moved", "reworded"),
      failures: rows.filter((row) => "code" in row),
      isTruncated: this.#isTruncated,
    };
  }
}

export const keyed = (rows: readonly Row[]): Map<string, Row> => new Map(rows.map((row) => [JSON.stringify(row), row]));
