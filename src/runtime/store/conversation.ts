// One conversation in a store. Each method is one transaction, so any number of processes can share the conversation.
import type { CallEffects, History, Recheck, ResultEffects, Tracker } from "../../core/engine";
import { NONE } from "../../util/json";
import { ConversationApprovals, type ApprovalSettings, type PermittedCall } from "./approvals";
import type { Database, Transaction } from "./database";
import {
  conversationRef,
  openCallRef,
  responseRef,
  scriptValuesRef,
  type Booking,
  type ConversationRecord,
  type ScriptValuesRecord,
} from "./formats";
import type { SavedHistory } from "./history/formats";
import { StoredHistory } from "./history/history";
import { PageRefs, pagesIn } from "./history/pages";
import { calledToolsIn } from "./history/tool-calls";
import { CallPause, type Resumption, type ResumptionFault } from "./pauses";
import type { RecordRef } from "./records";
import { checkState, STATE_VERSION, type SessionState } from "./session-state";
import type { ApprovalDecision, Approver, StoredApproval } from "./types";

/** A use that changes nothing still postpones the conversation's end, but only this often within the idle time. */
const RENEWALS_PER_IDLE_TIME = 100;

export interface ConversationSettings extends ApprovalSettings {
  readonly idleMs: number;
  /** A saved state to add to the conversation. */
  readonly state: SessionState | undefined;
  /** The clock of the history. Policy tests replace it. */
  readonly now: () => number;
}

/**
 * - `stale`: the history has changed since the call was judged.
 * - `unapproved`: the call may not start. Its approval is pending or rejected, or none was stored.
 * - `alreadyHandled`, `changed`: a paused call may not resume, as `ResumptionFault` says.
 */
export type BookingResult =
  | { readonly status: "booked"; readonly booking: Booking; readonly approval: StoredApproval | undefined }
  | { readonly status: "unapproved"; readonly approval: StoredApproval | undefined }
  | { readonly status: "stale" }
  | { [Fault in ResumptionFault]: { readonly status: Fault } }[ResumptionFault];

/**
 * - `waiting`: some calls wait for approval, so none may start.
 * - `claimed`: the calls may start.
 * - `taken`: another request has claimed the response.
 */
export interface ResponseClaim {
  readonly status: "waiting" | "claimed" | "taken";
  /** The approval of each call, if it has one. */
  readonly approvals: readonly (StoredApproval | undefined)[];
}

/** The history that a call was judged on. */
export interface JudgedOn {
  readonly calledTools: readonly string[];
  /** One for each evaluation of rules that has read history facts, labels or the user's words. */
  readonly rechecks: readonly Recheck[];
}

/** A call that is about to be booked. */
export type StartingCall = Pick<PermittedCall, "tool" | "effects">;

type Edit<R> = (record: ConversationRecord, transaction: Transaction, history: StoredHistory) => R | Promise<R>;
type ScriptValues = ScriptValuesRecord["values"];

const isSameList = (a: readonly string[], b: readonly string[]): boolean =>
  a === b || (a.length === b.length && a.every((item, at) => item === b[at]));

/** Every method that returns a promise rejects with a `StoreError` if the store fails. */
export class Conversation {
  /** As of the latest transaction. Each list stays identical (`===`) until its content changes. */
  calledTools: readonly string[];
  loadedTools: readonly string[];
  /** Reads the store each time that it is asked. */
  readonly history: History = this.historyAfter(NONE);
  /** The record as of the latest transaction. */
  #record: ConversationRecord | undefined;
  #scriptValues: ScriptValues;
  /** The saved state, until it has been added to the store. */
  #state: SessionState | undefined;
  readonly #ref: RecordRef<ConversationRecord>;
  readonly #pageRefs: PageRefs;
  #lazyValuesRef: RecordRef<ScriptValuesRecord> | undefined;

  constructor(
    private readonly database: Database,
    readonly id: string,
    readonly settings: ConversationSettings,
  ) {
    if (settings.state !== undefined) checkState(settings.state);
    const state = (this.#state = structuredClone(settings.state));
    this.calledTools = state?.calledTools ?? NONE;
    this.loadedTools = state?.loadedTools ?? NONE;
    this.#scriptValues = Object.entries(state?.store ?? {});
    this.#ref = conversationRef(id);
    this.#pageRefs = new PageRefs(id);
  }

  /**
   * Brings `calledTools` and `loadedTools` up to date. Unless `isUse` is false, this also keeps the conversation alive.
   */
  refresh(isUse = true): Promise<void> {
    return this.#update(() => undefined, { isUse });
  }

  /** Like `refresh`, but also reads the values that scripts have saved, and resolves to them. */
  load(isUse = true): Promise<ScriptValues> {
    return this.saveScriptValues(NONE, isUse);
  }

  /** The history as it would be if these calls had started. */
  historyAfter(calls: readonly StartingCall[]): History {
    return {
      read: (query) =>
        this.#update(
          async (_, __, current) => {
            const history = calls.length > 0 ? current.fork() : current;
            for (const { tool, effects } of calls) await history.book(tool, effects);
            return history.read(query);
          },
          { isUse: false },
        ),
    };
  }

