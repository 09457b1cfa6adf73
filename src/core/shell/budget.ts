// Keeps the work on one script within the limits.
import type * as Bash from "unbash";
import { bashParser } from "../../util/bash-parser";
import { LIMITS } from "../../util/limits";

/** Ends the reading of a script. The message is the cause. */
class OverLimit extends Error {}

const TOO_DEEP = "it is nested too deeply";

/** The cause, if the error is about a limit. Any other error is thrown again. */
export function limitBehind(error: unknown): string {
  if (error instanceof OverLimit) return error.message;
  // The parser does not limit a chain such as `coproc coproc …`, and overflows the stack.
  if ((error as Error).name === "RangeError") return TOO_DEEP;
  throw error;
}

export class Budget {
  #length = 0;
  #words = 0;
  #depth = 0;
  #hereDocuments = 0;

  /** Parses the text, unless a quick look shows that the parser would take long. */
  parse(text: string): Bash.ParsedScript {
    this.spendLength(text.length);
    let [open, inLine] = [0, 0];
    for (const [token] of text.matchAll(/[$<>]\(\(?|\)|<<|(?<!\\)\n/g)) {
      if (token === "\n") inLine = 0;
      else if (token === "<<") {
        if (++this.#hereDocuments > LIMITS.shellHereDocuments || ++inLine > LIMITS.shellHereDocumentsInLine)
          throw new OverLimit("it has too many here-documents");
      } else open = token === ")" ? Math.max(0, open - 1) : open + token.length - 1;
      if (open > 2 * LIMITS.shellDepth) throw new OverLimit(TOO_DEEP);
    }
    return bashParser().parse(text);
  }

  spendLength(length: number): void {
    if ((this.#length += length) > LIMITS.shellLength) throw new OverLimit("it is too long");
  }

  spendWords(count: number): void {
    if ((this.#words += count) > LIMITS.shellWords) throw new OverLimit("it has too many words");
  }

  nested<Result>(job: () => Result): Result {
    if (++this.#depth > LIMITS.shellDepth) throw new OverLimit(TOO_DEEP);
    const result = job();
    this.#depth--;
    return result;
  }
}
