// Finds the text that the user has written in a request. Several APIs also send tool results in the user's role, so a
// message counts only if it holds no result, and is not the one that carries a result's images.
import type { Api } from "../core/step/types";
import { isObject, toArray, type JsonObject } from "../util/json";
import { FORMATS } from ".";

/** What a request's messages hold from the user. */
export interface UserMessages {
  /** The text of each message, oldest first. */
  readonly texts: readonly string[];
  /** True if the last of `texts` is also the request's last message. */
  readonly endsRequest: boolean;
}

/** Gemini's parts have no type. */
const TEXT_TYPES: readonly unknown[] = ["text", "input_text", undefined];

const isResult = ({ type, functionResponse, function_response }: JsonObject): boolean =>
  (typeof type === "string" && type.endsWith("tool_result")) || (functionResponse ?? function_response) !== undefined;

const asPart = (part: unknown): JsonObject => (isObject(part) ? part : { text: part });

function messagesOf(request: JsonObject, api: Api): readonly unknown[] {
  const history = request[FORMATS[api].historyKey];
  const items = toArray(history);
  if (api !== "gemini") return typeof history === "string" ? [{ role: "user", content: history }] : items;
  // Gemini's SDK also takes the parts of one message, and a message with no role is the user's.
  if (!items.some((item) => isObject(item) && "parts" in item)) return [{ role: "user", content: items }];
  return items.filter(isObject).map(({ role = "user", parts }) => ({ role, content: parts }));
}

/** The user's text in a message, or "" if it has none. Attachments are not the user's words. */
function userTextOf(message: unknown, previous: unknown): string {
  if (!isObject(message) || message.role !== "user") return "";
  const parts = toArray(message.content).map(asPart);
  const followsResult = isObject(previous) && previous.role === "tool";
  if (parts.some((part) => isResult(part) || (followsResult && part.type === "image_url"))) return "";
  return parts
    .flatMap(({ type, text }) => (TEXT_TYPES.includes(type) && typeof text === "string" ? text : []))
    .join("\n");
}

export function userMessagesIn(request: JsonObject, api: Api): UserMessages {
  const all = messagesOf(request, api).map((message, at, messages) => userTextOf(message, messages[at - 1]));
  return { texts: all.filter((text) => text !== ""), endsRequest: !!all.at(-1) };
}
