// On revision 2026-07-28, a client subscribes to resources by naming them in a `subscriptions/listen` request. The SDK
// answers that request itself, so the gateway subscribes before the SDK sees the request.
import { isObject, isStringArray, type JsonObject } from "../../../util/json";
import { LIMITS } from "../../../util/limits";
import type { Subscriptions } from "../access/subscriptions";

export interface PreparedRequest<Message> {
  readonly message: Message;
  /** Call it when the request has ended. */
  readonly release: () => void;
}

export const isListenRequest = (message: unknown): message is JsonObject =>
  isObject(message) && message.method === "subscriptions/listen";

/**
 * Subscribes to the resources that a message names. The prepared request names only those that the client has got, so
 * that the acknowledgement is true. Returns undefined for any other message.
 */
export function subscribeFor<Message>(
  message: Message,
  subscriptions: Subscriptions,
): Promise<PreparedRequest<Message>> | undefined {
  if (!isListenRequest(message) || !isObject(message.params)) return undefined;
  const { params } = message;
  const filter = params.notifications;
  if (!isObject(filter) || !isStringArray(filter.resourceSubscriptions)) return undefined;
  const uris = [...new Set(filter.resourceSubscriptions)].slice(0, LIMITS.subscriptions);
  return Promise.all(uris.map((uri) => subscriptions.watch(uri).catch(() => undefined))).then((releases) => {
    const notifications = { ...filter, resourceSubscriptions: uris.filter((_, index) => releases[index]) };
    return {
      message: { ...message, params: { ...params, notifications } },
      release: () => releases.forEach((release) => release?.()),
    };
  });
}
