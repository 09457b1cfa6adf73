// Says whether one command's arguments fit a pattern of `runs`.
import type { CommandPattern, PatternOperand, PatternOption } from "./command-pattern";
import { rolesOf, type OptionRole } from "./option-roles";
import { SINGLE_DASH_PROGRAMS } from "./programs";
import type { Word } from "./script";
import { couldStart, gives, hidesOption, isPlain, matches, type Outcome } from "./wildcards";
import { dropText, hasWildcard, leadingText } from "./words";

const isWrittenOption = (word: Word): boolean => word.text !== "-" && leadingText(word).startsWith("-");

/** Whether the written option `word`, which `next` follows, is the wanted option or holds it in a cluster. */
function isOption(word: Word, next: Word | undefined, wanted: PatternOption, hasClusters: boolean): Outcome {
  const text = isPlain(word) ? word.text! : leadingText(word).split(/[*?[]/, 1)[0]!;
  const [first = "", ...others] = wanted.name;
  if (hasClusters && /^-[^-]$/.test(first) && others.length === 0 && !wanted.value) {
    const [cluster] = /^-[a-z\d]*/i.exec(text)!;
    return cluster.includes(first[1]!) || text === first || (!isPlain(word) && cluster === text && undefined);
  }
  if (hasClusters && first.startsWith("--") && /^-[^-]/.test(text)) return false;
  const nameOf = (option: string): string => option.split("=", 1)[0]!.replace(hasClusters ? /^$/ : /^--/, "-");
  const [name, start] = [nameOf(text), nameOf(first)];
  if (!isPlain(word) && !text.includes("=")) return couldStart(name, [start, ...others]) && undefined;
  if (!matches(name, [start, ...others])) {
    if (!/^--./.test(name) || !start.startsWith(name)) return false;
    // `--forc` is short for `--force`. `--force` is more likely an option of its own than short for
    // `--force-with-lease`.
    if (start[name.length] === "-") return undefined;
  }
  if (!wanted.value) return true;
  if (!text.includes("=")) return next ? gives(next, wanted.value) : false;
  return gives(dropText(word, text.indexOf("=") + 1), wanted.value);
}

/** Whether the command lacks each of the options. What may be another option's value does not count as an option. */
function lacksAll(words: readonly Word[], roles: readonly OptionRole[], unwanted: readonly string[]): Outcome {
  const at = roles.findLastIndex(({ options }) => options.some((option) => unwanted.includes(option)));
  if (at < 0) return true;
  // A later option can undo an earlier option, as in `-n --no-dry-run`.
  const later = words.slice(at + 1);
  const end = later.findIndex(({ text }) => text === "--");
  const options = end < 0 ? later : later.slice(0, end);
  if (options.some((word) => leadingText(word).startsWith("--no-"))) return true;
  return options.some((word) => word.splits || hidesOption(word)) && undefined;
}

/** How far one way to match the arguments has come. */
interface PartialMatch {
  /** How many of the pattern's operands have been seen. */
  readonly seen: number;
  readonly isAfterOption: boolean;
  /** Whether a computed word has been taken for the options that are not written. */
  readonly hasGuessedOptions: boolean;
}

const isSame = (one: PartialMatch, other: PartialMatch): boolean =>
  one.seen === other.seen &&
  one.isAfterOption === other.isAfterOption &&
  one.hasGuessedOptions === other.hasGuessedOptions;

/** Each way to go on from `match` with one more word. With `mayGuess`, a computed word may have any value. */
function nextMatches(
  match: PartialMatch,
  word: Word,
  isValue: Outcome,
  hasOptions: boolean,
  operands: readonly PatternOperand[],
  mayGuess: boolean,
): PartialMatch[] {
  const { seen, isAfterOption, hasGuessedOptions } = match;
  const all: PartialMatch[] = [];
  const add = (changes: Partial<PartialMatch>): unknown =>
    all.push({
      seen: changes.seen ?? seen,
      isAfterOption: changes.isAfterOption ?? false,
      hasGuessedOptions: changes.hasGuessedOptions ?? hasGuessedOptions,
    });
  if (isValue) {
    add({});
  } else if (mayGuess && word.splits) {
    add({ seen: operands.length, hasGuessedOptions: hasGuessedOptions || hasOptions });
  } else if (hasOptions && isWrittenOption(word)) {
    add({ isAfterOption: word.text !== "--" && !leadingText(word).includes("=") });
  } else {
    const maySkip = (isAfterOption && isValue !== false) || (operands[seen]?.skips ?? true);
    // `+nightly` comes before the subcommand of cargo.
    if (maySkip || word.text?.startsWith("+")) add({});
    if (mayGuess && hasOptions && hidesOption(word)) add({ isAfterOption: true, hasGuessedOptions: true });
    const isMany = mayGuess && (hasWildcard(word) || word.parts.some(({ kind }) => kind === "added"));
    for (let at = seen; at < operands.length && (at === seen || isMany); at++) {
      if (!(gives(word, operands[at]!.pieces) ?? mayGuess)) break;
      add({ seen: at + 1 });
    }
  }
  return all;
}

/** The matches in which the pattern's operands are the first operands. Words from `end` on are no options. */
function completeMatches(
  words: readonly Word[],
  areValues: readonly Outcome[],
  end: number,
  operands: readonly PatternOperand[],
  mayGuess: boolean,
): PartialMatch[] {
  let current: PartialMatch[] = [{ seen: 0, isAfterOption: false, hasGuessedOptions: false }];
  for (let at = 0; at < words.length && current.length > 0; at++) {
    const next: PartialMatch[] = [];
    for (const match of current)
      for (const each of nextMatches(match, words[at]!, areValues[at], at <= end, operands, mayGuess))
        if (!next.some((other) => isSame(each, other))) next.push(each);
    current = next;
  }
  return current.filter(({ seen }) => seen === operands.length);
}

/** The outcome for each pattern. `program` is a canonical name, and `words` are the arguments. */
export function fits(program: string, words: readonly Word[], patterns: readonly CommandPattern[]): Outcome[] {
  const roles = rolesOf(program, words);
  const hasClusters = !SINGLE_DASH_PROGRAMS.test(program);
  return patterns.map((pattern) => fitsOne(words, roles, hasClusters, pattern));
}

function fitsOne(
  words: readonly Word[],
  roles: readonly OptionRole[],
  hasClusters: boolean,
  pattern: CommandPattern,
): Outcome {
  const { operands, options, lacks, hasValues } = pattern;
  const isLacking = lacks.length === 0 || lacksAll(words, roles, lacks);
  if (isLacking === false) return false;
  const areValues = roles.map(({ isValue }) => (isValue && hasValues ? undefined : isValue));
  const separator = words.findIndex(({ text }, at) => text === "--" && !roles[at]!.isValue);
  const end = separator < 0 ? words.length : separator;
  const found = options.map((wanted): Outcome => {
    if (wanted.name.length === 1 && wanted.name[0] === "--") return separator >= 0;
    let outcome: Outcome = false;
    for (let at = 0; at < end && !outcome; at++) {
      const isThis = isWrittenOption(words[at]!) && isOption(words[at]!, words[at + 1], wanted, hasClusters);
      if (isThis !== false) outcome = isThis;
    }
    return outcome;
  });
  if (found.every(Boolean) && completeMatches(words, areValues, end, operands, false).length > 0) return isLacking;
  const isMissing = found.includes(false);
  if (isMissing && words.every(isPlain)) return false;
  const guessed = completeMatches(words, areValues, end, operands, true);
  return guessed.some(({ hasGuessedOptions }) => hasGuessedOptions || !isMissing) && undefined;
}
