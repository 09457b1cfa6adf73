// Makes words from their parts, and says what is known of a word's text.
import { ONE_WORD_SUBSTITUTION } from "./programs";
import type { Word, WordPart } from "./script";

/** Variables that hold one absolute path, unless the script sets them. */
export const FOLDER_VARIABLES: ReadonlySet<string> = new Set(["HOME", "PWD"]);

export const isFolder = (part: WordPart): boolean =>
  part.kind === "tilde" || (part.kind === "variable" && FOLDER_VARIABLES.has(part.name));

/** Whether the part is `$$`, `$?` or `$#`. */
export const isNumber = (part: WordPart): boolean => part.kind === "variable" && /^[$?#]$/.test(part.name);

/** The program's name, if the part is a substitution that gives one word, such as `$(nproc)`. */
export const oneWordProgram = (part: WordPart): string | undefined =>
  part.kind === "computed" ? ONE_WORD_SUBSTITUTION.exec(part.source)?.[1]?.split(" ")[0] : undefined;

function maySplit(part: WordPart): boolean {
  if (part.kind === "variable") return part.name === "@" || !(part.isQuoted || isFolder(part) || isNumber(part));
  if (part.kind !== "computed" || oneWordProgram(part)) return false;
  // Even in quotes, `${list[@]}` gives a word for each item.
  return !part.isQuoted || (part.source.startsWith("${") && /@|^..!/.test(part.source));
}

function globOf(parts: readonly WordPart[]): string | undefined {
  const bare = parts.map((part) => (part.kind === "text" && !part.isQuoted ? part.text : "_")).join("");
  const bracket = bare.indexOf("[");
  if (!/[*?]|[+@!]\(/.test(bare) && !(bracket >= 0 && bare.includes("]", bracket + 2))) return undefined;
  const escaped = (text: string): string => text.replace(/[\\*?[\]{}()!+@|^]/g, "\\$&");
  return parts.map((part) => (part.kind !== "text" ? "" : part.isQuoted ? escaped(part.text) : part.text)).join("");
}

/** Whether the word has an unquoted wildcard. Unlike `glob`, this also holds for a word with computed parts. */
export const hasWildcard = ({ parts, text, glob }: Word): boolean =>
  (text === undefined ? globOf(parts) : glob) !== undefined;

export function wordOf(source: string, parts: readonly WordPart[]): Word {
  const isText = parts.every((part) => part.kind === "text");
  const text = isText ? parts.map((part) => part.text).join("") : undefined;
  return { source, parts, text, glob: isText ? globOf(parts) : undefined, splits: parts.some(maySplit) };
}

export const quotedText = (text: string): WordPart => ({ kind: "text", text, isQuoted: true });
export const literalWord = (text: string): Word => wordOf(text, [quotedText(text)]);

/** The word's text, with `fill` in the place of each other part. */
export const textWith = (word: Word, fill: (part: WordPart) => string): string =>
  word.text ?? word.parts.map((part) => (part.kind === "text" ? part.text : fill(part))).join("");

/** The text before the first part that is computed. */
export const leadingText = (word: Word): string => word.text ?? textWith(word, () => "\0").split("\0", 1)[0]!;

/** The text of a word that has no expansion, except for a `~`, which is kept. */
export function writtenText(word: Word): string | undefined {
  if (!word.parts.every(({ kind }) => kind === "text" || kind === "tilde")) return undefined;
  return textWith(word, (part) => (part.kind === "tilde" ? `~${part.user}` : ""));
}

/** What each word that this word gives must start and end with. */
export function endsOf(word: Word): { start: string; end: string } {
  if (word.splits) return { start: "", end: "" };
  const text = textWith(word, (part) => (isFolder(part) || part.kind === "pipe" ? "/\0" : "\0"));
  const pieces = text.split(hasWildcard(word) ? /[\0*?[\]()]|[+@!](?=\()/ : "\0");
  return { start: pieces[0]!, end: pieces.at(-1)! };
}

/** Whether the word could start with a dash. What a glob matches, and what a wrapper adds, count as operands. */
export function couldBeOption(word: Word): boolean {
  const first = word.parts.find((part) => part.kind !== "text" || part.text !== "");
  if (first?.kind === "text") return first.text.startsWith("-");
  return (first?.kind === "variable" || first?.kind === "computed") && !isFolder(first) && !isNumber(first);
}

/** The word without its first characters, which must be text. */
export function dropText(word: Word, count: number): Word {
  let left = count;
  const parts = word.parts.flatMap((part) => {
    if (left === 0 || part.kind !== "text") return part;
    const text = part.text.slice(left);
    left -= part.text.length - text.length;
    return text ? { ...part, text } : [];
  });
  return wordOf(word.source, parts);
}

/** The word with `added` in the place of each placeholder, such as `{}`. */
export function withPlaceholders(word: Word, placeholder: RegExp | string, added: WordPart): Word {
  if (textWith(word, () => "\0").split(placeholder, 2).length < 2) return word;
  // A placeholder may be partly quoted, as in `\{}`.
  const parts = (word.text !== undefined && !word.glob ? [quotedText(word.text)] : word.parts).flatMap((part) => {
    if (part.kind !== "text") return part;
    const pieces = part.text.split(placeholder);
    return pieces.flatMap((text, at) => [...(at > 0 ? [added] : []), ...(text ? [{ ...part, text }] : [])]);
  });
  return wordOf(word.source, parts);
}

/** The base name of the program that the word names, if that is certain. */
export function programOf(word: Word): string | undefined {
  // In zsh, `=git` is the path of git.
  if (word.splits || hasWildcard(word) || word.text?.startsWith("=")) return undefined;
  const path = textWith(word, () => "\0");
  const name = path.slice(path.lastIndexOf("/") + 1);
  return name.includes("\0") ? undefined : name;
}

/** The words as the script has them. */
export const sourceOf = (words: readonly Word[]): string => words.flatMap(({ source }) => source || []).join(" ");
