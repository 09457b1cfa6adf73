// Sends requests on a transport that the SDK has connected, and answers the server's requests.
//
// The SDK's own requests do not serve a gateway. They reject a whole result for one null or one unknown block, after
// the tool has run. They drop parts of an error's data, hide their ids, and have a timer that cannot pause.
import {
  INTERNAL_ERROR,
  type JSONRPCMessage,
  type JSONRPCResponse,
  type RequestId,
  type Transport,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import { messageOf } from "../../util/errors";
import { onAbort } from "../../util/io/abort";
import { compact, isObject, type JsonObject } from "../../util/json";
import type { ServerCall } from "./server-call";
import { ServerError } from "./server-error";
import { NotDeliveredError } from "./transport/delivery";
import type { CallProgress, LogMessage } from "./types";

export interface OutgoingRequest {
  readonly method: string;
  readonly params: JsonObject;
  /** It has no `progressToken`. */
  readonly meta?: JsonObject;
  readonly headers?: Readonly<Record<string, string>>;
  /** Cancels a request that is for no call. A request has no time limit of its own. */
  readonly signal?: AbortSignal;
  /** The call that the request is for, which gets the request's progress and can cancel the request. */
  readonly call?: ServerCall;
  /** Called before the request is written, if it has waited in a queue. False keeps the request from being sent. */
  readonly confirmQueued?: () => Promise<boolean>;
}

export interface IncomingRequest {
  readonly id: RequestId;
  readonly method: string;
  readonly params: JsonObject;
  /** Aborted when the server cancels the request, or the channel closes. */
  readonly signal: AbortSignal;
}

export interface ChannelOptions {
  /** Since protocol revision 2026-07-28: the `_meta` that each message has. */
  readonly envelope: JsonObject | undefined;
  readonly onLog: ((message: LogMessage) => unknown) | undefined;
  answer(request: IncomingRequest): Promise<JsonObject>;
  /** Called when a request ends without a response, so that the server may still be working on it. */
  onAbandoned(request: OutgoingRequest): void;
}

interface PendingRequest {
  readonly request: OutgoingRequest;
  isUnsent: boolean;
  resolve(result: JsonObject): void;
  reject(error: unknown): void;
}

type ChannelTransport = Transport & { onunsent?: (id: RequestId) => void };

function isProgress(given: JsonObject): given is JsonObject & CallProgress {
  const { progress, total = 0, message = "" } = given;
  return typeof progress === "number" && typeof total === "number" && typeof message === "string";
}

const LOG_LEVELS: readonly unknown[] = [
  "debug",
  "info",
  "notice",
  "warning",
  "error",
  "critical",
  "alert",
  "emergency",
];

function isLogMessage(given: JsonObject): given is JsonObject & LogMessage {
  const { level, logger = "" } = given;
  return LOG_LEVELS.includes(level) && typeof logger === "string";
}

function errorReplyOf(error: unknown): { code: number; message: string } {
  const code = isObject(error) && Number.isSafeInteger(error.code) ? (error.code as number) : INTERNAL_ERROR;
  return { code, message: messageOf(error) };
}

export class RpcChannel {
  /** The SDK has used the id 0 for `initialize`. Its other ids are strings. */
  #lastId = 0;
  readonly #pending = new Map<number, PendingRequest>();
  /** The server's requests that wait for their answers. The transport bounds them. */
  readonly #answering = new Map<unknown, AbortController>();

  constructor(
    private readonly transport: ChannelTransport,
    private readonly options: ChannelOptions,
  ) {
    const passToSdk = transport.onmessage;
    transport.onmessage = (message) => void (this.#receive(message) || passToSdk?.(message));
    transport.onunsent = (id) => {
      const pending = this.#pending.get(Number(id));
      if (pending) pending.isUnsent = true;
    };
  }

  /** The requests that wait for their responses, oldest first. */
  get pendingRequests(): OutgoingRequest[] {
    return [...this.#pending.values()].map(({ request }) => request);
  }

  /** The request with this id, while it waits for its response. */
  pendingRequest(id: RequestId): OutgoingRequest | undefined {
    return this.#pending.get(Number(id))?.request;
  }

  /**
   * Resolves to the result as the server sent it.
   *
   * @throws ServerError if the server answers with an error, and NotDeliveredError if it certainly has not run the
   * request.
   */
  async request(request: OutgoingRequest): Promise<JsonObject> {
    const { method, signal, headers, call, confirmQueued } = request;
    signal?.throwIfAborted();
    call?.throwIfAborted();
    const id = ++this.#lastId;
    const { envelope } = this.options;
    const meta = call ? { progressToken: id, ...envelope, ...request.meta } : envelope;
    const params = meta ? Object.assign({}, request.params, { _meta: meta }) : request.params;
    const response = new Promise<JsonObject>((resolve, reject) =>
      this.#pending.set(id, { request, isUnsent: false, resolve, reject }),
    );
    const cancel = (reason: unknown): void => this.#cancel(id, reason);
    const stopListening = call ? call.onAbort(cancel) : onAbort(signal, () => cancel(signal!.reason));
    this.#send({ id, method, params }, { headers, confirmQueued }).catch((error: unknown) => this.#fail(id, error));
    try {
      return await response;
    } finally {
      stopListening();
    }
  }

  /** A notification that cannot be sent is dropped. */
  notify(method: string, params?: JsonObject): void {
    const { envelope } = this.options;
    this.#send(compact({ method, params: envelope ? { ...params, _meta: envelope } : params })).catch(() => undefined);
  }

  /** Fails the requests that still wait, and stops answering the server's requests. */
  close(reason: Error): void {
    for (const id of this.#pending.keys()) this.#fail(id, reason);
    for (const controller of this.#answering.values()) controller.abort(reason);
  }

  async #send(
    message: JsonObject,
    options?: TransportSendOptions & Pick<OutgoingRequest, "confirmQueued">,
  ): Promise<void> {
    await this.transport.send({ jsonrpc: "2.0", ...message } as JSONRPCMessage, options);
  }

  #cancel(id: number, reason: unknown): void {
    const pending = this.#pending.get(id);
    if (!pending) return;
    this.notify("notifications/cancelled", { requestId: id });
    this.#fail(id, pending.isUnsent ? new NotDeliveredError(messageOf(reason), "unreachable") : reason);
  }

  #fail(id: number, error: unknown): void {
    const pending = this.#pending.get(id);
    if (!pending) return;
    this.#pending.delete(id);
    if (!(error instanceof NotDeliveredError)) this.options.onAbandoned(pending.request);
    pending.reject(error);
  }

  /** False for a message that is the SDK's to handle. */
  #receive(message: JSONRPCMessage): boolean {
    if (!("method" in message)) return this.#receiveResponse(message);
    const { method, params = {} } = message;
    if ("id" in message) {
      // Since 2026-07-28, a server sends no requests.
      if (!this.options.envelope) void this.#answer(message.id, method, params);
      return true;
    }
    if (method === "notifications/cancelled")
      this.#answering.get(params.requestId)?.abort(new Error("The server has withdrawn its question."));
    if (method === "notifications/progress") this.#receiveProgress(params);
    // The SDK would pass a log message on later, so that the progress after the message would overtake it.
    if (method === "notifications/message" && isLogMessage(params)) this.options.onLog?.(params);
    return method === "notifications/progress" || method === "notifications/message";
  }

  #receiveProgress({ progressToken, ...progress }: JsonObject): void {
    const call = this.#pending.get(Number(progressToken))?.request.call;
    if (isProgress(progress)) call?.reportProgress(progress);
  }

  #receiveResponse(response: JSONRPCResponse): boolean {
    const pending = this.#pending.get(Number(response.id));
    if (!pending) return false;
    this.#pending.delete(Number(response.id));
    if ("result" in response) pending.resolve(response.result);
    else pending.reject(new ServerError(response.error.code, response.error.message, response.error.data));
    return true;
  }

  async #answer(id: RequestId, method: string, params: JsonObject): Promise<void> {
    const controller = new AbortController();
    const { signal } = controller;
    this.#answering.set(id, controller);
    const reply = await this.options.answer({ id, method, params, signal }).then(
      (result) => ({ result }),
      (error: unknown) => ({ error: errorReplyOf(error) }),
    );
    if (this.#answering.get(id) === controller) this.#answering.delete(id);
    if (!signal.aborted) await this.#send({ id, ...reply }).catch(() => undefined);
  }
}
