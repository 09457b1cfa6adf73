// Reads a pattern of `runs` or `runsOnly`, such as `git push --force`.
import { LRUCache } from "lru-cache";
import { getOrInsert } from "../../util/caches";
import { LIMITS } from "../../util/limits";
import { Budget, limitBehind } from "./budget";
import { expandWord } from "./parsed-words";
import { SINGLE_DASH_PROGRAMS } from "./programs";
import { canonicalName } from "./step-list";
import { writtenText } from "./words";

export interface CommandPattern {
  /** As written, after quote removal. */
  readonly words: readonly string[];
  /** The program's canonical base name. */
  readonly program: string;
  readonly operands: readonly string[];
  /** A cluster is split into options of one letter. `--` counts as an option. */
  readonly options: readonly string[];
}

/** Each pattern, or why it is not valid. A policy compares the same patterns on every call. */
const patterns = new LRUCache<string, CommandPattern | string>({ max: 4_096 });

function wordsOf(pattern: string): string[] | string {
  // After a program's name, a keyword such as `time` is a plain word.
  const text = `_ ${pattern.trim()}`;
  const budget = new Budget();
  const { commands, errors } = budget.parse(text);
  const command = commands[0]?.command;
  if (errors?.length) return "it has a syntax error";
  if (command?.type !== "Command" || command.end < text.trimEnd().length || command.redirects.length > 0)
    return "it must be one command, with no pipe, list, redirection or comment";
  const words = command.args.flatMap((word) => (word.type === "Word" ? expandWord(word, budget) : []));
  if (words.length > command.args.length) return "it has braces. Write a list of patterns";
  const texts = words.map(writtenText);
  return texts.every((each) => each !== undefined) ? texts : "it has a computed word";
}

function compile(pattern: string): CommandPattern | string {
  const words = wordsOf(pattern);
  if (typeof words === "string") return words;
  const [path = "", ...rest] = words;
  const program = canonicalName(path.slice(path.lastIndexOf("/") + 1));
  if (!program || /^-|=/.test(program)) return "it must start with a program's name";
  if (/[*?]/.test(program)) return "a program's name is matched literally, and cannot be a glob";
  const end = rest.includes("--") ? rest.indexOf("--") : rest.length;
  const isOption = (word: string, at: number): boolean => at <= end && /^-./s.test(word);
  const isCluster = (word: string): boolean => /^-[a-z\d]+$/i.test(word) && !SINGLE_DASH_PROGRAMS.test(program);
  const options = rest
    .filter(isOption)
    .flatMap((word) => (isCluster(word) ? [...word.slice(1)].map((letter) => `-${letter}`) : word));
  return { words, program, options, operands: rest.filter((word, at) => !isOption(word, at)) };
}

/** The pattern, or a clause that says why the pattern is not valid. */
export function commandPattern(pattern: string): CommandPattern | string {
  if (pattern.length > LIMITS.patternLength) return `it is longer than ${LIMITS.patternLength} characters`;
  try {
    return getOrInsert(patterns, pattern, () => compile(pattern));
  } catch (error) {
    return limitBehind(error);
  }
}
