// The subscriptions to one server's resources. Several listeners share a subscription, which outlives a connection.
import { setTimeout as sleep } from "node:timers/promises";
import { METHOD_NOT_FOUND, ProtocolError } from "@modelcontextprotocol/client";
import { LimitExceededError } from "../../../util/errors";
import type { JsonObject } from "../../../util/json";
import { notifyListener } from "../../../util/listeners";
import { MIN_BACKOFF_MS, nextBackoff } from "../backoff";
import type { ServerConnection } from "../connection";
import { ServerError } from "../server-error";
import { ListenStream } from "./listen-stream";

/** The resources of one server that may have subscriptions, and the length of such a resource's URI. */
const [MAX_URIS, MAX_URI_LENGTH] = [1_000, 8_192];

export type UpdateListener = (uri: string) => void;

interface SharedSubscription {
  /** Each listener is wrapped, so that one function can be subscribed twice. */
  readonly listeners: Set<{ readonly onUpdate: UpdateListener }>;
  /** Settles when the server has answered the last request about this URI. */
  ready: Promise<void>;
}

/** True if `uri` is the resource itself, or a part of it. A server may report an update of only a part. */
function isWithin(uri: string, resource: string): boolean {
  if (!uri.startsWith(resource)) return false;
  return uri === resource || resource.endsWith("/") || "/#?".includes(uri[resource.length]!);
}

export class ResourceSubscriptions {
  readonly #byUri = new Map<string, SharedSubscription>();
  #connection: ServerConnection | undefined;
  /** Since protocol revision 2026-07-28, one stream carries the updates of all resources. */
  #stream: ListenStream | undefined;

  /** @param request Sends a request with the recovery and the time limit of a call. */
  constructor(private readonly request: (method: string, params: JsonObject) => Promise<unknown>) {}

  /** Resolves to a function that removes the listener. */
  async add(uri: string, onUpdate: UpdateListener): Promise<() => void> {
    const subscription = this.#byUri.get(uri) ?? this.#create(uri);
    const listener = { onUpdate };
    if (subscription.listeners.add(listener).size === 1) this.#enqueue(subscription, () => this.#subscribe(uri));
    const remove = (): void => {
      if (subscription.listeners.delete(listener) && subscription.listeners.size === 0) this.#end(uri, subscription);
    };
    await subscription.ready.catch((error: unknown) => {
      remove();
      throw error instanceof ProtocolError ? new ServerError(error.code, error.message, error.data) : error;
    });
    return remove;
  }

  /** Subscribes again on a new connection. The listeners are told of an update, since they may have missed one. */
  async moveTo(connection: ServerConnection): Promise<void> {
    const onGap = (state: string): void => (state === "restored" ? this.#reportAll() : connection.onDoubt());
    this.#connection = connection;
    this.#stream = connection.isModern ? new ListenStream(connection, onGap) : undefined;
    if (this.#uris.length === 0) return;
    if (this.#stream)
      return this.#listen(this.#stream).then(
        () => this.#reportAll(),
        () => undefined,
      );
    await this.#restoreAll(connection).catch(() => undefined);
  }

  /** Tries each subscription until the server accepts it or no listener is left. Rejects if the connection ends. */
  async #restoreAll({ ended }: ServerConnection): Promise<void> {
    const missing = new Set(this.#uris);
    for (let backoffMs = MIN_BACKOFF_MS; ; backoffMs = nextBackoff(backoffMs)) {
      for (const uri of missing) {
        ended.throwIfAborted();
        if (await this.#restore(uri)) missing.delete(uri);
      }
      if (missing.size === 0) return;
      await sleep(backoffMs, undefined, { signal: ended, ref: false });
    }
  }

  /** False if the subscription must be tried again. */
  async #restore(uri: string): Promise<boolean> {
    const subscription = this.#byUri.get(uri);
    if (!subscription?.listeners.size) return true;
    this.#enqueue(subscription, () => this.#subscribe(uri));
    try {
      await subscription.ready;
    } catch (error) {
      return error instanceof ServerError && error.code === METHOD_NOT_FOUND;
    }
    this.report(uri);
    return true;
  }

  report(uri: string): void {
    for (const [resource, subscription] of this.#byUri) if (isWithin(uri, resource)) tell(subscription, uri);
  }

  #reportAll(): void {
    for (const [uri, subscription] of this.#byUri) tell(subscription, uri);
  }

  get #uris(): string[] {
    return [...this.#byUri].filter(([, { listeners }]) => listeners.size > 0).map(([uri]) => uri);
  }

  #create(uri: string): SharedSubscription {
    if (uri.length > MAX_URI_LENGTH) throw new LimitExceededError("The URI", MAX_URI_LENGTH, "characters");
    if (this.#byUri.size >= MAX_URIS) throw new LimitExceededError("The server", MAX_URIS, "subscribed resources");
    const subscription: SharedSubscription = { listeners: new Set(), ready: Promise.resolve() };
    this.#byUri.set(uri, subscription);
    return subscription;
  }

  /** Keeps the requests about one URI in order, which HTTP would not. */
  #enqueue(subscription: SharedSubscription, work: () => Promise<void>): void {
    subscription.ready = subscription.ready.then(work, work);
  }

  async #subscribe(uri: string): Promise<void> {
    const [connection, stream] = [this.#connection, this.#stream];
    if (!connection || (stream && connection.ended.aborted)) throw new Error("The server is not available now.");
    if (!connection.capabilities.resources?.subscribe)
      throw new ServerError(METHOD_NOT_FOUND, "The server does not support subscriptions.");
    if (!stream) return void (await this.request("resources/subscribe", { uri }));
    await this.#listen(stream);
    if (!stream.honored.resourceSubscriptions?.includes(uri))
      throw new Error("The server has declined the subscription.");
  }

  #end(uri: string, subscription: SharedSubscription): void {
    this.#enqueue(subscription, async () => {
      await this.#unsubscribe(uri).catch(() => undefined);
      if (subscription.ready === ended) this.#byUri.delete(uri);
    });
    const ended = subscription.ready;
  }

  async #unsubscribe(uri: string): Promise<void> {
    if (!this.#connection?.capabilities.resources?.subscribe || this.#connection.ended.aborted) return;
    await (this.#stream ? this.#listen(this.#stream) : this.request("resources/unsubscribe", { uri }));
  }

  #listen(stream: ListenStream): Promise<void> {
    const uris = this.#uris;
    return stream.listenFor(uris.length > 0 ? { resourceSubscriptions: uris } : undefined);
  }
}

function tell({ listeners }: SharedSubscription, uri: string): void {
  for (const { onUpdate } of listeners) notifyListener(onUpdate, "onUpdate", uri);
}