  /**
   * Adds a call to the history, and uses up its approval, in one atomic step.
   *
   * @param admissionId If given, the call stays open under this id until `closeCall`.
   * @param resumption Set if a framework had paused the call. The same step then ends the pause.
   */
  book(
    call: PermittedCall,
    { calledTools, rechecks }: JudgedOn,
    admissionId?: string,
    resumption?: Resumption,
  ): Promise<BookingResult> {
    const edit: Edit<BookingResult> = async (record, transaction, history) => {
      if (!isSameList(calledToolsIn(record.calls), calledTools)) return { status: "stale" };
      for (const recheck of rechecks) if (!(await recheck(history))) return { status: "stale" };
      const pause = resumption && (await this.#readPause(call.callId, record, transaction));
      const fault = pause?.faultOf(call);
      if (fault) return { status: fault };
      let approval: StoredApproval | undefined;
      if (call.reasons.length > 0 || record.approvals.length > 0) {
        const approvals = new ConversationApprovals(transaction, record, this.settings);
        approval = await approvals.findOrRequest(call);
        if (pause) approval = pause.afterYes(approval, resumption);
        if (approval?.status === "rejected") approvals.reportRejection(approval);
        if (needsApproval(call, approval) || approval?.status === "rejected") return { status: "unapproved", approval };
        approval &&= approvals.use(approval);
      }
      pause?.end();
      const booking = await addCall(record, history, call);
      if (admissionId) transaction.set(openCallRef(this.id, admissionId), booking, this.settings.idleMs);
      return { status: "booked", booking, approval };
    };
    // A record that is only assumed may list pages that do not exist.
    const expectsWrite = !call.effects && rechecks.length === 0 && !this.#record?.history;
    return this.database.exclusively(sharedKeysOf(call.effects), () => this.#update(edit, { expectsWrite }));
  }

  /** Adds a call that has already run to the history. */
  bookUnjudged(call: StartingCall): Promise<Booking> {
    return this.#update((record, _, history) => addCall(record, history, call));
  }

  /**
   * Adds what a call's result has shown.
   *
   * @param missedBy The trackers that saw the call start, and that the policy has lost since.
   */
  addResult(effects: ResultEffects, missedBy: readonly Tracker[]): Promise<void> {
    return this.#update((_, __, history) => history.addResult(effects, missedBy));
  }

  /** @param select Gives the user's messages to add. It is told which messages the history already has. */
  addUserWords(select: (known: readonly string[]) => readonly string[]): Promise<void> {
    return this.#update((_, __, history) => history.addUserWords(select));
  }

  /**
   * True if the store has had the conversation from its start. The first answer is saved, and stays.
   *
   * @param hasUnknownCalls True if the conversation's messages show a call that the history lacks.
   */
  async isWhole(hasUnknownCalls: boolean): Promise<boolean> {
    return this.#record?.isWhole ?? this.#update((record) => (record.isWhole ??= !hasUnknownCalls));
  }

  /** Takes a call that did not start out of the history. Its approval stays used. */
  withdraw({ tool, bookedAt, conversationCreatedAt, effects }: Booking): Promise<void> {
    return this.#update(async (record, _, history) => {
      if (conversationCreatedAt === record.createdAt) await history.withdraw(tool, bookedAt, effects);
    });
  }

  /** Keeps a booked call open under this id, until `closeCall`. */
  openCall(admissionId: string, booking: Booking): Promise<void> {
    return this.#update((_, transaction) =>
      transaction.set(openCallRef(this.id, admissionId), booking, this.#pauseTtlMs),
    );
  }

  /** Ends an open call. Resolves to undefined if there is none with this id. */
  closeCall(admissionId: string): Promise<Booking | undefined> {
    const ref = openCallRef(this.id, admissionId);
    return this.database.transact(this.id, async (transaction) => {
      const booking = await transaction.get(ref);
      if (booking) transaction.delete(ref);
      return booking;
    });
  }

