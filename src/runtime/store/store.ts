import range from "lodash/range";
import sortBy from "lodash/sortBy";
import sumBy from "lodash/sumBy";
import { getOrInsert } from "../../util/caches";
import { checkOptions, StoreError } from "../../util/errors";
import { compact } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { BOOLEAN, closed, STRING, validator } from "../../util/validate";
import { isLive, unknownApproval } from "./approvals";
import type { StoreBackend } from "./backend";
import { MemoryBackend } from "./backends/memory";
import { SplitBackend } from "./backends/split";
import { Conversation } from "./conversation";
import { Database } from "./database";
import {
  approvalRef,
  APPROVALS,
  conversationRef,
  CONVERSATIONS,
  scriptValuesRef,
  type ConversationRecord,
} from "./formats";
import { PAGE_COUNT, pageRef } from "./history/formats";
import { pagesIn } from "./history/pages";
import { calledToolsIn } from "./history/tool-calls";
import { MAX_TTL_MS } from "./records";
import type { ConversationSettings } from "./stored-conversation";
import type { ApprovalDecision, ConversationSummary, StoredApproval, StoreOptions } from "./types";

const DAY_MS = 86_400_000;
const DEFAULTS: Required<StoreOptions> = { idleMs: 30 * DAY_MS, approvalMs: DAY_MS };

/** The schema of an id, or of a person's name. */
export const ID = { ...STRING, minLength: 1, maxLength: LIMITS.idLength };
const DURATION = { type: "number", minimum: 1, maximum: MAX_TTL_MS };
const validateOptions = validator(closed({ idleMs: DURATION, approvalMs: DURATION }));
const validateId = validator(closed({ id: ID }, ["id"]));
const validateDecision = validator(closed({ approved: BOOLEAN, by: { ...ID, pattern: "\\S" } }, ["approved", "by"]));

const isoTime = (time: number): string => new Date(time).toISOString();

function summaryOf({ id, createdAt, usedAt, expiresAt, calls, history }: ConversationRecord): ConversationSummary {
  return {
    id,
    createdAt: isoTime(createdAt),
    usedAt: isoTime(usedAt),
    expiresAt: isoTime(expiresAt),
    calls: sumBy(calls, ([, count]) => count),
    calledTools: calledToolsIn(calls),
    labels: history?.labels.map(([name]) => name).sort() ?? [],
  };
}

/**
 * Keeps conversations and their approvals. Any number of sessions can share a store. If its database fails, each method
 * rejects with the code `store_unavailable`, and works again once the database is back.
 */
export class Store {
  /** @internal */
  readonly database: Database;
  readonly #options: Required<StoreOptions>;

  /** @internal */
  constructor(backend: StoreBackend, options: StoreOptions = {}) {
    checkOptions(validateOptions(options));
    this.database = new Database(backend);
    this.#options = { ...DEFAULTS, ...compact(options) };
  }

  /** The approvals that wait for `decide`, oldest first. */
  async approvals(): Promise<StoredApproval[]> {
    return this.#pending((approval) => approval);
  }

  /** The ids of `approvals()`, for a host that cannot hold the arguments of them all at once. @internal */
  async approvalIds(): Promise<string[]> {
    return (await this.#pending(({ id, createdAt }) => ({ id, createdAt }))).map(({ id }) => id);
  }

  /** One approval, in any status, with who decided it. Undefined if there is none, or it has expired. */
  async approval(id: string): Promise<StoredApproval | undefined> {
    checkOptions(validateId({ id }));
    const approval = await this.database.get(approvalRef(id));
    return isLive(approval) ? approval : undefined;
  }

  /**
   * Approves or rejects a call. This runs nothing: the call runs when it is made again.
   *
   * @throws SpecplanError with the code `unknown_approval`, `already_decided` or `own_approval`.
   * @example
   * for (const { id, tool } of await store.approvals())
   *   await store.decide(id, { approved: tool === "billing/refund", by: "a manager" });
   */
  async decide(id: string, decision: ApprovalDecision): Promise<StoredApproval> {
    checkOptions([...validateId({ id }), ...validateDecision(decision)]);
    const approval = await this.approval(id);
    if (!approval) throw unknownApproval(id);
    return this.conversation(approval.conversation, {}).decide(id, "operator", decision);
  }

  /** The conversations, the most recently used first, and the number of records that are damaged. */
  async conversations(): Promise<{ conversations: ConversationSummary[]; damaged: number }> {
    const records: ConversationRecord[] = [];
    let damaged = 0;
    for await (const each of this.database.list(CONVERSATIONS)) {
      if (each instanceof Error) damaged++;
      else records.push(each);
    }
    return { conversations: sortBy(records, ({ usedAt }) => -usedAt).map(summaryOf), damaged };
  }

  /**
   * Deletes a conversation's history and unused approvals, even if its record is damaged. The next call with this id
   * starts a new conversation. Resolves to false if there was none.
   */
  async endConversation(id: string): Promise<boolean> {
    checkOptions(validateId({ id }));
    const ref = conversationRef(id);
    return this.database.transact(id, async (transaction) => {
      if (!(await transaction.has(ref))) return false;
      const record = await transaction.get(ref).catch((error: unknown) => {
        if (!(error instanceof StoreError)) throw error;
      });
      const approvals = (record?.approvals ?? []).map((link) => approvalRef(link.id));
      const pages = (record ? pagesIn(record.history) : range(PAGE_COUNT)).map((page) => pageRef(id, page));
      for (const each of [ref, scriptValuesRef(id), ...approvals, ...pages])
        if (await transaction.has(each)) transaction.delete(each);
      return true;
    });
  }

  /** Closes the database. Later calls in the store's sessions are refused. */
  close(): Promise<void> {
    return this.database.close();
  }

  /** Resolves if the database can be read. @internal */
  async check(): Promise<void> {
    await this.database.get(conversationRef(""));
  }

  /** @internal */
  conversation(id: string, settings: Partial<ConversationSettings>): Conversation {
    const { requester, state, idleMs = this.#options.idleMs, hasOperator = true, now = () => Date.now() } = settings;
    return new Conversation(this.database, id, { ...this.#options, requester, state, idleMs, hasOperator, now });
  }

  async #pending<T extends Pick<StoredApproval, "id" | "createdAt">>(
    keep: (approval: StoredApproval) => T,
  ): Promise<T[]> {
    const pending: T[] = [];
    for await (const each of this.database.list(APPROVALS))
      if (!(each instanceof Error) && isLive(each) && each.status === "pending" && each.approver === "operator")
        pending.push(keep(each));
    return sortBy(pending, ["createdAt", "id"]);
  }
}

/**
 * A store in memory whose conversations last as long as the store does.
 *
 * @param totals Keeps the totals of the facts that have `per`, which other stores may then share.
 * @internal
 */
export function createPrivateStore(totals?: StoreBackend): Store {
  return new Store(totals ? new SplitBackend(totals) : new MemoryBackend(), { idleMs: MAX_TTL_MS });
}

const totalsByPlanner = new WeakMap<object, StoreBackend>();

/** Where the sessions of one planner that have no store share their totals. @internal */
export const totalsInMemory = (planner: object): StoreBackend =>
  getOrInsert(totalsByPlanner, planner, () => new MemoryBackend());
