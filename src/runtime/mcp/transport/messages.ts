// Converts between text and JSON-RPC messages. The SDK silently drops a message that departs from its schema, and the
// request then waits out its time limit. So a message whose meaning is clear is put in the form that the SDK takes.
import { INTERNAL_ERROR, type JSONRPCMessage, type JSONRPCRequest, type RequestId } from "@modelcontextprotocol/client";
import { parseWithMarks, roundNumbers, stringifyWithMarks } from "../../../util/exact-numbers";
import { isObject, withoutKeys, type JsonObject } from "../../../util/json";

const MESSAGE_KEYS = ["id", "result", "error", "method", "params"];
const HANDSHAKES = ["server/discover", "initialize"];

export const isRequest = (message: JSONRPCMessage): message is JSONRPCRequest => "method" in message && "id" in message;

export const isRequestId = (id: unknown): id is RequestId => typeof id === "string" || Number.isSafeInteger(id);

export const isHandshake = (message: JSONRPCMessage): boolean =>
  isRequest(message) && HANDSHAKES.includes(message.method);

/** True for a message that does no harm if a server gets it twice. */
export const isRepeatable = (message: JSONRPCMessage): boolean =>
  !isRequest(message) || isHandshake(message) || /\/list(en)?$/.test(message.method);

/** The id of the request that a message cancels, if it is a cancellation. */
export function cancelledIdOf(message: JSONRPCMessage): RequestId | undefined {
  const id = "method" in message && message.method === "notifications/cancelled" && message.params?.requestId;
  return isRequestId(id) ? id : undefined;
}

export const serialize = (message: JSONRPCMessage): string => stringifyWithMarks(message);

/** Undefined if the text is not JSON. A byte-order mark is ignored. */
export function parseJson(text: string): unknown {
  // An exception is slow, and a server may write a great many lines that are plainly not JSON.
  const json = text.trimStart();
  if (!json.startsWith("{") && !json.startsWith("[")) return undefined;
  try {
    return parseWithMarks(json);
  } catch {
    return undefined;
  }
}

/** False for a value such as the record of a JSON logger, which may well have an `id` and an `error`. */
export function isMessage(value: unknown): value is JsonObject {
  if (!isObject(value)) return false;
  return "jsonrpc" in value || Object.keys(value).every((key) => MESSAGE_KEYS.includes(key));
}

const withValidMeta = (value: JsonObject): JsonObject =>
  value._meta === undefined || isObject(value._meta) ? value : withoutKeys(value, ["_meta"]);

/** A progress notification's numbers must be numbers, and its optional fields must not be null. */
function progressOf(params: JsonObject): JsonObject {
  const fields = Object.entries(params).filter(([, value]) => value !== null);
  return Object.fromEntries(
    fields.map(([key, value]) => [key, typeof value === "string" ? roundNumbers(value) : value]),
  );
}

/** A server's request, or its notification if there is no id. */
export function requestOrNotificationOf(method: string, { id, params }: JsonObject): JSONRPCMessage {
  const given = isObject(params) ? withValidMeta(params) : undefined;
  return {
    jsonrpc: "2.0",
    method,
    ...(isRequestId(id) && { id }),
    ...(given && { params: method === "notifications/progress" ? progressOf(given) : given }),
  };
}

export function errorOf(error: unknown): { code: number; message: string; data?: unknown } {
  const { code, message, data } = isObject(error) ? error : ({ message: error } as JsonObject);
  return {
    code: code !== null && Number.isSafeInteger(Number(code)) ? Number(code) : INTERNAL_ERROR,
    message: typeof message === "string" ? message : "The server answered with an error that has no message.",
    ...(data !== undefined && { data }),
  };
}

/** The response to the request `id`. Undefined if the answer has neither an error nor an object as its result. */
export function responseOf(id: RequestId, { result, error }: JsonObject): JSONRPCMessage | undefined {
  const isBlank = !error || (isObject(error) && isObject(result) && !error.code && !error.message);
  if (!isBlank) return { jsonrpc: "2.0", id, error: errorOf(error) };
  return isObject(result) ? { jsonrpc: "2.0", id, result: withValidMeta(result) } : undefined;
}
