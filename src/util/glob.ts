import { getOrInsert } from "./caches";
import { foldCase } from "./text";

export const hasWildcard = (text: string): boolean => /[*?]/.test(text);

/**
 * Matches `text` against a pattern in which `?` is one character and `*` is any run of characters, `/` and `.`
 * included. The matcher backtracks only to the latest `*`, so the time is at most the product of the two lengths.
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

/** Matches one pattern, or any of a list. An empty list matches nothing. */
export function matchesAny(text: string, patterns: string | readonly string[]): boolean {
  if (typeof patterns === "string") return matchesGlob(text, patterns);
  return patterns.some((pattern) => matchesGlob(text, pattern));
}

/** The characters that `iglob` takes for a letter from a to z. A file system that ignores case folds the last two too. */
const OTHER_CASES = /[A-Z\u017f\u212a]/g;

export const foldLetters = (text: string): string => text.replace(OTHER_CASES, foldCase);

/** Like `matchesAny`, but ignores the case of the letters from a to z. */
export function matchesAnyCase(text: string, patterns: string | readonly string[]): boolean {
  return matchesAny(
    foldLetters(text),
    typeof patterns === "string" ? foldLetters(patterns) : patterns.map(foldLetters),
  );
}

/** An index of globs by their literal prefix, or by their literal suffix. */
class AffixIndex {
  readonly #globs = new Map<string, string[]>();
  readonly #lengths = new Set<number>();

  constructor(private readonly affixOf: (text: string, length: number) => string) {}

  add(affix: string, glob: string): void {
    getOrInsert(this.#globs, affix, () => []).push(glob);
    this.#lengths.add(affix.length);
  }

  collect(text: string, found: Set<string>): void {
    for (const length of this.#lengths) {
      const globs = length <= text.length ? this.#globs.get(this.affixOf(text, length)) : undefined;
      if (globs) for (const glob of globs) if (matchesGlob(text, glob)) found.add(glob);
    }
  }
}

/**
 * An index of many globs. A text is compared only with the globs that share its prefix or suffix, and with globs that
 * have a wildcard at both ends.
 */
export class GlobSet {
  readonly #exact = new Set<string>();
  readonly #byPrefix = new AffixIndex((text, length) => text.slice(0, length));
  readonly #bySuffix = new AffixIndex((text, length) => text.slice(text.length - length));

  constructor(globs: Iterable<string>) {
    for (const glob of globs) {
      const parts = glob.split(/[*?]/);
      const [prefix, suffix] = [parts[0]!, parts.at(-1)!];
      if (parts.length === 1) this.#exact.add(glob);
      else if (prefix.length >= suffix.length) this.#byPrefix.add(prefix, glob);
      else this.#bySuffix.add(suffix, glob);
    }
  }

  /** Adds the globs that match the text to `found`. */
  matching(text: string, found = new Set<string>()): Set<string> {
    if (this.#exact.has(text)) found.add(text);
    this.#byPrefix.collect(text, found);
    this.#bySuffix.collect(text, found);
    return found;
  }
}
