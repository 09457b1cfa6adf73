// Writes messages to a client at the speed at which the client reads, and bounds the memory of those that wait.
import type { Writable } from "node:stream";
import { MIB } from "../../../util/limits";

/** A large message is written in slices, so that a slow reader can be told from a reader that has stopped. */
const SLICE_BYTES = 64 * 1024;
/** What a waiting message costs besides its text. */
const MESSAGE_OVERHEAD_BYTES = 256;
/** Once a caller has this much waiting, a stream that is behind gets no more progress or log messages. */
const DROP_BYTES = 8 * MIB;
/** The most that may wait for one caller. A larger message is accepted only if little else waits. */
export const MAX_UNSENT_BYTES = 128 * MIB;
/** The same, for a message behind others on a stream that is being read right now. */
const MAX_UNSENT_BYTES_WHILE_READ = 512 * MIB;
const READING_MS = 1_000;
/** A reader that has taken nothing for this long may lose its stream, if its memory is needed. */
const STALL_MS = 5_000;

/** The start of a serialised notification, bare or as a server-sent event. The group is its kind. */
const NOTIFICATION = /^(?:event: message\ndata: )?\{(?:"jsonrpc":"2\.0",)?"method":"notifications\/([^"]+)"/;
const DROPPABLE_KINDS = ["progress", "message"];

/** The outboxes of one caller, which share the limits. */
export class Backlog {
  bytes = 0;
  readonly outboxes = new Set<Outbox>();

  closeStalled(): void {
    for (const outbox of this.outboxes) if (outbox.isStalled) outbox.abort();
  }
}

interface WaitingMessage {
  /** The part that has not been written. */
  rest: Buffer;
  readonly cost: number;
}

export class Outbox {
  /** In order. A notification's key is its text, so that a notification that is already waiting is not added again. */
  readonly #waiting = new Map<string | symbol, WaitingMessage>();
  #bytes = 0;
  /** The short messages that were accepted above the limit since the reader last took something. */
  #bytesOverLimit = 0;
  #readAt = 0;
  #isEnding = false;

  /** @param canLoseReader False if the stream is the client's only connection, and is kept even while it stalls. */
  constructor(
    private readonly sink: Writable,
    private readonly backlog = new Backlog(),
    private readonly canLoseReader = false,
  ) {
    backlog.outboxes.add(this);
    sink.on("drain", () => this.#writeWaiting());
    sink.once("close", () => this.#discard());
  }

  get isStalled(): boolean {
    return this.canLoseReader && this.#waiting.size > 0 && performance.now() - this.#readAt > STALL_MS;
  }

  /** True while messages wait, and the reader is taking them. */
  get isBeingRead(): boolean {
    return this.#waiting.size > 0 && performance.now() - this.#readAt < READING_MS;
  }

  get #isBehind(): boolean {
    return this.#waiting.size > 0 || this.sink.writableNeedDrain;
  }

  /** Returns false if too much is waiting already, and the message is not one that can be dropped. */
  send(text: string): boolean {
    if (this.#isEnding) return true;
    if (text.length <= SLICE_BYTES && !this.#isBehind) {
      this.sink.write(text);
      return true;
    }
    const kind = NOTIFICATION.exec(text)?.[1];
    const isDroppable = kind !== undefined && DROPPABLE_KINDS.includes(kind);
    if (isDroppable && this.#isBehind && this.backlog.bytes > DROP_BYTES) return true;
    const key = kind === undefined || isDroppable ? Symbol() : text;
    if (this.#waiting.has(key)) return true;
    if (!this.#makeRoom(text.length)) return isDroppable;
    this.#add(key, Buffer.from(text));
    return true;
  }

  /** Sends text that only keeps the connection from being idle. */
  keepAlive(text: string): void {
    if (!this.#isBehind) this.send(text);
  }

  /** Ends the stream once everything has been written. */
  end(): void {
    if (this.#isEnding) return;
    this.#isEnding = true;
    if (this.#waiting.size === 0) this.sink.end();
  }

  /** Closes the stream at once. */
  abort(): void {
    this.#discard();
    this.sink.destroy();
  }

  /** A short message is refused last, so that a client can still be told that a long message was left out. */
  #makeRoom(bytes: number): boolean {
    const { backlog } = this;
    const limit = this.isBeingRead ? MAX_UNSENT_BYTES_WHILE_READ : MAX_UNSENT_BYTES;
    const fits = (): boolean => backlog.bytes <= DROP_BYTES || backlog.bytes + bytes <= limit;
    if (fits()) return true;
    backlog.closeStalled();
    if (this.#isEnding) return false;
    return fits() || (bytes <= SLICE_BYTES && (this.#bytesOverLimit += bytes + MESSAGE_OVERHEAD_BYTES) <= DROP_BYTES);
  }

  #add(key: string | symbol, bytes: Buffer): void {
    if (this.#waiting.size === 0) this.#readAt = performance.now();
    const cost = bytes.length + MESSAGE_OVERHEAD_BYTES;
    this.#waiting.set(key, { rest: bytes, cost });
    this.#count(cost);
    if (!this.sink.writableNeedDrain) this.#writeWaiting();
  }

  #writeWaiting(): void {
    if (this.#waiting.size === 0) return;
    this.#readAt = performance.now();
    if (this.backlog.bytes <= MAX_UNSENT_BYTES_WHILE_READ) this.#bytesOverLimit = 0;
    for (const [key, message] of this.#waiting) {
      while (message.rest.length > 0) {
        if (this.sink.writableNeedDrain) return;
        this.sink.write(message.rest.subarray(0, SLICE_BYTES));
        message.rest = message.rest.subarray(SLICE_BYTES);
      }
      this.#waiting.delete(key);
      this.#count(-message.cost);
    }
    // At shutdown, Node closes the connection of a response that has ended, even if its last slice is still unsent.
    if (this.#isEnding) this.sink.write("", () => this.sink.end());
  }

  #count(bytes: number): void {
    this.#bytes += bytes;
    this.backlog.bytes += bytes;
  }

  #discard(): void {
    this.#isEnding = true;
    this.#waiting.clear();
    this.#count(-this.#bytes);
    this.backlog.outboxes.delete(this);
  }
}
