// A conversation's history within one transaction. It answers the engine's queries, and adds calls and results.
//
// A history fact is right only if it has seen every call that it should read. So the record counts the calls to each
// tool, and each tracker counts the calls that it has seen. If the two differ, the tracker has missed a call.
import sumBy from "lodash/sumBy";
import uniqBy from "lodash/uniqBy";
import type {
  AddedLabel,
  CallEffects,
  CellAddress,
  CellValue,
  History,
  HistoryAnswer,
  HistoryQuery,
  ResultEffects,
  Tracker,
} from "../../../core/engine";
import { digest } from "../../../util/hash";
import { NONE } from "../../../util/json";
import { LIMITS } from "../../../util/limits";
import { jsonBytes } from "../../../util/text";
import type { Transaction } from "../database";
import { MAX_TTL_MS } from "../records";
import {
  sharedCellRef,
  type Cell,
  type Coverage,
  type HistorySummary,
  type SavedHistory,
  type ToolCalls,
} from "./formats";
import { gatheredValues, userWordsIn, withGathered, withUserMessages } from "./lists";
import { Pages, type PageRefs } from "./pages";
import { callsMatching, withCall, withoutCall } from "./tool-calls";
import { isInWindow, totalOf, withAmount, withoutAmount } from "./totals";

const EMPTY_SUMMARY: HistorySummary = { coverage: NONE, labels: NONE, pages: "0", bytes: 0, expiresAt: 0 };
const EMPTY_CELL: Cell = {};
const USER_WORDS = { key: digest("user", 32), isShared: false };
/** A shared cell outlives its window by this much, in case the clocks of the replicas and the store differ. */
const SHARED_MARGIN_MS = 60_000;

type Place = Pick<CellAddress, "key" | "isShared" | "withinMs">;

/** The fields of a conversation's record that hold its history. */
export interface HistoryFields {
  readonly usedAt: number;
  calls: ToolCalls;
  /** Unset while the policy has needed nothing but `calls`. */
  history?: HistorySummary;
}

const bytesOf = (key: string, cell: Cell): number => (cell === EMPTY_CELL ? 0 : key.length + jsonBytes(cell));

export class StoredHistory implements History {
  readonly #refs: PageRefs;
  readonly #pages: Pages;
  /** The shared cells that this transaction has read or changed. */
  readonly #shared = new Map<string, { readonly cell: Cell; readonly withinMs?: number }>();

