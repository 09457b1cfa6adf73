// MCP's stdio transport, towards the client. Unlike the SDK's, it keeps numbers exact, bounds its memory, answers a
// request that it cannot read, and takes batches, which revision 2025-03-26 requires.
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import {
  parseJSONRPCMessage,
  ProtocolErrorCode,
  type JSONRPCMessage,
  type RequestId,
  type Transport,
} from "@modelcontextprotocol/server";
import attempt from "lodash/attempt";
import isError from "lodash/isError";
import { cancelledIdOf, serialize } from "../../../runtime/mcp/transport/messages";
import { isArray } from "../../../util/json";
import { LIMITS } from "../../../util/limits";
import { RequestLimits, TOO_MANY_REQUESTS } from "../../http/request-limits";
import {
  answeredIdOf,
  errorResponse,
  ID_IN_USE,
  idOfRequest,
  leftOut,
  MAX_BATCH_SIZE,
  NOT_JSON,
  parseMessage,
  unsupportedRevisionResponse,
} from "./json-rpc";
import { LineSplitter } from "./line-splitter";
import type { PreparedRequest } from "./listen-request";
import { MAX_UNSENT_BYTES, Outbox } from "./outbox";

const { InternalError, InvalidRequest, ParseError } = ProtocolErrorCode;
const FLUSH_POLL_MS = 50;

/** The responses to a batch, which are sent together. */
interface Batch {
  /** How many of the batch's messages are not done yet. */
  remaining: number;
  readonly responses: { readonly id: RequestId | undefined; readonly text: string }[];
}

interface OpenRequest {
  readonly batch: Batch | undefined;
  /** Called when the request has been answered or cancelled. */
  readonly releases: (() => void)[];
}

/** Does what must be done before the SDK gets a request. Returns undefined if there is nothing to do. */
type Prepare = (request: JSONRPCMessage) => Promise<PreparedRequest<JSONRPCMessage>> | undefined;

