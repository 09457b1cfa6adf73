// "Did you mean" suggestions, by edit distance.
import { distance } from "fastest-levenshtein";
import { compareUtf8, quote } from "./text";

const MAX_WORD_LENGTH = 200;

/** The candidates that `word` may be a typo of, most likely first. */
export function suggestions(word: string, candidates: Iterable<string>, limit = 3): string[] {
  if (word.length > MAX_WORD_LENGTH) return [];
  const typed = word.toLowerCase();
  const allowed = Math.max(2, Math.floor(typed.length / 4));
  return [...new Set(candidates)]
    .map((candidate) => {
      const known = candidate.toLowerCase();
      // A name that lacks only its prefix, such as "readOnly" for "tool.readOnly", is a near miss too.
      const lacksPrefix = known.endsWith(`.${typed}`) || known.endsWith(`/${typed}`);
      return { candidate, cost: lacksPrefix ? 1 : distance(typed, known) };
    })
    .filter(({ candidate, cost }) => candidate !== word && cost <= allowed && cost < typed.length)
    .sort((a, b) => a.cost - b.cost || compareUtf8(a.candidate, b.candidate))
    .slice(0, limit)
    .map(({ candidate }) => candidate);
}

export function suggest(word: string, candidates: Iterable<string>): string | undefined {
  return suggestions(word, candidates, 1)[0];
}

export function didYouMean(suggestion: string | undefined): string {
  return suggestion === undefined ? "" : ` Did you mean ${quote(suggestion)}?`;
}