  /**
   * Decides whether the calls of a model's response may start, and requests the approvals that they need. A response
   * that has needed approval can be claimed only once.
   */
  claimResponse(fingerprint: string, calls: readonly PermittedCall[]): Promise<ResponseClaim> {
    return this.#withApprovals(async (approvals, record, transaction): Promise<ResponseClaim> => {
      const ref = responseRef(record, fingerprint);
      const response = await transaction.get(ref);
      if (response?.status === "claimed") return { status: "taken", approvals: NONE };
      approvals.skipReserved();
      const found: (StoredApproval | undefined)[] = [];
      for (const call of calls) found.push(await approvals.findOrRequest(call));
      const status = calls.some((call, at) => mustWait(call, found[at])) ? "waiting" : "claimed";
      if (status === "claimed") approvals.reserve(found, true);
      if (response || calls.some((call, at) => found[at] ?? (call.approver && call.reasons.length > 0)))
        transaction.set(ref, { status }, this.#pauseTtlMs);
      return { status, approvals: found };
    });
  }

  /** Undoes a claim, after which none of the response's calls has started. */
  releaseResponse(fingerprint: string, claim: ResponseClaim): Promise<void> {
    return this.#withApprovals(async (approvals, record, transaction) => {
      const ref = responseRef(record, fingerprint);
      if (await transaction.get(ref)) transaction.set(ref, { status: "waiting" }, this.#pauseTtlMs);
      approvals.reserve(claim.approvals, false);
    });
  }

  /** Runs `edit` on what the store knows of a call id's pause. */
  withPause<R>(callId: string, edit: (pause: CallPause) => R | Promise<R>): Promise<R> {
    return this.#update(async (record, transaction) => edit(await this.#readPause(callId, record, transaction)));
  }

  findApproval(call: PermittedCall): Promise<StoredApproval | undefined> {
    return this.#withApprovals((approvals) => approvals.find(call));
  }

  /** @throws SpecplanError with the code `unknown_approval`, `already_decided` or `own_approval`. */
  decide(approvalId: string, approver: Approver, decision: ApprovalDecision): Promise<StoredApproval> {
    return this.#withApprovals((approvals) => approvals.decide(approvalId, approver, decision));
  }

  changeLoadedTools(change: (loadedTools: readonly string[]) => readonly string[]): Promise<void> {
    return this.#update((record) => void (record.loadedTools = change(record.loadedTools)));
  }

  /** A number for a script that yields, which no other script of the conversation has had. */
  nextCell(): Promise<number> {
    return this.#update((record) => ++record.cells);
  }

  /** Resolves to all values of the conversation's scripts, with these added. */
  async saveScriptValues(added: ScriptValues, isUse = true): Promise<ScriptValues> {
    const edit = (record: ConversationRecord, transaction: Transaction): Promise<ScriptValues> =>
      this.#addScriptValues(record, transaction, added);
    return (this.#scriptValues = await this.#update(edit, { isUse }));
  }

  /**
   * The conversation as of the latest transaction.
   *
   * @param isOnlyWriter True if no other object writes this conversation. Only then does this one know every page.
   */
  toJSON(isOnlyWriter = false): SessionState {
    const history = isOnlyWriter ? structuredClone(this.#state?.history ?? this.#savedHistory()) : undefined;
    return {
      formatVersion: history ? STATE_VERSION : 1,
      loadedTools: [...this.loadedTools],
      calledTools: [...this.calledTools],
      store: Object.fromEntries(this.#scriptValues),
      cells: (this.#record ?? this.#state)?.cells ?? 0,
      ...(history && { history }),
    };
  }

  #savedHistory(): SavedHistory | undefined {
    if (!this.#record?.history) return undefined;
    const { calls, history } = this.#record;
    const cells = pagesIn(history).flatMap((page) => this.#pageRefs.at(page).lastValue!.cells);
    return { calls, coverage: history.coverage, labels: history.labels, cells };
  }

  /**
   * Lets `edit` assign to the fields of a copy of the record, and saves the copy if anything has changed.
   *
   * With `expectsWrite` the record is not read first, because the commit checks it anyway.
   */
  async #update<R>(edit: Edit<R>, { isUse = true, expectsWrite = false } = {}): Promise<R> {
    const { id, settings } = this;
    let record!: ConversationRecord;
    const result = await this.database.transact(id, async (transaction) => {
      const now = settings.now();
      if (expectsWrite) transaction.assumeUnchanged(this.#ref);
      const before = (await transaction.get(this.#ref)) ?? emptyRecord(id, now);
      record = { ...before };
      const history = new StoredHistory(transaction, record, this.#pageRefs, now);
      if (this.#state) await this.#addState(this.#state, record, transaction, history);
      const result = await edit(record, transaction, history);
      if (isEdited(record, before) || transaction.writes.length > 0 || (isUse && this.#isRenewalDue(before.usedAt))) {
        record.usedAt = now;
        record.expiresAt = Math.max(now + settings.idleMs, ...record.approvals.map(({ expiresAt }) => expiresAt));
        if (history.needsSaving) await history.save(record.expiresAt, settings.idleMs);
        transaction.set(this.#ref, record, record.expiresAt - now);
      }
      return result;
    });
    this.#state = undefined;
    const calledTools = calledToolsIn(record.calls);
    if (!isSameList(calledTools, this.calledTools)) this.calledTools = calledTools;
    if (!isSameList(record.loadedTools, this.loadedTools)) this.loadedTools = record.loadedTools;
    this.#record = record;
    return result;
  }

  /** Adds only what the record lacks, so that an old state never undoes newer history. */
  async #addState(
    state: SessionState,
    record: ConversationRecord,
    transaction: Transaction,
    history: StoredHistory,
  ): Promise<void> {
    await history.addSaved(state.calledTools, state.history);
    record.loadedTools = [...new Set([...state.loadedTools, ...record.loadedTools])];
    record.cells = Math.max(state.cells, record.cells);
    await this.#addScriptValues(record, transaction, NONE);
  }

  async #addScriptValues(
    record: ConversationRecord,
    transaction: Transaction,
    added: ScriptValues,
  ): Promise<ScriptValues> {
    const ofState = Object.entries(this.#state?.store ?? {});
    if (!record.hasScriptValues && ofState.length + added.length === 0) return NONE;
    const ref = (this.#lazyValuesRef ??= scriptValuesRef(this.id));
    const saved = await transaction.get(ref);
    // An earlier conversation with this id may have left its values behind.
    const stored = (record.hasScriptValues && saved?.values) || NONE;
    const values = [...new Map([...ofState, ...stored, ...added])];
    const isChanged = values.some(([key, json], at) => stored[at]?.[0] !== key || stored[at][1] !== json);
    if (isChanged || (stored.length > 0 && this.#isRenewalDue(saved!.savedAt))) {
      record.hasScriptValues = true;
      transaction.set(ref, { savedAt: this.settings.now(), values }, this.settings.idleMs);
    }
    return values;
  }

  #withApprovals<R>(
    edit: (approvals: ConversationApprovals, record: ConversationRecord, transaction: Transaction) => Promise<R>,
  ): Promise<R> {
    return this.#update((record, transaction) =>
      edit(new ConversationApprovals(transaction, record, this.settings), record, transaction),
    );
  }

  #readPause(callId: string, record: ConversationRecord, transaction: Transaction): Promise<CallPause> {
    return CallPause.read(transaction, record, this.settings, this.#pauseTtlMs, callId);
  }

  /** How long the store remembers that a response or a call has paused. */
  get #pauseTtlMs(): number {
    return Math.max(this.settings.idleMs, this.settings.approvalMs);
  }

  #isRenewalDue(savedAt: number): boolean {
    return this.settings.now() - savedAt > this.settings.idleMs / RENEWALS_PER_IDLE_TIME;
  }
}

const needsApproval = ({ reasons }: PermittedCall, approval: StoredApproval | undefined): boolean =>
  reasons.length > 0 && approval?.status !== "approved";

export const mustWait = (call: PermittedCall, approval: StoredApproval | undefined): boolean =>
  call.reasons.length > 0 && approval?.status === "pending";

function emptyRecord(id: string, now: number): ConversationRecord {
  return {
    id,
    createdAt: now,
    usedAt: now,
    expiresAt: now,
    calls: NONE,
    loadedTools: NONE,
    cells: 0,
    hasScriptValues: false,
    approvals: NONE,
  };
}

const isEdited = (a: ConversationRecord, b: ConversationRecord): boolean =>
  a.calls !== b.calls ||
  a.history !== b.history ||
  a.loadedTools !== b.loadedTools ||
  a.cells !== b.cells ||
  a.approvals !== b.approvals ||
  a.isWhole !== b.isWhole;

async function addCall(record: ConversationRecord, history: StoredHistory, call: StartingCall): Promise<Booking> {
  const effects = await history.book(call.tool, call.effects);
  return { tool: call.tool, bookedAt: history.now, conversationCreatedAt: record.createdAt, effects };
}

const sharedKeysOf = (effects: CallEffects | undefined): readonly string[] =>
  effects?.amounts.flatMap(({ cell }) => (cell.isShared ? cell.key : [])) ?? NONE;
