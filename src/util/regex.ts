// Regular expressions for rules, in RE2's syntax. RE2 does not backtrack, so a search is linear in the text's length.
import { LRUCache } from "lru-cache";
import { RE2JS, RE2JSException } from "re2js";
import { getOrInsert } from "./caches";
import { toArray } from "./json";
import { LIMITS } from "./limits";

/** A search may take one step for each instruction and character, and `x{1000}` alone has 1,000 instructions. */
const MAX_INSTRUCTIONS = 20_000;

/** Each pattern's program, or why it has none. To compile a pattern takes far longer than to search a short text. */
const programs = new LRUCache<string, RE2JS | string>({ max: 1_024 });

function compile(pattern: string): RE2JS | string {
  try {
    const program = RE2JS.compile(pattern);
    return program.programSize() > MAX_INSTRUCTIONS ? "it repeats too much" : program;
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    return error.message.replace("error parsing regexp: ", "");
  }
}

/** The compiled pattern, or a clause that says why the pattern cannot be used. */
export function programOf(pattern: string): RE2JS | string {
  if (pattern.length > LIMITS.patternLength) return `it is longer than ${LIMITS.patternLength} characters`;
  return getOrInsert(programs, pattern, () => compile(pattern));
}

/** Why the pattern cannot be used, as a clause. Undefined if the pattern is valid. */
export function whyInvalidRegex(pattern: string): string | undefined {
  const program = programOf(pattern);
  return typeof program === "string" ? program : undefined;
}

/** True if one of the patterns is found in the text. Undefined if the answer depends on a pattern that is not valid. */
export function findsRegex(text: string, patterns: string | readonly string[]): boolean | undefined {
  let isKnown = true;
  for (const pattern of toArray(patterns)) {
    const program = programOf(pattern);
    if (typeof program === "string") isKnown = false;
    else if (program.test(text)) return true;
  }
  return isKnown ? false : undefined;
}
