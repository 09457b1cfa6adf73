// Holds a server's message until its last byte has come, within a limit for each message and a limit for all together.
import maxBy from "lodash/maxBy";
import { LIMITS, MIB } from "../../../util/limits";
import { unreadableAnswer } from "./delivery";

const BLOCK_BYTES = 32 * 1024;
const MAX_TOTAL_BYTES = 2 * LIMITS.inputBytes;
const TOO_LARGE = `it is over the limit of ${LIMITS.inputBytes / MIB} MiB`;
const TOO_LARGE_IN_TOTAL = `the answers in progress are over the limit of ${MAX_TOTAL_BYTES / MIB} MiB together`;
const EMPTY = Buffer.alloc(0);

/** The buffers of this process that hold more than one chunk, and the bytes in them. */
const growing = new Set<MessageBuffer>();
let totalBytes = 0;

/** The bytes stay outside the heap. They are copied into blocks, so that tiny chunks cost no more than large chunks. */
export class MessageBuffer {
  length = 0;
  /** Most messages come in one chunk, which is not copied. */
  #first: Buffer = EMPTY;
  #blocks: Buffer[] = [];
  #isOverLimit = false;

  /** @param onOverLimit Called once, maybe while another buffer grows. This buffer then takes nothing more. */
  constructor(private readonly onOverLimit: (error: Error) => void) {}

  append(chunk: Buffer): void {
    if (this.#isOverLimit || chunk.length === 0) return;
    if (this.length + chunk.length > LIMITS.inputBytes) return this.#refuse(TOO_LARGE);
    if (this.length === 0) {
      this.#first = chunk;
      this.length = chunk.length;
      return;
    }
    if (!growing.has(this)) totalBytes += this.length;
    growing.add(this);
    totalBytes += chunk.length;
    this.#copy(chunk);
    while (totalBytes > MAX_TOTAL_BYTES) maxBy([...growing], "length")!.#refuse(TOO_LARGE_IN_TOTAL);
  }

  /** Gives the bytes, and empties the buffer. */
  take(): Buffer {
    const bytes = this.#blocks.length === 0 ? this.#first : Buffer.concat([this.#first, ...this.#blocks], this.length);
    this.clear();
    return bytes;
  }

  /** Must be called when the stream ends, to return the buffer's share of the total. */
  clear(): void {
    if (growing.delete(this)) totalBytes -= this.length;
    [this.length, this.#first, this.#blocks] = [0, EMPTY, []];
  }

  #copy(chunk: Buffer): void {
    for (let from = 0; from < chunk.length;) {
      const used = (this.length - this.#first.length) % BLOCK_BYTES;
      if (used === 0) this.#blocks.push(Buffer.allocUnsafe(BLOCK_BYTES));
      const copied = chunk.copy(this.#blocks.at(-1)!, used, from);
      from += copied;
      this.length += copied;
    }
  }

  #refuse(why: string): void {
    this.clear();
    this.#isOverLimit = true;
    this.onOverLimit(unreadableAnswer(why));
  }
}
