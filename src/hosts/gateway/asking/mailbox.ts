// Passes a message to the replica that waits for it: directly within this process, and otherwise through the store.
import type { Database, Transaction } from "../../../runtime/store/database";
import { RecordType, type RecordRef } from "../../../runtime/store/records";
import { getOrInsert } from "../../../util/caches";
import { parseWithMarks, stringifyWithMarks } from "../../../util/exact-numbers";
import { STRING } from "../../../util/validate";
import { repeat } from "../repeat";

/** How often a replica looks for a message that a person waits on. */
export const MAIL_POLL_MS = 250;
/** A message may hold a person's answer, so it is deleted when it is read, and expires soon if it is not. */
const MESSAGE_MS = 30_000;

interface StoredMessage {
  readonly json: string;
}

const MESSAGES = new RecordType<StoredMessage>("message", { json: STRING });
const INVITATIONS = new RecordType<Record<never, never>>("invitation", {});
const receiversByDatabase = new WeakMap<Database, Map<string, (message: never) => void>>();

/** The place for one message. Mailboxes with the same address are the same, on every replica. */
export class Mailbox<T> {
  readonly #address: string;
  readonly #receivers: Map<string, (message: T) => void>;

  constructor(
    private readonly database: Database,
    ...address: readonly unknown[]
  ) {
    this.#address = stringifyWithMarks(address);
    this.#receivers = getOrInsert(receiversByDatabase, database, () => new Map()) as Map<string, (message: T) => void>;
  }

  get #ref(): RecordRef<StoredMessage> {
    return MESSAGES.ref("a message between replicas", this.#address);
  }

  get #invitation(): RecordRef<Record<never, never>> {
    return INVITATIONS.ref("an awaited message", this.#address);
  }

  /** If the store already holds a message for this address, that one stays. Rejects if the store fails. */
  async post(message: T): Promise<void> {
    const receiver = this.#receivers.get(this.#address);
    if (receiver) return receiver(message);
    const [ref, json] = [this.#ref, stringifyWithMarks(message)];
    await this.database.transact(ref.key, async (transaction) => {
      if (!(await transaction.has(ref))) transaction.set(ref, { json }, MESSAGE_MS);
    });
  }

  /** Lets one message in through `postIfInvited`, for this long. Rejects if the store fails. */
  invite(ms: number): Promise<void> {
    const ref = this.#invitation;
    return this.database.transact(ref.key, (transaction) => Promise.resolve(transaction.set(ref, {}, ms)));
  }

  /** Like `post`, for a message that a client has addressed. So a client cannot fill the store. */
  async postIfInvited(message: T): Promise<void> {
    const ref = this.#invitation;
    const takeInvitation = async (transaction: Transaction): Promise<boolean> => {
      const isInvited = await transaction.has(ref);
      if (isInvited) transaction.delete(ref);
      return isInvited;
    };
    if (this.#receivers.has(this.#address) || (await this.database.transact(ref.key, takeInvitation)))
      await this.post(message);
  }

  /** Calls `receiver` with each message until the returned function is called. The store is first read after a pause. */
  receive(receiver: (message: T) => void, pollMs = MAIL_POLL_MS): () => void {
    this.#receivers.set(this.#address, receiver);
    const stopPolling = repeat(pollMs, async () => {
      const ref = this.#ref;
      const stored = await this.database.get(ref);
      if (!stored) return;
      this.#receivers.get(this.#address)?.(parseWithMarks(stored.json) as T);
      await this.database.transact(ref.key, async (transaction) => {
        if (await transaction.has(ref)) transaction.delete(ref);
      });
    });
    return () => {
      this.#receivers.delete(this.#address);
      stopPolling();
    };
  }
}
