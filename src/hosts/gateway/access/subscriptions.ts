// One client's subscriptions to resources. Each update is judged again, so a client that may no longer read a resource
// no longer hears of it.
import { ProtocolError, ProtocolErrorCode, ResourceNotFoundError } from "@modelcontextprotocol/server";
import noop from "lodash/noop";
import once from "lodash/once";
import { READ_RESOURCE } from "../../../core/step/access-tools";
import { getOrInsert } from "../../../util/caches";
import { LIMITS } from "../../../util/limits";
import type { AccessView } from "./access-view";
import { findResource } from "./resources";
import { clientUriOf } from "./served-tools";
import type { ResourceAddress } from "./uris";

type Release = () => void;

interface Watch {
  holders: number;
  readonly stop: Promise<Release>;
}

export interface SubscriptionOptions {
  /** Runs `work` in the conversation whose lists the client has. */
  readonly withAccess: <T>(work: (access: AccessView) => Promise<T>) => Promise<T>;
  readonly onUpdate: (uri: string) => void;
}

export class Subscriptions {
  /** By the URI that the client gave. */
  readonly #watches = new Map<string, Watch>();
  /** The subscriptions that last until `resources/unsubscribe`. */
  readonly #lasting = new Map<string, Promise<Release>>();
  /** The updates that wait for their verdict. A repeat of such an update adds nothing. */
  readonly #pendingUpdates = new Set<string>();
  #isClosed = false;

  constructor(private readonly options: SubscriptionOptions) {}

  /** The URIs of the lasting subscriptions. */
  get uris(): string[] {
    return [...this.#lasting.keys()];
  }

  /**
   * Reports the resource's updates until the returned function is called.
   *
   * @throws ProtocolError if the client may not read the resource, or its server refuses.
   */
  async watch(uri: string): Promise<Release> {
    const isOverLimit = !this.#watches.has(uri) && this.#watches.size >= LIMITS.subscriptions;
    if (this.#isClosed || isOverLimit || uri.length > LIMITS.subscribedUriLength)
      throw new ProtocolError(
        ProtocolErrorCode.InvalidParams,
        `A client may have ${LIMITS.subscriptions} subscriptions, each to a URI of at most ${LIMITS.subscribedUriLength} characters.`,
      );
    const watch = getOrInsert(this.#watches, uri, (): Watch => ({ holders: 0, stop: this.#start(uri) }));
    watch.holders++;
    const release = once(() => --watch.holders === 0 && this.#stop(uri, watch));
    await watch.stop.catch((error: unknown) => {
      release();
      throw error;
    });
    return () => void release();
  }

  async subscribe(uri: string): Promise<void> {
    await getOrInsert(this.#lasting, uri, () => this.watch(uri)).catch((error: unknown) => {
      this.#lasting.delete(uri);
      throw error;
    });
  }

  unsubscribe(uri: string): void {
    this.#lasting.get(uri)?.then((release) => release(), noop);
    this.#lasting.delete(uri);
  }

  /** Takes over the lasting subscriptions that the client has made through any replica. */
  restore(uris: readonly string[]): void {
    for (const uri of this.uris) if (!uris.includes(uri)) this.unsubscribe(uri);
    for (const uri of uris) this.subscribe(uri).catch(noop);
  }

  close(): void {
    this.#isClosed = true;
    for (const [uri, watch] of this.#watches) this.#stop(uri, watch);
  }

  #start(given: string): Promise<Release> {
    return this.options.withAccess(async (access) => {
      const { tool, uri } = await findResource(access, given);
      const { server } = tool;
      if ((await access.readable(tool, [uri], String)).length === 0) throw new ResourceNotFoundError(given);
      // A server may report an update to a part of the resource, which has another URI.
      const onUpdate = (updated: string): void =>
        void this.#passOn({ server, uri: updated }, updated === uri ? given : undefined).catch(noop);
      return access.servers.subscribe(server, uri, onUpdate).catch(() => {
        // The server's own message has been through no result rule.
        throw new ProtocolError(ProtocolErrorCode.InternalError, "The server did not accept the subscription.");
      });
    });
  }

  #stop(uri: string, watch: Watch): void {
    if (this.#watches.get(uri) !== watch) return;
    this.#watches.delete(uri);
    watch.stop.then((stop) => stop(), noop);
  }

  async #passOn(address: ResourceAddress, givenUri: string | undefined): Promise<void> {
    const key = JSON.stringify([address, givenUri]);
    if (this.#pendingUpdates.has(key) || this.#pendingUpdates.size >= LIMITS.subscriptions) return;
    this.#pendingUpdates.add(key);
    const judged = this.options.withAccess(async (access) => {
      const tool = access.served(READ_RESOURCE).find(({ server }) => server === address.server);
      const isReadable = tool && (await access.readable(tool, [address.uri], String)).length > 0;
      if (isReadable) this.options.onUpdate(givenUri ?? clientUriOf(access.plan, address));
    });
    await judged.finally(() => this.#pendingUpdates.delete(key));
  }
}
