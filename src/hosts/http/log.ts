import { write as writeTo } from "node:fs";
import throttle from "lodash/throttle";
import { destination, pino, type Logger } from "pino";
import { causeOf } from "../../util/io/files";
import { MIB } from "../../util/limits";

type LogStream = ReturnType<typeof destination>;

/**
 * A JSON-lines log that never delays a response. Lines are dropped while the reader is far behind or the disk is full.
 */
export class Log {
  readonly logger: Logger;
  /** Called each time lines are dropped. */
  onDrop = (): void => undefined;
  #stream: LogStream | undefined;
  #isFailing = false;

  constructor(
    level: string,
    private readonly fd: 1 | 2,
  ) {
    // One write takes about as long as a tool call, so lines that come close together are written in one batch.
    const pending: string[] = [];
    const flush = throttle(() => (this.#stream ??= this.#open()).write(pending.splice(0).join("")), 10);
    const write = (line: string): void => {
      pending.push(line);
      flush();
    };
    this.logger = pino({ level, base: null, timestamp: pino.stdTimeFunctions.isoTime }, { write });
  }

  #open(): LogStream {
    const stream = destination({ dest: this.fd, sync: false, maxLength: 16 * MIB });
    stream.on("drop", () => this.onDrop());
    stream.on("write", () => (this.#isFailing = false));
    stream.on("error", (error: Error) => {
      if (this.#stream !== stream) return;
      // A failed stream would retry its buffer for ever when the process exits. The next line opens a new stream.
      this.#stream = undefined;
      stream.destroy();
      this.onDrop();
      const warning = `warning: The log cannot be written (${causeOf(error)}). Lines are dropped until writing works again.\n`;
      if (!this.#isFailing) writeTo(2, warning, () => undefined);
      this.#isFailing = true;
    });
    return stream;
  }
}
