// Compares a word of a script with a word of a pattern, which may have wildcards.
import type { Word, WordPart } from "./script";
import { couldBeOption, endsOf, leadingText, textWith, writtenText } from "./words";

/** The texts around the wildcards of a pattern's word: `["mkfs.", ""]` for `mkfs.*`. */
export type Pieces = readonly string[];

/** Undefined stands for "it could be". */
export type Outcome = boolean | undefined;

/** Stands for a name, such as a branch or a date, which starts and ends with a letter or a digit. */
export const NAME: WordPart = { kind: "computed", source: "", isQuoted: true };

/** Whether the word is computed, and could give an option. */
export const hidesOption = (word: Word): boolean => !isPlain(word) && word.parts[0] !== NAME && couldBeOption(word);

export const isPlain = (word: Word): boolean => word.text !== undefined && word.glob === undefined;
const slashesIn = (text: string): number => text.split("/").length;

export function matches(text: string, pieces: Pieces): boolean {
  if (pieces.length === 1) return text === pieces[0];
  if (!text.startsWith(pieces[0]!)) return false;
  let at = pieces[0]!.length;
  for (const piece of pieces.slice(1, -1)) {
    at = text.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return text.slice(at).endsWith(pieces.at(-1)!);
}

/** Whether a text that starts with `start` could match. */
export const couldStart = (start: string, pieces: Pieces): boolean =>
  pieces[0]!.startsWith(start) || (pieces.length > 1 && start.startsWith(pieces[0]!));

const couldEnd = (end: string, pieces: Pieces): boolean =>
  pieces.at(-1)!.endsWith(end) || (pieces.length > 1 && end.endsWith(pieces.at(-1)!));

/** Whether the word gives a text that matches, alone or among others. */
export function gives(word: Word, pieces: Pieces): Outcome {
  // No pattern has a NUL, so only a wildcard matches a computed part.
  const known = writtenText(word) ?? (word.splits ? `${leadingText(word)}\0` : textWith(word, () => "\0"));
  if (matches(known, pieces)) return true;
  if (isPlain(word)) return false;
  if (word.parts[0] === NAME && /^\W/.test(pieces[0]!)) return false;
  if (word.parts.at(-1) === NAME && /\W$/.test(pieces.at(-1)!)) return false;
  const isOneDepth = pieces.length === 1 && word.glob !== undefined && !word.glob.includes("**");
  if (isOneDepth && slashesIn(word.glob) !== slashesIn(pieces[0]!)) return false;
  const { start, end } = endsOf(word);
  const couldBeHome = pieces[0]!.startsWith("~") && start === "/" && word.parts[0]?.kind === "variable";
  return (couldBeHome || couldStart(start, pieces)) && couldEnd(end, pieces) && undefined;
}
