// Reads and writes the cells of one conversation, within one transaction.
import { getOrInsert } from "../../../util/caches";
import { StoreError } from "../../../util/errors";
import { own } from "../../../util/json";
import { quote } from "../../../util/text";
import type { Transaction } from "../database";
import type { RecordRef } from "../records";
import { pageRef, type Cell, type HistorySummary, type Page } from "./formats";

/** Pages are kept this much longer than their conversation, so that they need renewing only now and then. */
const EXTRA_IDLE_TIMES = 0.25;

/** A cell's key is a hash, whose first two digits choose the page. */
const pageOf = (key: string): number => parseInt(key.slice(0, 2), 16);

/** The places of a conversation's pages. Each remembers the page that it last read or wrote. */
export class PageRefs {
  readonly #refs = new Map<number, RecordRef<Page>>();

  constructor(readonly conversation: string) {}

  at(page: number): RecordRef<Page> {
    return getOrInsert(this.#refs, page, () => pageRef(this.conversation, page));
  }
}

export class Pages {
  /** @param stored The pages that existed before this transaction. */
  constructor(
    private readonly transaction: Transaction,
    private readonly refs: PageRefs,
    private readonly stored: readonly number[],
    private readonly changed = new Map<number, Page>(),
  ) {}

  fork(): Pages {
    return new Pages(this.transaction, this.refs, this.stored, new Map(this.changed));
  }

  /** @throws StoreError if the page is lost or damaged. */
  async #page(page: number): Promise<Page> {
    if (this.changed.has(page)) return this.changed.get(page)!;
    // An earlier conversation with this id may have left a page behind.
    if (!this.stored.includes(page)) return { cells: {} };
    const found = await this.transaction.get(this.refs.at(page));
    if (found) return found;
    throw new StoreError(
      "store_damaged",
      `Part of the history of the conversation ${quote(this.refs.conversation)} is missing.`,
    );
  }

  async get(key: string): Promise<Cell | undefined> {
    return own((await this.#page(pageOf(key))).cells, key);
  }

  async set(key: string, cell: Cell): Promise<void> {
    const page = pageOf(key);
    this.changed.set(page, { cells: { ...(await this.#page(page)).cells, [key]: cell } });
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
    const pages = [...new Set([...this.stored, ...this.changed.keys()])];
    const expiresAt = isRenewalDue ? endsAt + extraMs : summary.expiresAt;
    const write = async (page: number): Promise<void> => {
      const ref = this.refs.at(page);
      // A write is conditional on what the transaction has read.
      await this.transaction.has(ref);
      this.transaction.set(ref, await this.#page(page), expiresAt - now);
    };
    await Promise.all((isRenewalDue ? pages : [...this.changed.keys()]).map(write));
    return { ...summary, pages, expiresAt };
  }
}
