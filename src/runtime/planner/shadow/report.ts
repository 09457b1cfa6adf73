// The report of how a shadow policy's plans differ from the real plans, and the counters behind it.
import type { Direction } from "../compare/plans";
import type { ReloadError } from "../load/policy-store";

const MAX_ROWS = 5_000;

export interface ShadowChange<ChangeKind extends string = "widened" | "narrowed"> {
  /** The tool's key. */
  readonly tool: string;
  readonly change: ChangeKind;
  readonly rule: string;
  /** The number of plans with this change. */
  readonly count: number;
}

/** All counts restart when either policy changes. */
export interface ShadowReport {
  /** The revision in force. */
  readonly revision: string;
  /** The candidate's revision, or null if there is no candidate. */
  readonly shadowRevision: string | null;
  /** How many steps were planned under the candidate. */
  readonly plans: number;
  /** How many of those steps got a different plan. */
  readonly differing: number;
  /** How many of those steps the candidate failed to plan. */
  readonly errors: number;
  /** How many sampled steps were not planned, because the queue was full. */
  readonly skipped: number;
  /** Tools with which the model could do more or less, the most frequent change first. */
  readonly changes: readonly ShadowChange[];
  /** Tools that the model would reach by another path, or see with another definition. */
  readonly otherChanges: readonly ShadowChange<"moved" | "reworded">[];
  readonly failures: readonly { readonly code: string; readonly rule: string | null; readonly count: number }[];
  /** True if there were more than 5,000 rows, and the later rows were left out. */
  readonly isTruncated: boolean;
  /** Set while the candidate's files are invalid, and its last valid version is used. */
  readonly lastError: ReloadError | null;
}

export const SHADOW_OUTCOMES = ["same", "differing", "error", "skipped"] as const;

/** The outcome of one step under the candidate. */
export interface ShadowEvent {
  readonly outcome: (typeof SHADOW_OUTCOMES)[number];
  /** The rows that this step added to the report. */
  readonly newRows: readonly ShadowRow[];
}

export type ShadowRow = Omit<ShadowChange<Direction>, "count"> | Omit<ShadowReport["failures"][number], "count">;

/** Counts outcomes and differences for one pair of live and candidate policies. */
export class ShadowTally {
  readonly #counts = { same: 0, differing: 0, error: 0, skipped: 0 };
  readonly #rows = new Map<string, ShadowRow & { count: number }>();
  #isTruncated = false;

  add(outcome: ShadowEvent["outcome"], rows: ReadonlyMap<string, ShadowRow> = new Map()): ShadowEvent {
    this.#counts[outcome]++;
    const newRows: ShadowRow[] = [];
    for (const [key, row] of rows) {
      const known = this.#rows.get(key);
      if (known) known.count++;
      else if (this.#rows.size >= MAX_ROWS) this.#isTruncated = true;
      else {
        this.#rows.set(key, { ...row, count: 1 });
        newRows.push(row);
      }
    }
    return { outcome, newRows };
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

export const rowsByKey = (rows: readonly ShadowRow[]): Map<string, ShadowRow> =>
  new Map(rows.map((row) => [JSON.stringify(row), row]));
