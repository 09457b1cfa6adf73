// Writes lines to a server's stdin, and keeps a line back while the pipe is full, so that it can still be withdrawn.
import type { Writable } from "node:stream";
import { MIB } from "../../../util/limits";
import { closedBeforeAnswer, NotDeliveredError } from "./delivery";

const MAX_QUEUED_LENGTH = 64 * MIB;
/** What a queued line costs besides its text. */
const LINE_OVERHEAD = 1_024;
/** A line that has waited longer than this is confirmed before it is written. */
const CONFIRM_AFTER_MS = 100;

export interface QueuedLine {
  readonly text: string;
  /** Called when a line that has waited is next. If it resolves to false, the line fails. It must not reject. */
  readonly confirmQueued?: () => Promise<boolean>;
  /** Called when the line has been written, or with the reason why it has not. It is not called after `withdraw`. */
  done(error?: Error): void;
}

const notRunning = (): Error =>
  new NotDeliveredError("The request was not sent, since the server's process has ended.", "unreachable");

export class WriteQueue {
  /** Each line, with the time when it was added, or Infinity once it is confirmed. */
  readonly #lines = new Map<QueuedLine, number>();
  #isConfirming = false;
  #length = 0;
  #isClosed = false;

  constructor(private readonly pipe: Writable) {}

  /** True if the server has left so much unread that it should get no more requests or notifications. */
  get isFull(): boolean {
    return this.#length + this.#lines.size * LINE_OVERHEAD > MAX_QUEUED_LENGTH;
  }

  add(line: QueuedLine): void {
    this.#lines.set(line, performance.now());
    this.#length += line.text.length;
    this.#flush();
  }

  /** Takes a line out of the queue. False if the pipe has the line already. */
  withdraw(line: QueuedLine): boolean {
    if (!this.#lines.delete(line)) return false;
    this.#length -= line.text.length;
    return true;
  }

  /** Fails the lines that are queued, and every later line. */
  close(): void {
    this.#isClosed = true;
    this.#flush();
  }

  #flush(): void {
    for (const [line, since] of this.#lines) {
      const isOpen = !this.#isClosed && this.pipe.writable;
      if (isOpen && (this.pipe.writableLength > 0 || this.#isConfirming)) return;
      if (isOpen && line.confirmQueued && performance.now() - since > CONFIRM_AFTER_MS) return void this.#confirm(line);
      this.withdraw(line);
      if (isOpen) this.pipe.write(line.text, (error) => this.#afterWrite(line, error));
      else line.done(notRunning());
    }
  }

  /** Holds the queue meanwhile, so that the lines stay in order. */
  async #confirm(line: QueuedLine): Promise<void> {
    this.#isConfirming = true;
    const isConfirmed = await line.confirmQueued!();
    this.#isConfirming = false;
    if (isConfirmed && this.#lines.has(line)) this.#lines.set(line, Infinity);
    else if (this.withdraw(line)) line.done(new NotDeliveredError("The request was withdrawn.", "busy"));
    this.#flush();
  }

  /** After EPIPE the server has not read the end of the line. Any other failure leaves that open. */
  #afterWrite(line: QueuedLine, error: NodeJS.ErrnoException | null | undefined): void {
    if (error) this.#isClosed = true;
    line.done(error ? (error.code === "EPIPE" ? notRunning() : closedBeforeAnswer()) : undefined);
    this.#flush();
  }
}
