// Splits what a server sends into lines, and slows a server down that sends too many.
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { MessageBuffer } from "./message-buffer";

const [LF, CR] = [10, 13];
/** A read with more lines than this, not counting answers, is treated as a flood. */
export const MAX_LINES_PER_READ = 100;

/** Waits four times as long as the work since `since` took, so that a flood gets a fifth of this thread's time. */
export async function pauseAfterFlood(since: number): Promise<void> {
  await nextTurn();
  await sleep(4 * (performance.now() - since));
}

export class LineReader {
  readonly #line: MessageBuffer;
  #isAfterCr = false;
  #isOverLimit = false;

  /** @param endsAtCr True if a CR ends a line too, as in an event stream. Otherwise a CR stays in its line. */
  constructor(
    private readonly onLine: (line: Buffer) => void,
    onOverLimit: (error: Error) => void,
    private readonly endsAtCr = false,
  ) {
    this.#line = new MessageBuffer((error) => {
      this.#isOverLimit = true;
      onOverLimit(error);
    });
  }

  /** @returns How many lines the chunk completed. */
  read(chunk: Buffer): number {
    let [lines, from] = [0, this.#isAfterCr && chunk[0] === LF ? 1 : 0];
    let [lf, cr] = [chunk.indexOf(LF, from), this.endsAtCr ? chunk.indexOf(CR, from) : -1];
    for (; lf >= 0 || cr >= 0; lines++) {
      const end = cr >= 0 && (lf < 0 || cr < lf) ? cr : lf;
      this.#line.append(chunk.subarray(from, end));
      if (this.#isOverLimit) return lines;
      this.onLine(this.#line.take());
      from = end === cr && lf === cr + 1 ? end + 2 : end + 1;
      if (lf >= 0 && lf < from) lf = chunk.indexOf(LF, from);
      if (cr >= 0 && cr < from) cr = chunk.indexOf(CR, from);
    }
    this.#line.append(chunk.subarray(from));
    this.#isAfterCr = this.endsAtCr && chunk.at(-1) === CR;
    return lines;
  }

  /** Passes on a last line that has no line break. */
  flush(): void {
    if (this.#line.length > 0) this.onLine(this.#line.take());
  }

  clear(): void {
    this.#line.clear();
  }
}
