import { write as writeTo } from "node:fs";
import throttle from "lodash/throttle";
import { destination, pino, type Logger } from "pino";
import { causeOf } from "../../util/io/files";
import { MIB } from "../../util/limits";

type Lines = ReturnType<typeof destination>;

/** JSON lines that never hold an answer up. While the reader is far behind or the disk is full, lines are dropped. */
export class Log {
  readonly logger: Logger;
  onLoss = (): void => undefined;
  #lines: Lines | undefined;
  #isFailing = false;

  constructor(
    level: string,
    private readonly fd: 1 | 2,
  ) {
    // To write a line takes about as long as a call, so lines that follow one another closely go out together.
    const pending: string[] = [];
    const flush = throttle(() => (this.#lines ??= this.#open()).write(pending.splice(0).join("")), 10);
    const write = (line: string): void => {
      pending.push(line);
      flush();
    };
    this.logger = pino({ level, base: null, timestamp: pino.stdTimeFunctions.isoTime }, { write });
  }

  #open(): Lines {
    const lines = destination({ dest: this.fd, sync: false, maxLength: 16 * MIB });
    lines.on("drop", () => this.onLoss());
    lines.on("write", () => (this.#isFailing = false));
    lines.on("error", (error: Error) => {
      if (this.#lines !== lines) return;
      // A stream that has failed would try its buffer for ever as the process exits. The next line gets a new one.
      this.#lines = undefined;
      lines.destroy();
      this.onLoss();
      const warning = `warning: The log cannot be written (${causeOf(error)}). Lines are dropped until it can.\n`;
      if (!this.#isFailing) writeTo(2, warning, () => undefined);
      this.#isFailing = true;
    });
    return lines;
  }
}
