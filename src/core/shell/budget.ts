// Keeps the work on one script within the limits.
import type * as Bash from "unbash";
import { bashParser } from "../../util/bash-parser";
import { LIMITS } from "../../util/limits";

/** Ends the reading of a script. The message is the cause. */
class OverLimit extends Error {}

const TOO_DEEP = "it is nested too deeply";

/** To read one character is one step. These are the rough costs of making a piece of text, and a node. */
const SLICE_STEPS = 15;
const NODE_STEPS = 40;

/** Says which limit the error is about, as the cause of an unknown script. Any other error is thrown again. */
export function limitBehind(error: unknown): string {
  if (error instanceof OverLimit) return error.message;
  // The parser does not limit a chain such as `coproc coproc …`, and overflows the stack.
  if ((error as Error).name === "RangeError") return TOO_DEEP;
  throw error;
}

/**
 * A script that counts how much of it the parser reads. The parser has no limit on its work, and scans some unclosed
 * substitutions again for each level of nesting. It keeps this object, so the nodes that it parses lazily count too.
 */
class MeteredText extends String {
  readonly #text: string;
  readonly #budget: ScriptBudget;

  constructor(text: string, budget: ScriptBudget) {
    super(text);
    this.#text = text;
    this.#budget = budget;
  }

  override charCodeAt(index: number): number {
    this.#budget.spendSteps(1);
    return this.#text.charCodeAt(index);
  }

  override slice(start?: number, end?: number): string {
    const piece = this.#text.slice(start, end);
    this.#budget.spendSteps(SLICE_STEPS + piece.length);
    return piece;
  }
}

export class ScriptBudget {
  #length = 0;
  #steps = 0;
  #words = 0;
  #depth = 0;
  #hereDocuments = 0;

  parse(text: string): Bash.ParsedScript {
    this.spendLength(text.length);
    let inLine = 0;
    for (const [token] of text.matchAll(/<<|(?<!\\)\n/g)) {
      if (token === "\n") inLine = 0;
      else if (++this.#hereDocuments > LIMITS.shellHereDocuments || ++inLine > LIMITS.shellHereDocumentsInLine)
        throw new OverLimit("it has too many here-documents");
    }
    return bashParser().parse(new MeteredText(text, this) as unknown as string);
  }

  spendSteps(count: number): void {
    if ((this.#steps += count) > LIMITS.shellSteps) throw new OverLimit("it is too complex");
  }

  spendNodes(count: number): void {
    this.spendSteps(count * NODE_STEPS);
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
