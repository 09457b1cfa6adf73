// Reads and writes JSON-RPC for clients, on either transport.
import {
  PROTOCOL_VERSION_META_KEY,
  ProtocolErrorCode,
  UnsupportedProtocolVersionError,
  type JSONRPCErrorResponse,
  type JSONRPCMessage,
  type RequestId,
} from "@modelcontextprotocol/server";
import { serialize } from "../../../runtime/mcp/transport/messages";
import { parseWithMarks } from "../../../util/exact-numbers";
import { isObject } from "../../../util/json";

/** The revisions that a request may name in its `_meta`. The SDK does not export its own list. */
const MODERN_REVISIONS = ["2026-07-28"];
/** The limit of the SDK's HTTP transport. */
export const MAX_BATCH_SIZE = 100;
export const NOT_JSON = "The message is not JSON.";
export const ID_IN_USE = "A request with this id is still in progress.";

/** Undefined if the text is not JSON. The parser's error is dropped, because the error quotes the text. */
export function parseMessage(text: string): unknown {
  try {
    return parseWithMarks(text.startsWith("\uFEFF") ? text.slice(1) : text);
  } catch {
    return undefined;
  }
}

const isId = (value: unknown): value is RequestId => typeof value === "string" || typeof value === "number";

/** Undefined if the message is not a request. The message need not be valid otherwise. */
export function idOfRequest(message: unknown): RequestId | undefined {
  return isObject(message) && "method" in message && isId(message.id) ? message.id : undefined;
}

/** The id of the request that the message answers, if the message is a response. */
export const answeredIdOf = (message: JSONRPCMessage): RequestId | undefined =>
  "method" in message ? undefined : message.id;

/** @param id Undefined if the request's id could not be read. JSON-RPC writes that as null. */
export function errorResponse(id: RequestId | undefined, code: number, message: string): JSONRPCErrorResponse {
  return { jsonrpc: "2.0", id: id ?? (null as unknown as undefined), error: { code, message } };
}

/** The text that replaces a response for which the client's outbox has no room. */
export function leftOut(id: RequestId | undefined): string {
  const message = "The request was handled, but its response is left out, because too many responses are still unread.";
  return serialize(errorResponse(id, ProtocolErrorCode.InternalError, message));
}

/** The response to a request whose `_meta` names a revision that is not served. Undefined for any other request. */
export function unsupportedRevisionResponse(id: RequestId, request: JSONRPCMessage): JSONRPCErrorResponse | undefined {
  const requested =
    "method" in request && request.method !== "initialize" && request.params?._meta?.[PROTOCOL_VERSION_META_KEY];
  if (typeof requested !== "string" || MODERN_REVISIONS.includes(requested)) return undefined;
  const { code, message, data } = new UnsupportedProtocolVersionError({ supported: MODERN_REVISIONS, requested });
  return { jsonrpc: "2.0", id, error: { code, message, data } };
}
