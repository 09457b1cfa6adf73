// Says whether one command's arguments fit a pattern of `runs`.
import type { CommandPattern } from "./command-pattern";
import { SINGLE_DASH_PROGRAMS } from "./programs";
import type { Word } from "./script";
import { couldBeOption, endsOf, hasWildcard, leadingText, writtenText } from "./words";

/** Undefined stands for "it could be". */
type Outcome = boolean | undefined;

const isWrittenOption = (word: Word): boolean => word.text !== "-" && leadingText(word).startsWith("-");
const isPlain = (word: Word): boolean => word.text !== undefined && word.glob === undefined;
const slashesIn = (text: string): number => text.split("/").length;

/** Whether the word gives this text, or among others. */
export function gives(word: Word, text: string): Outcome {
  if (writtenText(word) === text) return true;
  if (isPlain(word)) return false;
  if (word.glob !== undefined && !word.glob.includes("**") && slashesIn(word.glob) !== slashesIn(text)) return false;
  const { start, end } = endsOf(word);
  return text.startsWith("~") && start === "/" && word.parts[0]?.kind === "variable"
    ? text.endsWith(end) && undefined
    : text.startsWith(start) && text.endsWith(end) && undefined;
}

/** Whether the written option `word`, which `next` follows, is the wanted option or holds it in a cluster. */
function isOption(word: Word, next: Word | undefined, wanted: string, hasClusters: boolean): Outcome {
  const text = isPlain(word) ? word.text! : leadingText(word).split(/[*?[]/, 1)[0]!;
  if (hasClusters && /^-[^-]$/.test(wanted)) {
    const [cluster] = /^-[a-z\d]*/i.exec(text)!;
    return cluster.includes(wanted[1]!) || text === wanted || (!isPlain(word) && cluster === text && undefined);
  }
  const nameOf = (option: string): string => option.split("=", 1)[0]!.replace(hasClusters ? /^$/ : /^--/, "-");
  const [name, wantedName] = [nameOf(text), nameOf(wanted)];
  if (!isPlain(word) && !text.includes("=")) return wantedName.startsWith(name) && undefined;
  if (name !== wantedName) {
    if (!/^--./.test(name) || !wantedName.startsWith(name)) return false;
    // `--forc` is short for `--force`. `--force` is more likely an option of its own than short for
    // `--force-with-lease`.
    if (wantedName[name.length] === "-") return undefined;
  }
  if (!wanted.includes("=")) return true;
  const value = wanted.slice(wanted.indexOf("=") + 1);
  if (!text.includes("=")) return next ? gives(next, value) : false;
  const given = text.slice(text.indexOf("=") + 1);
  return isPlain(word) ? given === value : value.startsWith(given) && undefined;
}

/** How far one reading of the arguments has come. */
interface Reading {
  /** How many of the pattern's operands have been seen. */
  readonly seen: number;
  readonly isAfterOption: boolean;
  /** Whether a computed word has been taken for the options that are not written. */
  readonly hasGuessedOptions: boolean;
}

/** Each way to go on from `reading` with one more word. With `mayGuess`, a computed word may have any value. */
function readings(
  reading: Reading,
  word: Word,
  hasOptions: boolean,
  operands: readonly string[],
  mayGuess: boolean,
): Reading[] {
  const { seen, isAfterOption } = reading;
  const all: Reading[] = [];
  const add = (changes: Partial<Reading>): unknown => all.push({ ...reading, isAfterOption: false, ...changes });
  if (mayGuess && word.splits) {
    add({ seen: operands.length, hasGuessedOptions: reading.hasGuessedOptions || hasOptions });
  } else if (hasOptions && isWrittenOption(word)) {
    add({ isAfterOption: word.text !== "--" && !leadingText(word).includes("=") });
  } else {
    // `+nightly` comes before the subcommand of cargo.
    if (isAfterOption || seen === operands.length || word.text?.startsWith("+")) add({});
    if (mayGuess && hasOptions && couldBeOption(word)) add({ isAfterOption: true, hasGuessedOptions: true });
    const isMany = mayGuess && (hasWildcard(word) || word.parts.some(({ kind }) => kind === "added"));
    for (let at = seen; at < operands.length && (at === seen || isMany); at++) {
      if (!(gives(word, operands[at]!) ?? mayGuess)) break;
      add({ seen: at + 1 });
    }
  }
  return all;
}

/** The readings in which the pattern's operands are the first operands. Words from `end` on are no options. */
function completeReadings(
  words: readonly Word[],
  end: number,
  operands: readonly string[],
  mayGuess: boolean,
): Reading[] {
  let current: Reading[] = [{ seen: 0, isAfterOption: false, hasGuessedOptions: false }];
  for (let at = 0; at < words.length && current.length > 0; at++) {
    const next = current.flatMap((reading) => readings(reading, words[at]!, at <= end, operands, mayGuess));
    const keyOf = (each: Reading): number =>
      each.seen * 4 + Number(each.isAfterOption) * 2 + Number(each.hasGuessedOptions);
    current = next.length < 2 ? next : [...new Map(next.map((each) => [keyOf(each), each])).values()];
  }
  return current.filter(({ seen }) => seen === operands.length);
}

/** `words` are the arguments, without the program. */
export function fits(words: readonly Word[], { program, operands, options }: CommandPattern): Outcome {
  const separator = words.findIndex(({ text }) => text === "--");
  const end = separator < 0 ? words.length : separator;
  const hasClusters = !SINGLE_DASH_PROGRAMS.test(program);
  const found = options.map((wanted): Outcome => {
    if (wanted === "--") return separator >= 0;
    let outcome: Outcome = false;
    for (let at = 0; at < end && !outcome; at++) {
      const isThis = isWrittenOption(words[at]!) && isOption(words[at]!, words[at + 1], wanted, hasClusters);
      if (isThis !== false) outcome = isThis;
    }
    return outcome;
  });
  if (found.every(Boolean) && completeReadings(words, end, operands, false).length > 0) return true;
  const isMissing = found.includes(false);
  if (isMissing && words.every(isPlain)) return false;
  const guessed = completeReadings(words, end, operands, true);
  return guessed.some(({ hasGuessedOptions }) => hasGuessedOptions || !isMissing) && undefined;
}
