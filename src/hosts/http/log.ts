import { write as writeTo } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { DebouncedFunc } from "lodash";
import throttle from "lodash/throttle";
import { destination, pino, type Logger } from "pino";
import { causeOf } from "../../util/io/files";
import { MIB } from "../../util/limits";

type LogStream = ReturnType<typeof destination>;

/** How long the end of the process waits for the log's reader. */
const CLOSE_MS = 2_000;
const CLOSE_POLL_MS = 10;
/** A write to a full pipe returns at once, and is tried again. A write that takes this long is blocked. */
const BLOCKED_MS = 500;

/**
 * A JSON-lines log that never delays a response. Lines are dropped while the reader is far behind or the disk is full.
 */
export class Log {
  readonly logger: Logger;
  /** Called each time lines are dropped. */
  onDrop = (): void => undefined;
  #stream: LogStream | undefined;
  #isFailing = false;
  readonly #flush: DebouncedFunc<() => void>;
  /** Undefined while nothing waits to be written. */
  #lastWriteAt: number | undefined;

  constructor(
    level: string,
    private readonly fd: 1 | 2,
  ) {
    // One write takes about as long as a tool call, so lines that come close together are written in one batch.
    const pending: string[] = [];
    this.#flush = throttle(() => {
      this.#lastWriteAt ??= performance.now();
      (this.#stream ??= this.#open()).write(pending.splice(0).join(""));
    }, 10);
    const write = (line: string): void => {
      pending.push(line);
      this.#flush();
    };
    // At exit, pino would try for ever to write what nobody reads.
    process.prependListener("exit", () => this.#stream?.destroy());
    this.logger = pino({ level, base: null, timestamp: pino.stdTimeFunctions.isoTime }, { write });
  }

  /** True if a write does not return, as on a terminal whose output is paused. Node cannot exit during such a write. */
  get isBlocked(): boolean {
    return performance.now() - (this.#lastWriteAt ?? Infinity) > BLOCKED_MS;
  }

  /** Resolves once every line has been written, or the time to wait for the reader is over. */
  async drain(): Promise<void> {
    this.#flush.flush();
    const deadline = performance.now() + CLOSE_MS;
    while (this.#lastWriteAt !== undefined && performance.now() < deadline) await sleep(CLOSE_POLL_MS);
  }

  #open(): LogStream {
    const retryEAGAIN = (): boolean => {
      this.#lastWriteAt = performance.now();
      return true;
    };
    const stream = destination({ dest: this.fd, sync: false, maxLength: 16 * MIB, retryEAGAIN });
    stream.on("drop", () => this.onDrop());
    stream.on("write", () => ([this.#isFailing, this.#lastWriteAt] = [false, performance.now()]));
    stream.on("drain", () => (this.#lastWriteAt = undefined));
    stream.on("error", (error: Error) => {
      if (this.#stream !== stream) return;
      // A failed stream would retry its buffer for ever when the process exits. The next line opens a new stream.
      this.#stream = this.#lastWriteAt = undefined;
      stream.destroy();
      this.onDrop();
      const warning = `warning: The log cannot be written (${causeOf(error)}). Lines are dropped until writing works again.\n`;
      if (!this.#isFailing) writeTo(2, warning, () => undefined);
      this.#isFailing = true;
    });
    return stream;
  }
}
