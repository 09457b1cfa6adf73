// In an MCP session, a client's answer to a question and its cancellation of a call each come in a new request. That
// request may reach another replica than the one that runs the call, and then the store passes the message on.
import { randomUUID } from "node:crypto";
import {
  ProtocolError,
  ProtocolErrorCode,
  type JSONRPCMessage,
  type JSONRPCResponse,
  type RequestId,
  type Transport,
} from "@modelcontextprotocol/server";
import noop from "lodash/noop";
import type { ServerQuestion } from "../../../runtime/mcp/types";
import { CLIENT_APPROVAL_MS } from "../../../runtime/store/approvals";
import type { Database } from "../../../runtime/store/database";
import { untilAborted } from "../../../util/io/abort";
import type { JsonObject } from "../../../util/json";
import { UUID } from "../wire/http-request";
import { Mailbox } from "./mailbox";

const CANCELLED = "notifications/cancelled";
/** A call that ends within this time costs the store nothing. */
const CANCEL_POLL_MS = 1_000;

/** One MCP session's end of the relay, on this replica. */
export class Relay {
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
      if (message.method === CANCELLED) await this.#cancellationOf(message.params?.requestId).post(true);
    } else if (typeof message.id === "string" && UUID.test(message.id))
      await this.#answerTo(message.id).postIfInvited(message);
  }

  /** Lets the client cancel a request through any replica, until the returned function is called. */
  acceptCancellation(requestId: RequestId): () => void {
    const cancel = (): void => this.transport.onmessage?.({ jsonrpc: "2.0", method: CANCELLED, params: { requestId } });
    return this.#cancellationOf(requestId).receive(cancel, CANCEL_POLL_MS);
  }

  /** The SDK numbers its requests from zero on each replica, so this sends its own request, with a unique id. */
  async ask(relatedRequestId: RequestId, { method, params }: ServerQuestion, signal: AbortSignal): Promise<JsonObject> {
    const id = randomUUID();
    let settle!: (response: JSONRPCResponse | undefined) => void;
    const answered = new Promise<JSONRPCResponse | undefined>((resolve) => (settle = resolve));
    const stopReceiving = this.#answerTo(id).receive(settle);
    const timer = setTimeout(() => settle(undefined), CLIENT_APPROVAL_MS);
    let response: JSONRPCResponse | undefined;
    try {
      // While the store is down, an answer that reaches this replica still counts.
      await this.#answerTo(id).invite(CLIENT_APPROVAL_MS).catch(noop);
      await this.transport.send({ jsonrpc: "2.0", id, method, params }, { relatedRequestId });
      response = await untilAborted(answered, signal);
    } finally {
      clearTimeout(timer);
      stopReceiving();
      const withdrawal = { jsonrpc: "2.0", method: CANCELLED, params: { requestId: id } } as const;
      if (!response) await this.transport.send(withdrawal, { relatedRequestId }).catch(noop);
    }
    if (!response) throw new ProtocolError(ProtocolErrorCode.InternalError, "The client has not answered in time.");
    if ("result" in response) return response.result;
    throw new ProtocolError(response.error.code, response.error.message, response.error.data);
  }

  #answerTo(id: string): Mailbox<JSONRPCResponse> {
    return new Mailbox(this.database, this.session, "answer", id);
  }

  #cancellationOf(id: unknown): Mailbox<true> {
    return new Mailbox(this.database, this.session, "cancel", id);
  }
}
