// Since protocol revision 2026-07-28, a server announces changes only on a stream that the client holds open.
import {
  METHOD_NOT_FOUND,
  ProtocolError,
  type McpSubscription,
  type SubscriptionFilter,
} from "@modelcontextprotocol/client";
import { onAbort } from "../../../util/io/abort";
import { Queue } from "../../../util/queue";
import { delayAfter, nextBackoff, STABLE_MS } from "../backoff";

export interface ListenSource {
  readonly ended: AbortSignal;
  listen(filter: SubscriptionFilter): Promise<McpSubscription>;
}

/** Holds one stream open until the connection ends, and opens it again with backoff whenever the server closes it. */
export class ListenStream {
  readonly #queue = new Queue();
  #wanted: SubscriptionFilter | undefined;
  #open: { readonly filter: SubscriptionFilter; readonly stream: McpSubscription } | undefined;
  #backoffMs = 0;
  #retryTimer: NodeJS.Timeout | undefined;
  #hasGap = false;

  /** @param onGap Called when the stream is lost and when it is open again, since changes may have been missed. */
  constructor(
    private readonly source: ListenSource,
    private readonly onGap: (state: "lost" | "restored") => void,
  ) {
    onAbort(source.ended, () => {
      clearTimeout(this.#retryTimer);
      void this.#open?.stream.close();
    });
  }

  /** What the server has agreed to announce. It is empty while no stream is open. */
  get honored(): SubscriptionFilter {
    return this.#open?.stream.honoredFilter ?? {};
  }

  /**
   * Replaces the stream, and closes the old stream only when the new stream is open. Undefined leaves no stream.
   * Rejects if the server refuses, and then keeps trying.
   */
  listenFor(filter: SubscriptionFilter | undefined): Promise<void> {
    this.#wanted = filter;
    return this.#queue.run(() => this.#update());
  }

  async #update(): Promise<void> {
    const [filter, old] = [this.#wanted, this.#open];
    if (filter === old?.filter) return;
    clearTimeout(this.#retryTimer);
    try {
      this.source.ended.throwIfAborted();
      this.#open = filter && { filter, stream: await this.source.listen(filter) };
    } catch (error) {
      const isUnsupported = error instanceof ProtocolError && error.code === METHOD_NOT_FOUND;
      if (!isUnsupported) this.#retryLater(error);
      throw error;
    }
    void old?.stream.close();
    if (this.#open) void this.#watch(this.#open.stream);
    if (this.#hasGap) this.onGap("restored");
    this.#hasGap = false;
  }

  async #watch(stream: McpSubscription): Promise<void> {
    const since = performance.now();
    if (this.source.ended.aborted) return stream.close();
    await stream.closed;
    const isUseful = Object.values(stream.honoredFilter).some(Boolean);
    if (stream !== this.#open?.stream || this.source.ended.aborted || !isUseful) return;
    this.#open = undefined;
    if (performance.now() - since > STABLE_MS) this.#backoffMs = 0;
    this.#retryLater(undefined);
    this.onGap("lost");
  }

  #retryLater(error: unknown): void {
    if (this.source.ended.aborted) return;
    this.#hasGap ||= !this.#open;
    this.#backoffMs = nextBackoff(this.#backoffMs);
    const retry = (): void => void this.listenFor(this.#wanted).catch(() => undefined);
    clearTimeout(this.#retryTimer);
    this.#retryTimer = setTimeout(retry, delayAfter(error, this.#backoffMs)).unref();
  }
}