  /** @param record Changes are assigned to its fields. Nothing else is written until `save`. */
  constructor(
    private readonly transaction: Transaction,
    private readonly record: HistoryFields,
    refs: PageRefs,
    readonly now: number,
    pages = new Pages(transaction, refs, record.history),
  ) {
    [this.#refs, this.#pages] = [refs, pages];
  }

  /** A copy whose changes are never saved. */
  fork(): StoredHistory {
    return new StoredHistory(this.transaction, { ...this.record }, this.#refs, this.now, this.#pages.fork());
  }

  async read({ cells, labels, needsUserWords }: HistoryQuery): Promise<HistoryAnswer> {
    return {
      cells: await Promise.all(cells.map((address) => this.#valueAt(address))),
      recordedTools: new Set(this.record.calls.map(([tool]) => tool)),
      labels: this.#summary.labels.map(([name, certain]) => ({ name, isCertain: certain > 0 })),
      untrackedLabels: labels.filter((tracker) => this.#coverageOf(tracker)[2] > 0).map(({ id }) => id),
      userWords: needsUserWords ? userWordsIn(await this.#get(USER_WORDS)) : undefined,
    };
  }

  /** Adds a call. @returns The effects that were stored, for `withdraw`. */
  async book(tool: string, effects: CallEffects | undefined): Promise<CallEffects | undefined> {
    const { record, now } = this;
    const hasLostCalls = effects?.mayHaveRun && !record.calls.some(([key]) => key === tool);
    for (const tracker of effects?.trackers ?? NONE) {
      if (hasLostCalls) this.#miss(tracker);
      this.#see(tracker, 1);
    }
    record.calls = withCall(record.calls, tool, now);
    if (!effects) return undefined;

    this.#addLabels(effects.labels, 1);
    const amounts: CallEffects["amounts"][number][] = [];
    for (const each of effects.amounts) {
      const { cell, amount } = each;
      const add = ({ slots = NONE }: Cell): Cell => ({ slots: withAmount(slots, amount, now, cell.withinMs) });
      if (await this.#change(cell, add)) amounts.push(each);
      else this.#miss(cell.tracker);
    }
    return { ...effects, amounts };
  }

  /** Takes back a call that did not start. */
  async withdraw(tool: string, bookedAt: number, effects: CallEffects | undefined): Promise<void> {
    for (const tracker of effects?.trackers ?? NONE) this.#see(tracker, -1);
    this.record.calls = withoutCall(this.record.calls, tool);
    if (!effects) return;

    this.#addLabels(effects.labels, -1);
    for (const { cell, amount } of effects.amounts) {
      if (isInWindow(bookedAt, this.now, cell.withinMs))
        await this.#change(cell, ({ slots = NONE }) => ({ slots: withoutAmount(slots, amount, bookedAt) }));
    }
  }

  /** @param missedBy The trackers that saw the call start, and that the policy has lost since. */
  async addResult({ values, labels }: ResultEffects, missedBy: readonly Tracker[]): Promise<void> {
    const { now } = this;
    for (const tracker of missedBy) this.#miss(tracker);
    this.#addLabels(labels, 1);
    for (const { cell: address, value } of values) {
      const [, , missed] = this.#coverageOf(address.tracker);
      const store = (given: typeof value): Promise<boolean> =>
        this.#change(address, (cell) =>
          address.kind === "latest"
            ? { latest: [now, missed, given] }
            : withGathered(cell, given as string[] | null, now, address.withinMs),
        );
      if (!(await store(value)) && !(await store(null))) this.#miss(address.tracker);
    }
  }

  /** @param select Gives the messages to add. It is told which messages the history already has. */
  async addUserWords(select: (known: readonly string[]) => readonly string[]): Promise<void> {
    const add = (cell: Cell): Cell => withUserMessages(cell, select(cell.values ?? NONE), this.now);
    // If the history is full, the new messages are left out, and vouch for nothing.
    await this.#change(USER_WORDS, add);
  }

  /** Adds what a saved state has, and the record lacks. Only a conversation with no history takes a saved history. */
  async addSaved(calledTools: readonly string[], saved: SavedHistory | undefined): Promise<void> {
    const { record, now } = this;
    if (saved && record.calls.length === 0 && !record.history) await this.#restore(saved);
    const known = new Map(record.calls.map((each) => [each[0], each]));
    const ofState = calledTools.map((tool) => (known.get(tool)?.[1] ? known.get(tool)! : ([tool, 1, now] as const)));
    record.calls = uniqBy([...ofState, ...record.calls], ([tool]) => tool);
  }

  async #restore({ calls, coverage, labels, cells }: SavedHistory): Promise<void> {
    for (const [key, cell] of cells) await this.#pages.set(key, cell);
    this.record.calls = calls;
    this.#edit({ coverage, labels, bytes: sumBy(cells, ([key, cell]) => bytesOf(key, cell)) });
  }

  get needsSaving(): boolean {
    return this.record.history !== undefined || this.#shared.size > 0;
  }

  /** Writes the cells. Call this only if the conversation's record is written too, which guards its pages. */
  async save(endsAt: number, idleMs: number): Promise<void> {
    const { transaction, record, now } = this;
    if (record.history) record.history = await this.#pages.save(record.history, now, endsAt, idleMs);
    // A shared cell that was only read is written too, so that the commit fails if another conversation has changed it.
    for (const [key, { cell, withinMs }] of this.#shared) {
      if (cell === EMPTY_CELL) transaction.delete(sharedCellRef(key));
      else transaction.set(sharedCellRef(key), cell, withinMs === undefined ? MAX_TTL_MS : withinMs + SHARED_MARGIN_MS);
    }
  }

  get #summary(): HistorySummary {
    return this.record.history ?? EMPTY_SUMMARY;
  }

  #edit(changes: Partial<HistorySummary>): void {
    this.record.history = { ...this.#summary, ...changes };
  }

  async #valueAt(address: CellAddress): Promise<CellValue> {
    const { kind, tracker, withinMs } = address;
    const { now } = this;
    const [, , missed, missedAt] = this.#coverageOf(tracker);
    const cell = await this.#get(address);
    const [resultAt = 0, missedBefore, result] = cell.latest ?? [];
    // A result that came after the last missed call is the latest, whatever was missed.
    if (missedBefore === missed && isInWindow(resultAt, now, withinMs))
      return result === null ? { unknown: "unreadable" } : { value: result };
    if (missed > 0 && isInWindow(missedAt, now, withinMs)) return { unknown: "untracked" };
    if (cell === EMPTY_CELL || kind === "latest") return { value: undefined };
    const value = kind === "gather" ? gatheredValues(cell, now, withinMs) : totalOf(cell.slots ?? NONE, now, withinMs);
    return value === undefined ? { unknown: "unreadable" } : { value };
  }

  async #get({ key, isShared, withinMs }: Place): Promise<Cell> {
    if (!isShared) return (await this.#pages.get(key)) ?? EMPTY_CELL;
    if (!this.#shared.has(key))
      this.#shared.set(key, { cell: (await this.transaction.get(sharedCellRef(key))) ?? EMPTY_CELL, withinMs });
    return this.#shared.get(key)!.cell;
  }

  /** Resolves to false, and changes nothing, if the new cell would pass a limit on size. */
  async #change(place: Place, edit: (cell: Cell) => Cell): Promise<boolean> {
    const { key, isShared, withinMs } = place;
    const before = await this.#get(place);
    const cell = edit(before);
    if (cell === before) return true;
    if (isShared) {
      this.#shared.set(key, { cell, withinMs });
      return true;
    }
    const cellBytes = bytesOf(key, cell);
    const bytes = Math.max(0, this.#summary.bytes + cellBytes - bytesOf(key, before));
    if (cellBytes - key.length > LIMITS.historyValueBytes || bytes > LIMITS.historyBytes) return false;
    await this.#pages.set(key, cell);
    this.#edit({ bytes });
    return true;
  }

  /** The tracker's coverage, with the calls that were made since it last saw one counted as missed. */
  #coverageOf({ id, calls: globs }: Tracker): Coverage {
    const [, seen, missed, missedAt] = this.#summary.coverage.find(([each]) => each === id) ?? [id, 0, 0, 0];
    const { count, calledAt } = callsMatching(this.record.calls, globs, this.record.usedAt);
    return [id, count, missed + Math.abs(count - seen), count === seen ? missedAt : calledAt];
  }

  #setCoverage(changed: Coverage): void {
    this.#edit({ coverage: [...this.#summary.coverage.filter(([id]) => id !== changed[0]), changed] });
  }

  /** Call this just before the tool's own count changes. */
  #see(tracker: Tracker, change: 1 | -1): void {
    const [id, seen, missed, missedAt] = this.#coverageOf(tracker);
    this.#setCoverage([id, Math.max(0, seen + change), missed, missedAt]);
  }

  #miss(tracker: Tracker): void {
    const [id, seen, missed] = this.#coverageOf(tracker);
    this.#setCoverage([id, seen, missed + 1, this.now]);
  }

  #addLabels(added: readonly AddedLabel[], change: 1 | -1): void {
    for (const { name, isCertain } of added) {
      const { labels } = this.#summary;
      const [, certain, inDoubt] = labels.find(([each]) => each === name) ?? [name, 0, 0];
      const changed = (count: number, applies: boolean): number => Math.max(0, count + (applies ? change : 0));
      const label = [name, changed(certain, isCertain), changed(inDoubt, !isCertain)] as const;
      const others = labels.filter(([each]) => each !== name);
      this.#edit({ labels: label[1] + label[2] > 0 ? [...others, label] : others });
    }
  }
}
