// Reads and writes a conversation's record, and remembers what this process last saw of it. It also adds a saved state
// to the record, and writes the record out as such a state.
import { NONE } from "../../util/json";
import type { ApprovalSettings } from "./approvals";
import type { Database, Transaction } from "./database";
import { conversationRef, scriptValuesRef, type ConversationRecord, type ScriptValuesRecord } from "./formats";
import type { SavedHistory } from "./history/formats";
import { StoredHistory } from "./history/history";
import { PageRefs, pagesIn } from "./history/pages";
import { calledToolsIn } from "./history/tool-calls";
import type { RecordRef } from "./records";
import { checkState, STATE_VERSION, type SessionState } from "./session-state";

/** A use that changes nothing still postpones the conversation's end, but only this often within the idle time. */
const RENEWALS_PER_IDLE_TIME = 100;

export interface ConversationSettings extends ApprovalSettings {
  readonly idleMs: number;
  /** A saved state to add to the conversation. */
  readonly state: SessionState | undefined;
  /** The clock of the history. Policy tests replace it. */
  readonly now: () => number;
}

export type Edit<R> = (record: ConversationRecord, transaction: Transaction, history: StoredHistory) => R | Promise<R>;
type ScriptValues = ScriptValuesRecord["values"];

export const isSameList = (a: readonly string[], b: readonly string[]): boolean =>
  a === b || (a.length === b.length && a.every((item, at) => item === b[at]));

export class StoredConversation {
  /** As of the latest transaction. Each list stays identical (`===`) until its content changes. */
  calledTools: readonly string[];
  loadedTools: readonly string[];
  /** The record as of the latest transaction. */
  protected record: ConversationRecord | undefined;
  #scriptValues: ScriptValues;
  /** The saved state, until it has been added to the store. */
  #state: SessionState | undefined;
  readonly #ref: RecordRef<ConversationRecord>;
  readonly #pageRefs: PageRefs;
  #lazyValuesRef: RecordRef<ScriptValuesRecord> | undefined;

  constructor(
    protected readonly database: Database,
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
    return this.update(() => undefined, { isUse });
  }

  /** Like `refresh`, but also reads the values that scripts have saved, and resolves to them. */
  load(isUse = true): Promise<ScriptValues> {
    return this.saveScriptValues(NONE, isUse);
  }

  /** Resolves to all values of the conversation's scripts, with these added. */
  async saveScriptValues(added: ScriptValues, isUse = true): Promise<ScriptValues> {
    const edit = (record: ConversationRecord, transaction: Transaction): Promise<ScriptValues> =>
      this.#addScriptValues(record, transaction, added);
    return (this.#scriptValues = await this.update(edit, { isUse }));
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
      cells: (this.record ?? this.#state)?.cells ?? 0,
      ...(history && { history }),
    };
  }

  #savedHistory(): SavedHistory | undefined {
    if (!this.record?.history) return undefined;
    const { calls, history } = this.record;
    const cells = pagesIn(history).flatMap((page) => this.#pageRefs.at(page).lastValue!.cells);
    return { calls, coverage: history.coverage, labels: history.labels, cells };
  }

  /**
   * Lets `edit` assign to the fields of a copy of the record, and saves the copy if anything has changed.
   *
   * With `expectsWrite` the record is not read first, because the commit checks it anyway.
   */
  protected async update<R>(edit: Edit<R>, { isUse = true, expectsWrite = false } = {}): Promise<R> {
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
    this.record = record;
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

  #isRenewalDue(savedAt: number): boolean {
    return this.settings.now() - savedAt > this.settings.idleMs / RENEWALS_PER_IDLE_TIME;
  }
}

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
  a.isWhole !== b.isWhole ||
  a.project !== b.project;
