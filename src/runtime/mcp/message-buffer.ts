// Holds a server's message until its last byte has come, within a limit for each message and a limit for all together.
import maxBy from "lodash/maxBy";
import { LimitExceededError } from "../../util/errors";
import { LIMITS } from "../../util/limits";

const BLOCK_BYTES = 32 * 1024;
const MAX_TOTAL_BYTES = 2 * LIMITS.inputBytes;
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
  constructor(private readonly onOverLimit: (error: LimitExceededError) => void) {}

  append(chunk: Buffer): void {
    if (this.#isOverLimit || chunk.length === 0) return;
    if (this.length + chunk.length > LIMITS.inputBytes) return this.#refuse("The server's message", LIMITS.inputBytes);
    if (this.length === 0) {
      this.#first = chunk;
      this.length = chunk.length;
      return;
    }
    if (!growing.has(this)) totalBytes += this.length;
    growing.add(this);
    totalBytes += chunk.length;
    this.#copy(chunk);
    while (totalBytes > MAX_TOTAL_BYTES)
      maxBy([...growing], "length")!.#refuse("The size of all messages that servers are sending", MAX_TOTAL_BYTES);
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

  #refuse(subject: string, limit: number): void {
    this.clear();
    this.#isOverLimit = true;
    this.onOverLimit(new LimitExceededError(subject, limit, "bytes"));
  }
}
