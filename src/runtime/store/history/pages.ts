// Reads and writes the cells of one conversation, within one transaction.
import range from "lodash/range";
import { getOrInsert } from "../../../util/caches";
import { StoreError } from "../../../util/errors";
import { NONE } from "../../../util/json";
import { quote } from "../../../util/text";
import type { Transaction } from "../database";
import type { RecordRef } from "../records";
import { PAGE_COUNT, pageRef, type Cell, type HistorySummary, type Page } from "./formats";

/** Pages are kept this much longer than their conversation, so that they need renewing only now and then. */
const EXTRA_IDLE_TIMES = 0.25;

/** A cell's key is a hash, whose first three digits choose the page. */
const pageOf = (key: string): number => parseInt(key.slice(0, 3), 16) % PAGE_COUNT;

/** The hexadecimal digit of `HistorySummary.pages` that has a page's bit. Digits past the end are zero. */
const digitOf = (pages: string, page: number): number => parseInt(pages[page >> 2] ?? "0", 16);

const hasPage = (pages = "", page: number): boolean => (digitOf(pages, page) & (1 << (page & 3))) !== 0;

function withPage(pages: string, page: number): string {
  const [at, digit] = [page >> 2, digitOf(pages, page) | (1 << (page & 3))];
  return pages.slice(0, at).padEnd(at, "0") + digit.toString(16) + pages.slice(at + 1);
}

/** The pages that a conversation has. */
export const pagesIn = (summary: HistorySummary | undefined): number[] =>
  range(PAGE_COUNT).filter((page) => hasPage(summary?.pages, page));

/** The places of a conversation's pages. Each remembers the page that it last read or wrote. */
export class PageRefs {
  readonly #refs = new Map<number, RecordRef<Page>>();

  constructor(readonly conversation: string) {}

  at(page: number): RecordRef<Page> {
    return getOrInsert(this.#refs, page, () => pageRef(this.conversation, page));
  }
}

export class Pages {
  /** @param before The summary as it was before this transaction. */
  constructor(
    private readonly transaction: Transaction,
    private readonly refs: PageRefs,
    private readonly before: HistorySummary | undefined,
    private readonly changed = new Map<number, Page>(),
  ) {}

  fork(): Pages {
    return new Pages(this.transaction, this.refs, this.before, new Map(this.changed));
  }

  /** @throws StoreError if the page is lost or damaged. */
  async #page(page: number): Promise<Page> {
    if (this.changed.has(page)) return this.changed.get(page)!;
    // An earlier conversation with this id may have left a page behind.
    if (!hasPage(this.before?.pages, page)) return { cells: NONE };
    const found = await this.transaction.get(this.refs.at(page));
    if (found) return found;
    throw new StoreError(
      "store_damaged",
      `Part of the history of the conversation ${quote(this.refs.conversation)} is missing.`,
    );
  }

  async get(key: string): Promise<Cell | undefined> {
    return (await this.#page(pageOf(key))).cells.find(([each]) => each === key)?.[1];
  }

  async set(key: string, cell: Cell): Promise<void> {
    const page = pageOf(key);
    const others = (await this.#page(page)).cells.filter(([each]) => each !== key);
    this.changed.set(page, { cells: [...others, [key, cell]] });
  }

  /**
   * Writes the pages that have changed. If the conversation could outlive its pages, it writes them all.
   *
   * @param endsAt When the conversation expires.
   */
  async save(summary: HistorySummary, now: number, endsAt: number, idleMs: number): Promise<HistorySummary> {
    const extraMs = idleMs * EXTRA_IDLE_TIMES;
    const isRenewalDue = summary.expiresAt < endsAt + extraMs / 2;
    if (!isRenewalDue && this.changed.size === 0) return summary;
    const changed = [...this.changed.keys()];
    const pages = changed.reduce(withPage, summary.pages);
    const expiresAt = isRenewalDue ? endsAt + extraMs : summary.expiresAt;
    const write = async (page: number): Promise<void> => {
      const ref = this.refs.at(page);
      // A write is conditional on what the transaction has read.
      await this.transaction.has(ref);
      this.transaction.set(ref, await this.#page(page), expiresAt - now);
    };
    const saved = { ...summary, pages, expiresAt };
    await Promise.all((isRenewalDue ? pagesIn(saved) : changed).map(write));
    return saved;
  }
}
