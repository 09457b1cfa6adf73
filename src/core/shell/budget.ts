// Keeps the work on one script within the limits.
import { LIMITS } from "../../util/limits";

/** Ends the reading of a script. The message is the cause. */
export class OverLimit extends Error {}

export class Budget {
  #length = 0;
  #words = 0;
  #depth = 0;

  spendLength(length: number): void {
    if ((this.#length += length) > LIMITS.shellLength) throw new OverLimit("it is too long");
  }

  spendWords(count: number): void {
    if ((this.#words += count) > LIMITS.shellWords) throw new OverLimit("it has too many words");
  }

  nested<Result>(job: () => Result): Result {
    if (++this.#depth > LIMITS.shellDepth) throw new OverLimit("it is nested too deeply");
    const result = job();
    this.#depth--;
    return result;
  }
}
