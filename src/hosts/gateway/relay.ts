// In an MCP session, a client's answer to an elicitation and its cancellation of a call each come in a new request.
// That request may reach another replica than the one that runs the call, and then the store passes the message on.
import { randomUUID } from "node:crypto";
import type { ElicitRequestFormParams, JSONRPCMessage, RequestId, Transport } from "@modelcontextprotocol/server";
import { CLIENT_APPROVAL_MS } from "../../runtime/store/approvals";
import type { Database } from "../../runtime/store/database";
import { RecordType, type RecordRef } from "../../runtime/store/records";
import { untilAborted } from "../../util/io/abort";
import { BOOLEAN } from "../../util/validate";
import { isApproval } from "./approval";
import { UUID } from "./http-request";
import { repeat } from "./repeat";

const CANCELLED = "notifications/cancelled";

/** A call that ends within its first poll interval costs the store nothing. */
const TOPICS = {
  answer: { pollMs: 250, ttlMs: CLIENT_APPROVAL_MS },
  cancel: { pollMs: 1_000, ttlMs: 10_000 },
};
type Topic = keyof typeof TOPICS;

interface RelayedMessage {
  /** False in a cancellation. */
  readonly approved: boolean;
}

const MESSAGES = new RecordType<RelayedMessage>("relay", { approved: BOOLEAN });

/** One MCP session's end of the relay, on this replica. */
export class Relay {
  readonly #receivers = new Map<string, (message: RelayedMessage) => void>();

  /** @param session An id that is unique to the session and its owner. */
  constructor(
    private readonly database: Database,
    private readonly session: string,
    private readonly transport: Transport,
  ) {}

  /**
   * Passes a message from the client on to its call, if it is a cancellation, or an answer with an id that `ask` can
   * have issued. Rejects if the store fails.
   */
  async forward(message: JSONRPCMessage): Promise<void> {
    if ("method" in message) {
      if (message.method === CANCELLED) await this.#post("cancel", message.params?.requestId, { approved: false });
    } else if (typeof message.id === "string" && UUID.test(message.id))
      await this.#post("answer", message.id, { approved: "result" in message && isApproval(message.result) });
  }

  /** Lets the client cancel a request through any replica, until the returned function is called. */
  acceptCancellation(requestId: RequestId): () => void {
    return this.#receive("cancel", requestId, () =>
      this.transport.onmessage?.({ jsonrpc: "2.0", method: CANCELLED, params: { requestId } }),
    );
  }

  /** The SDK numbers its requests from zero on each replica, so this sends its own request, with a unique id. */
  async ask(relatedRequestId: RequestId, params: ElicitRequestFormParams, signal: AbortSignal): Promise<boolean> {
    const id = randomUUID();
    let settle!: (message: RelayedMessage | undefined) => void;
    const answered = new Promise<RelayedMessage | undefined>((resolve) => (settle = resolve));
    const stopReceiving = this.#receive("answer", id, settle);
    const timer = setTimeout(() => settle(undefined), CLIENT_APPROVAL_MS);
    let answer: RelayedMessage | undefined;
    try {
      await this.transport.send({ jsonrpc: "2.0", id, method: "elicitation/create", params }, { relatedRequestId });
      answer = await untilAborted(answered, signal);
      return answer?.approved === true;
    } finally {
      clearTimeout(timer);
      stopReceiving();
      const withdrawal = { jsonrpc: "2.0", method: CANCELLED, params: { requestId: id } } as const;
      if (!answer) await this.transport.send(withdrawal, { relatedRequestId }).catch(() => undefined);
    }
  }

  #refOf(topic: Topic, id: unknown): RecordRef<RelayedMessage> {
    return MESSAGES.ref("a client's message", this.session, topic, JSON.stringify(id));
  }

  async #post(topic: Topic, id: unknown, message: RelayedMessage): Promise<void> {
    const receiver = this.#receivers.get(JSON.stringify([topic, id]));
    if (receiver) return receiver(message);
    const ref = this.#refOf(topic, id);
    await this.database.transact(ref.key, async (transaction) => {
      if (!(await transaction.has(ref))) transaction.set(ref, message, TOPICS[topic].ttlMs);
    });
  }

  /** Calls `receiver` with the message, from this replica or from the store, until the returned function is called. */
  #receive(topic: Topic, id: RequestId, receiver: (message: RelayedMessage) => void): () => void {
    const key = JSON.stringify([topic, id]);
    this.#receivers.set(key, receiver);
    const stopPolling = repeat(TOPICS[topic].pollMs, async () => {
      const message = await this.database.get(this.#refOf(topic, id));
      if (message) this.#receivers.get(key)?.(message);
    });
    return () => {
      this.#receivers.delete(key);
      stopPolling();
    };
  }
}
