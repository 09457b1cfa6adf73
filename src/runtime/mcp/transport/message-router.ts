// What both transports do with a server's text: read the messages in it, and match each answer to its request.
import {
  INVALID_REQUEST,
  PARSE_ERROR,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type RequestId,
} from "@modelcontextprotocol/client";
import attempt from "lodash/attempt";
import isEqual from "lodash/isEqual";
import { isArray, isObject, type JsonObject } from "../../../util/json";
import { plural } from "../../../util/text";
import { unreadableAnswer } from "./delivery";
import { hasMoreValuesThan, idOfBrokenAnswer, objectsIn } from "./json-scan";
import {
  cancelledIdOf,
  isMessage,
  isRequest,
  isRequestId,
  parseJson,
  errorOf,
  requestOrNotificationOf,
  responseOf,
} from "./messages";
import { ServerRequests } from "./server-requests";

const MAX_VALUES = 5_000_000;
/** How many of the client's latest answers and notifications are recognised if a server prints them. */
const REMEMBERED_MESSAGES = 16;

/** A request of the client, with whatever its transport needs to know about it. */
export interface Outgoing {
  readonly message: JSONRPCRequest;
}

interface Waiting<Request> {
  readonly request: Request;
  /** True if the request's parameters may hold a JSON-RPC message. It is worked out when first needed. */
  quotesMessage?: boolean;
  resolve(): void;
  reject(error: Error): void;
}

export class MessageRouter<Request extends Outgoing> {
  /** Keyed by the id as a string, since some servers answer the id 7 with "7". */
  readonly #waiting = new Map<string, Waiting<Request>>();
  readonly #serverRequests = new ServerRequests<Request>();
  readonly #lastSent: JSONRPCMessage[] = [];
  /** True if the client has sent nothing but requests since the last answer. */
  #hasSentOnlyRequests = true;

  constructor(private readonly deliver: (message: JSONRPCMessage) => void) {}

  get size(): number {
    return this.#waiting.size;
  }

  get requests(): Request[] {
    return [...this.#waiting.values()].map(({ request }) => request);
  }

  /** Resolves when the request is answered or forgotten, and rejects if it fails. */
  open(request: Request): Promise<void> {
    return new Promise((resolve, reject) =>
      this.#waiting.set(String(request.message.id), { request, resolve, reject }),
    );
  }

  isOpen(request: Request): boolean {
    return this.#waiting.get(String(request.message.id))?.request === request;
  }

  /** Stops waiting for an answer. Gives the request, unless it had ended. */
  forget(id: RequestId): Request | undefined {
    const waiting = this.#remove(id);
    waiting?.resolve();
    return waiting?.request;
  }

  fail(id: RequestId, error: Error): void {
    this.#remove(id)?.reject(error);
  }

  /** The client's request on whose stream a server's request came. */
  originOf(serverRequestId: RequestId): Request | undefined {
    return this.#serverRequests.originOf(serverRequestId);
  }

  /** Notes an answer or a notification of the client. */
  noteSent(message: JSONRPCMessage, written: Promise<unknown>): void {
    this.#hasSentOnlyRequests = false;
    if (this.#lastSent.push(message) > REMEMBERED_MESSAGES) this.#lastSent.shift();
    if ("id" in message && message.id !== undefined) this.#serverRequests.end(message.id, written);
  }

  /**
   * Handles one line, body or event.
   *
   * @param origin The request in whose HTTP response the text came.
   */
  receive(text: string, origin?: Request): void {
    if (hasMoreValuesThan(text, MAX_VALUES))
      return this.#failBroken(text, origin, `it has more than ${plural(MAX_VALUES, "value")}`);
    const value = parseJson(text);
    if (value === undefined) return this.#receiveInvalid(text, origin);
    const values = isArray(value) ? value : [value];
    for (const each of values) this.receiveValue(each, origin, text.length / values.length);
  }

  receiveValue(value: unknown, origin?: Request, length = 0): void {
    if (!isMessage(value)) return;
    const isAnswer = typeof value.method !== "string" || isObject(value.result) || isObject(value.error);
    if (isAnswer) return this.#receiveAnswer(value, origin);
    const message = requestOrNotificationOf(value.method as string, value);
    if (isRequest(message) && !this.#serverRequests.admit(message.id, length, origin)) return;
    const cancelled = cancelledIdOf(message);
    if (cancelled !== undefined) this.#serverRequests.end(cancelled);
    attempt(this.deliver, message);
  }

  #receiveAnswer(answer: JsonObject, origin: Request | undefined): void {
    if (!("jsonrpc" in answer || "result" in answer || "error" in answer)) return;
    const id = isRequestId(answer.id) ? answer.id : this.#idOfAnonymous(answer, origin);
    const waiting = id === undefined ? undefined : this.#remove(id);
    if (!waiting) return;
    this.#hasSentOnlyRequests = true;
    const response = responseOf(waiting.request.message.id, answer);
    if (!response) return waiting.reject(unreadableAnswer("it has neither an error nor an object as its result"));
    attempt(this.deliver, response);
    waiting.resolve();
  }

  /** A server that cannot read a request answers without its id. That answer counts if it can mean only one request. */
  #idOfAnonymous({ error }: JsonObject, origin: Request | undefined): RequestId | undefined {
    if (origin) return origin.message.id;
    const isAboutRequest = [PARSE_ERROR, INVALID_REQUEST].includes(errorOf(error).code);
    return isAboutRequest && this.#hasSentOnlyRequests && this.size === 1 ? this.requests[0]!.message.id : undefined;
  }

  /** Handles text that is not JSON as a whole, as when a server has printed something with no line break after it. */
  #receiveInvalid(text: string, origin: Request | undefined): void {
    const found = objectsIn(text).map(parseJson).filter(isObject);
    const messages = found.filter((each) => "jsonrpc" in each);
    if (messages.length === 0 && (origin || !this.#hasMessageInRequest(text)))
      return this.#failBroken(text, origin, "it is not valid JSON");
    for (const message of messages)
      if (origin || !this.#isEcho(message, text)) this.receiveValue(message, origin, text.length);
  }

  /** True for a message that is only quoted, by a server that prints what it receives. */
  #isEcho(message: JsonObject, text: string): boolean {
    const sent = [...this.#lastSent, ...this.requests.map((request) => request.message)];
    const isSame = (own: JsonObject): boolean =>
      own.id === message.id && own.method === message.method && isEqual(own.result, message.result);
    return sent.some(isSame) || this.#hasMessageInRequest(text);
  }

  /** Arguments that look like an answer must not end another caller's request when the server prints them. */
  #hasMessageInRequest(text: string): boolean {
    if (!text.includes('"jsonrpc"')) return false;
    return [...this.#waiting.values()].some(
      (each) => (each.quotesMessage ??= JSON.stringify(each.request.message.params ?? {}).includes("jsonrpc")),
    );
  }

  #failBroken(text: string, origin: Request | undefined, why: string): void {
    const looksLikeAnswer = origin && /^\s*\{/.test(text) && !text.includes('"method"');
    const id = looksLikeAnswer ? origin.message.id : idOfBrokenAnswer(text);
    if (id !== undefined) this.#remove(id)?.reject(unreadableAnswer(why));
  }

  #remove(id: RequestId): Waiting<Request> | undefined {
    const waiting = this.#waiting.get(String(id));
    this.#waiting.delete(String(id));
    return waiting;
  }
}
