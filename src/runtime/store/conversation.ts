// One conversation in a store. Each method is one transaction, so any number of processes can share the conversation.
import { NONE } from "../../util/json";
import { ConversationApprovals, decideApproval, type PermittedCall } from "./approvals";
import type { Database, Transaction } from "./database";
import {
  conversationRef,
  openCallRef,
  responseRef,
  scriptValuesRef,
  type ConversationRecord,
  type OpenCallRecord,
  type ScriptValuesRecord,
} from "./formats";
import type { RecordRef } from "./records";
import { checkState, STATE_VERSION, type SessionState } from "./session-state";
import type { ApprovalDecision, StoredApproval } from "./types";

/** A use that changes nothing still postpones the conversation's end, but only this often within the idle time. */
const RENEWALS_PER_IDLE_TIME = 100;

export interface ConversationSettings {
  readonly requester: string | undefined;
  readonly idleMs: number;
  readonly approvalMs: number;
  /** A saved state to add to the conversation. */
  readonly state: SessionState | undefined;
}

/** A call's entry in the history. A call is booked before it starts, and withdrawn if it then does not start. */
export interface Booking {
  readonly callId: string;
  readonly tool: string;
  /** Tells the conversation from a later one with the same id, whose history a withdrawal must not touch. */
  readonly conversationCreatedAt: number;
}

/**
 * - `stale`: the history has changed since the call was judged.
 * - `unapproved`: the call may not start. Its approval is pending or rejected, or none was stored.
 */
export type BookingResult =
  | { readonly status: "booked"; readonly booking: Booking; readonly approval: StoredApproval | undefined }
  | { readonly status: "unapproved"; readonly approval: StoredApproval | undefined }
  | { readonly status: "stale" };

type Calls = ConversationRecord["calls"];
type ScriptValues = ScriptValuesRecord["values"];

/** Changes a tool's number of calls. A tool with no calls leaves the history. */
function counted(calls: Calls, tool: string, change: 1 | -1): Calls {
  const at = calls.findIndex(([key]) => key === tool);
  const count = (calls[at]?.[1] ?? 0) + change;
  if (at < 0) return count > 0 ? [...calls, [tool, count]] : calls;
  return count > 0 ? calls.with(at, [tool, count]) : calls.toSpliced(at, 1);
}

const hasTools = (calls: Calls, tools: readonly string[]): boolean =>
  calls.length === tools.length && calls.every(([key], at) => key === tools[at]);

const isSameList = (a: readonly string[], b: readonly string[]): boolean =>
  a === b || (a.length === b.length && a.every((item, at) => item === b[at]));

/** Every method that returns a promise rejects with a `StoreError` if the store fails. */
export class Conversation {
  /** As of the latest transaction. Each list stays identical (`===`) until its content changes. */
  calledTools: readonly string[];
  loadedTools: readonly string[];
  #cells: number;
  #scriptValues: ScriptValues;
  /** The saved state, until it has been added to the store. */
  #state: SessionState | undefined;
  readonly #ref: RecordRef<ConversationRecord>;
  #lazyValuesRef: RecordRef<ScriptValuesRecord> | undefined;