export class StdioTransport implements Transport {
  onmessage: Transport["onmessage"];
  onerror: Transport["onerror"];
  onclose: Transport["onclose"];
  readonly #outbox: Outbox;
  readonly #open = new Map<RequestId, OpenRequest>();
  readonly #limits = new RequestLimits();
  readonly #lines = new LineSplitter(LIMITS.inputBytes, {
    onLine: (line) => this.#receiveLine(line),
    onTooLong: () => this.#refuse(undefined, InvalidRequest, `The message is over ${LIMITS.inputBytes} bytes long.`),
  });
  #isClosed = false;

  constructor(
    private readonly input: Readable,
    private readonly output: Writable,
    private readonly prepare: Prepare,
  ) {
    this.#outbox = new Outbox(output);
  }

  /** Resolves once the client has read what is waiting, or has stopped reading. */
  async flush(): Promise<void> {
    while (this.#outbox.isBeingRead) await sleep(FLUSH_POLL_MS, undefined, { ref: false });
  }

  start(): Promise<void> {
    const close = (): void => void this.close();
    this.input.on("data", this.#read).once("end", close).once("close", close).on("error", close);
    this.output.on("error", close);
    return Promise.resolve();
  }

  /** Messages that are waiting are still written. */
  close(): Promise<void> {
    if (!this.#isClosed) {
      this.#isClosed = true;
      this.input.off("data", this.#read).pause();
      this.onclose?.();
    }
    return Promise.resolve();
  }

  send(message: JSONRPCMessage): Promise<void> {
    if (this.#isClosed) return Promise.reject(new Error("The client has disconnected."));
    const id = answeredIdOf(message);
    const text = serialize(message);
    if (id !== undefined) this.#respond(id, text, this.#forget(id));
    else if (!this.#outbox.send(`${text}\n`)) return Promise.reject(new Error("The client has stopped reading."));
    return Promise.resolve();
  }

  readonly #read = (chunk: Buffer): void => this.#lines.push(chunk);

  #receiveLine(line: string): void {
    if (this.#isClosed || line.trim() === "") return;
    const parsed = parseMessage(line);
    if (parsed === undefined) return this.#refuse(undefined, ParseError, NOT_JSON);
    if (!isArray(parsed)) return this.#receive(parsed, line.length, undefined);
    if (parsed.length === 0 || parsed.length > MAX_BATCH_SIZE)
      return this.#refuse(undefined, InvalidRequest, `A batch must have between 1 and ${MAX_BATCH_SIZE} messages.`);
    const batch: Batch = { remaining: parsed.length, responses: [] };
    for (const item of parsed) this.#receive(item, Math.ceil(line.length / parsed.length), batch);
  }

  #receive(parsed: unknown, bytes: number, batch: Batch | undefined): void {
    const id = idOfRequest(parsed);
    const message = attempt(parseJSONRPCMessage, parsed);
    if (isError(message)) return this.#refuse(id, InvalidRequest, "The message is not valid JSON-RPC.", batch);
    if (id !== undefined) return this.#receiveRequest(id, message, bytes, batch);
    const cancelledId = cancelledIdOf(message);
    if (cancelledId !== undefined) this.#countDone(this.#forget(cancelledId));
    this.#countDone(batch);
    this.onmessage?.(message);
  }

  #receiveRequest(id: RequestId, message: JSONRPCMessage, bytes: number, batch: Batch | undefined): void {
    if (this.#open.has(id)) return this.#refuse(id, InvalidRequest, ID_IN_USE, batch);
    // The SDK checks the revision of a connection's first request only.
    const unsupported = unsupportedRevisionResponse(id, message);
    if (unsupported) return this.#respond(id, serialize(unsupported), batch);
    const release = this.#limits.admit(undefined, bytes);
    if (!release) return this.#refuse(id, InternalError, TOO_MANY_REQUESTS, batch);
    const request = { batch, releases: [release] };
    this.#open.set(id, request);
    const preparing = this.prepare(message);
    if (!preparing) return this.onmessage?.(message);
    void preparing.then((prepared) => {
      if (this.#open.get(id) !== request) return prepared.release();
      request.releases.push(prepared.release);
      this.onmessage?.(prepared.message);
    });
  }

  #refuse(id: RequestId | undefined, code: number, message: string, batch?: Batch): void {
    this.onerror?.(new RefusedMessageError(message));
    this.#respond(id, serialize(errorResponse(id, code, message)), batch);
  }

  /** Ends a request, and returns its batch. */
  #forget(id: RequestId): Batch | undefined {
    const request = this.#open.get(id);
    this.#open.delete(id);
    for (const release of request?.releases ?? []) release();
    return request?.batch;
  }

  #respond(id: RequestId | undefined, text: string, batch: Batch | undefined): void {
    if (!batch) return this.#writeResponse(text, () => leftOut(id));
    const length = batch.responses.reduce((sum, response) => sum + response.text.length, text.length);
    batch.responses.push({ id, text: length > MAX_UNSENT_BYTES ? leftOut(id) : text });
    this.#countDone(batch);
  }

  #countDone(batch: Batch | undefined): void {
    if (!batch || --batch.remaining > 0 || batch.responses.length === 0) return;
    const { responses } = batch;
    const shorter = (): string => `[${responses.map(({ id }) => leftOut(id)).join()}]`;
    this.#writeResponse(`[${responses.map(({ text }) => text).join()}]`, shorter);
  }

  /** If there is no room even for the shorter text, the client keeps asking and never reads, and is disconnected. */
  #writeResponse(text: string, shorter: () => string): void {
    if (!this.#outbox.send(`${text}\n`) && !this.#outbox.send(`${shorter()}\n`)) void this.close();
  }
}

/** Says why the transport has refused a message. It quotes nothing of the message. */
export class RefusedMessageError extends Error {}
