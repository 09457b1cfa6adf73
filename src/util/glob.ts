import { getOrInsert } from "./caches";

export const hasWildcard = (text: string): boolean => /[*?]/.test(text);

/**
 * Matches `text` against a pattern in which `?` is one character and `*` is any run of them, `/` and `.` included.
 * It only ever goes back to the latest `*`, so the time is at most the product of the two lengths.
 */
export function matchesGlob(text: string, pattern: string): boolean {
  let at = 0;
  let next = 0;
  let afterStar = -1;
  let resumeAt = 0;
  while (at < text.length) {
    const wanted = pattern[next];
    if (wanted === "*") {
      afterStar = ++next;
      if (afterStar === pattern.length) return true;
      resumeAt = at;
    } else if (wanted === "?" || wanted === text[at]) {
      at += wanted === "?" && text.codePointAt(at)! > 0xffff ? 2 : 1;
      next++;
    } else if (afterStar >= 0) {
      next = afterStar;
      at = ++resumeAt;
    } else {
      return false;
    }
  }
  while (pattern[next] === "*") next++;
  return next === pattern.length;
}

/** One pattern or a list of them. An empty list matches nothing. */
export function matchesAny(text: string, patterns: string | readonly string[]): boolean {
  if (typeof patterns === "string") return matchesGlob(text, patterns);
  return patterns.some((pattern) => matchesGlob(text, pattern));
}

/** Globs by the literal text at one of their ends. */
class ByEnd {
  readonly #globs = new Map<string, string[]>();
  readonly #lengths = new Set<number>();

  constructor(private readonly endOf: (text: string, length: number) => string) {}

  add(end: string, glob: string): void {
    getOrInsert(this.#globs, end, () => []).push(glob);
    this.#lengths.add(end.length);
  }

  collect(text: string, found: Set<string>): void {
    for (const length of this.#lengths) {
      const globs = length <= text.length ? this.#globs.get(this.endOf(text, length)) : undefined;
      if (globs) for (const glob of globs) if (matchesGlob(text, glob)) found.add(glob);
    }
  }
}

/** Many globs. A text is compared only with those that start or end as it does, and those that are open at both ends. */
export class GlobSet {
  readonly #exact = new Set<string>();
  readonly #byHead = new ByEnd((text, length) => text.slice(0, length));
  readonly #byTail = new ByEnd((text, length) => text.slice(text.length - length));

  constructor(globs: Iterable<string>) {
    for (const glob of globs) {
      const parts = glob.split(/[*?]/);
      const [head, tail] = [parts[0]!, parts.at(-1)!];
      if (parts.length === 1) this.#exact.add(glob);
      else if (head.length >= tail.length) this.#byHead.add(head, glob);
      else this.#byTail.add(tail, glob);
    }
  }

  /** Adds the globs that match the text to `found`. */
  matching(text: string, found = new Set<string>()): Set<string> {
    if (this.#exact.has(text)) found.add(text);
    this.#byHead.collect(text, found);
    this.#byTail.collect(text, found);
    return found;
  }
}