  constructor(
    private readonly database: Database,
    readonly id: string,
    private readonly settings: ConversationSettings,
  ) {
    if (settings.state !== undefined) checkState(settings.state);
    const state = (this.#state = structuredClone(settings.state));
    this.calledTools = state?.calledTools ?? NONE;
    this.loadedTools = state?.loadedTools ?? NONE;
    this.#cells = state?.cells ?? 0;
    this.#scriptValues = Object.entries(state?.store ?? {});
    this.#ref = conversationRef(id);
  }

  /**
   * Brings `calledTools` and `loadedTools` up to date. Unless `isUse` is false, this also keeps the conversation alive.
   */
  refresh(isUse = true): Promise<void> {
    return this.#update(() => undefined, { isUse });
  }

  /**
   * Adds a call to the history, and uses up its approval, in one atomic step.
   *
   * @param judgedOn The history that the call was judged on.
   * @param staysOpen True if `closeCall` will be called for it, perhaps in another process.
   */
  book(call: PermittedCall, judgedOn: readonly string[], staysOpen: boolean): Promise<BookingResult> {
    const edit = async (record: ConversationRecord, transaction: Transaction): Promise<BookingResult> => {
      if (!hasTools(record.calls, judgedOn)) return { status: "stale" };
      let approval: StoredApproval | undefined;
      if (call.reasons.length > 0 || record.approvals.length > 0) {
        const approvals = new ConversationApprovals(transaction, record, this.settings);
        approval = await approvals.forCall(call);
        if (approval?.status === "rejected") approvals.reportRejection(approval);
        if (mustWait(call, approval) || approval?.status === "rejected") return { status: "unapproved", approval };
        approval &&= approvals.use(approval);
      }
      const booking = addCall(record, call);
      if (staysOpen) await this.#openCall(transaction, booking);
      return { status: "booked", booking, approval };
    };
    return this.#update(edit, { expectsWrite: true });
  }

  /** Adds a call that has already run to the history. */
  bookUnjudged(call: Pick<Booking, "callId" | "tool">): Promise<Booking> {
    return this.#update((record) => addCall(record, call));
  }

  /** Takes a call that did not start out of the history. Its approval stays used. */
  withdraw(booking: Booking): Promise<void> {
    return this.#update((record) => removeCall(record, booking));
  }

  /** Ends a call that was booked as open, and withdraws it unless it `ran`. Resolves to undefined if it is not open. */
  closeCall(callId: string, tool: string, ran: boolean): Promise<OpenCallRecord | undefined> {
    const ref = openCallRef(this.id, callId, tool);
    const edit = async (record: ConversationRecord, transaction: Transaction): Promise<OpenCallRecord | undefined> => {
      const open = await transaction.get(ref);
      if (!open) return undefined;
      if (open.count > 1) transaction.set(ref, { ...open, count: open.count - 1 }, this.settings.idleMs);
      else transaction.delete(ref);
      if (!ran) removeCall(record, { ...open, callId, tool });
      return open;
    };
    return this.#update(edit, { expectsWrite: true });
  }

  /**
   * Decides whether the calls of a model's response may start. If any must wait, this stores their approvals and
   * resolves to them. A response that has needed approval is `claimed` once, and is `taken` ever after.
   */
  claimResponse(fingerprint: string, calls: readonly PermittedCall[]): Promise<"claimed" | "taken" | StoredApproval[]> {
    const ref = responseRef(this.id, fingerprint);
    return this.#update(async (record, transaction) => {
      const response = await transaction.get(ref);
      if (response?.status === "claimed") return "taken";
      const approvals = new ConversationApprovals(transaction, record, this.settings);
      const pending: StoredApproval[] = [];
      let needsClaim = response !== undefined;
      for (const call of calls) {
        const approval = await approvals.forCall(call);
        if (approval?.status === "pending" && mustWait(call, approval)) pending.push(approval);
        needsClaim ||= approval !== undefined;
      }
      const ttlMs = Math.max(this.settings.idleMs, this.settings.approvalMs);
      if (needsClaim) transaction.set(ref, { status: pending.length > 0 ? "waiting" : "claimed" }, ttlMs);
      return pending.length > 0 ? pending : "claimed";
    });
  }

  /**
   * Records the answer of the client's user. It counts only for an approval that was put to this conversation's client.
   */
  answerForClient(approvalId: string, decision: ApprovalDecision): Promise<StoredApproval> {
    const isOwn = ({ approver, conversation }: StoredApproval): boolean =>
      approver === "client" && conversation === this.id;
    return this.#update((record, transaction) => {
      // The client that declines does not make its call again, and its user may be asked about a later call at once.
      if (!decision.approved) record.approvals = record.approvals.filter(({ id }) => id !== approvalId);
      return decideApproval(transaction, approvalId, decision, isOwn);
    });
  }

  changeLoadedTools(change: (loadedTools: readonly string[]) => readonly string[]): Promise<void> {
    return this.#update((record) => void (record.loadedTools = change(record.loadedTools)));
  }

  /** A number for a script that yields, which no other script of the conversation has had. */
  nextCell(): Promise<number> {
    return this.#update((record) => ++record.cells);
  }

  /** Saves the given values of scripts, if any, and resolves to all of them. */
  async syncScriptValues(added: Iterable<readonly [string, string]> = NONE): Promise<ScriptValues> {
    this.#scriptValues = await this.#update((record, transaction) => this.#addScriptValues(record, transaction, added));
    return this.#scriptValues;
  }

  /** The conversation as of the latest transaction. */
  toJSON(): SessionState {
    return {
      formatVersion: STATE_VERSION,
      loadedTools: [...this.loadedTools],
      calledTools: [...this.calledTools],
      store: Object.fromEntries(this.#scriptValues),
      cells: this.#cells,
    };
  }

  /**
   * Lets `edit` assign to the fields of a copy of the record, and saves the copy if anything has changed.
   *
   * With `expectsWrite` the record is not read first, because the commit checks it anyway.
   */
  async #update<R>(
    edit: (record: ConversationRecord, transaction: Transaction) => R | Promise<R>,
    { isUse = true, expectsWrite = false } = {},
  ): Promise<R> {
    const { id, settings } = this;
    let record!: ConversationRecord;
    const result = await this.database.transact(id, async (transaction) => {
      const now = Date.now();
      if (expectsWrite) transaction.assumeUnchanged(this.#ref);
      const before = (await transaction.get(this.#ref)) ?? emptyRecord(id, now);
      record = { ...before };
      if (this.#state) await this.#addState(this.#state, record, transaction);
      const result = await edit(record, transaction);
      if (isEdited(record, before) || transaction.writes.length > 0 || (isUse && this.#isRenewalDue(before.usedAt))) {
        record.usedAt = now;
        record.expiresAt = Math.max(now + settings.idleMs, ...record.approvals.map(({ expiresAt }) => expiresAt));
        transaction.set(this.#ref, record, record.expiresAt - now);
      }
      return result;
    });
    this.#state = undefined;
    if (!hasTools(record.calls, this.calledTools)) this.calledTools = record.calls.map(([tool]) => tool);
    if (!isSameList(record.loadedTools, this.loadedTools)) this.loadedTools = record.loadedTools;
    this.#cells = record.cells;
    return result;
  }

  /** Adds only what the record lacks, so that an old state never undoes newer history. */
  async #addState(state: SessionState, record: ConversationRecord, transaction: Transaction): Promise<void> {
    record.calls = [...new Map([...state.calledTools.map((tool) => [tool, 1] as const), ...record.calls])];
    record.loadedTools = [...new Set([...state.loadedTools, ...record.loadedTools])];
    record.cells = Math.max(state.cells, record.cells);
    await this.#addScriptValues(record, transaction, NONE);
  }

  async #addScriptValues(
    { createdAt }: ConversationRecord,
    transaction: Transaction,
    added: Iterable<readonly [string, string]>,
  ): Promise<ScriptValues> {
    const ref = (this.#lazyValuesRef ??= scriptValuesRef(this.id));
    const saved = await transaction.get(ref);
    const stored = saved?.conversationCreatedAt === createdAt ? saved.values : NONE;
    const values = [...new Map([...Object.entries(this.#state?.store ?? {}), ...stored, ...added])];
    const isChanged = values.some(([key, json], at) => stored[at]?.[0] !== key || stored[at][1] !== json);
    if (isChanged || (stored.length > 0 && this.#isRenewalDue(saved!.savedAt)))
      transaction.set(ref, { conversationCreatedAt: createdAt, savedAt: Date.now(), values }, this.settings.idleMs);
    return values;
  }

  #isRenewalDue(savedAt: number): boolean {
    return Date.now() - savedAt > this.settings.idleMs / RENEWALS_PER_IDLE_TIME;
  }

  async #openCall(transaction: Transaction, { callId, tool, conversationCreatedAt }: Booking): Promise<void> {
    const ref = openCallRef(this.id, callId, tool);
    transaction.assumeUnchanged(ref);
    const earlier = await transaction.get(ref);
    const count = 1 + (earlier?.conversationCreatedAt === conversationCreatedAt ? earlier.count : 0);
    transaction.set(ref, { conversationCreatedAt, admittedAt: Date.now(), count }, this.settings.idleMs);
  }
}

const mustWait = ({ reasons }: PermittedCall, approval: StoredApproval | undefined): boolean =>
  reasons.length > 0 && approval?.status !== "approved";

function emptyRecord(id: string, now: number): ConversationRecord {
  return { id, createdAt: now, usedAt: now, expiresAt: now, calls: NONE, loadedTools: NONE, cells: 0, approvals: NONE };
}

const isEdited = (a: ConversationRecord, b: ConversationRecord): boolean =>
  a.calls !== b.calls || a.loadedTools !== b.loadedTools || a.cells !== b.cells || a.approvals !== b.approvals;

function addCall(record: ConversationRecord, { callId, tool }: Pick<Booking, "callId" | "tool">): Booking {
  record.calls = counted(record.calls, tool, 1);
  return { callId, tool, conversationCreatedAt: record.createdAt };
}

function removeCall(record: ConversationRecord, { tool, conversationCreatedAt }: Booking): void {
  if (conversationCreatedAt === record.createdAt) record.calls = counted(record.calls, tool, -1);
}
