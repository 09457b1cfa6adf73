// Reads a pattern of `runs` or `runsOnly`, such as `git push --force`.
import { LRUCache } from "lru-cache";
import { getOrInsert } from "../../util/caches";
import { LIMITS } from "../../util/limits";
import { ScriptBudget, limitBehind } from "./budget";
import { rolesOf } from "./option-roles";
import { expandWord } from "./parsed-words";
import { SINGLE_DASH_PROGRAMS } from "./programs";
import type { Word } from "./script";
import { canonicalName } from "./step-list";
import type { Pieces } from "./wildcards";
import { literalWord, writtenText } from "./words";

export interface PatternOption {
  /** With its dashes. `--` counts as an option. */
  readonly name: Pieces;
  /** What follows `=`. */
  readonly value?: Pieces;
}

export interface PatternOperand {
  readonly pieces: Pieces;
  /** Whether `...` comes before the operand. */
  readonly skips: boolean;
}

export interface CommandPattern {
  /** As written, after quote removal. */
  readonly words: readonly string[];
  /** The program's canonical base name. */
  readonly program: Pieces;
  readonly operands: readonly PatternOperand[];
  /** A cluster is split into options of one letter. */
  readonly options: readonly PatternOption[];
  /** The options that are written with `!`. */
  readonly lacks: readonly string[];
  /** Whether the pattern has no wildcard, `...` or `!`. */
  readonly isLiteral: boolean;
  /** Whether an operand is really an option's value, as in `git checkout -b main`. */
  readonly hasValues: boolean;
}

/** Each pattern, or why it is not valid. A policy compares the same patterns on every call. */
const patterns = new LRUCache<string, CommandPattern | string>({ max: 4_096 });

function wordsOf(pattern: string): Word[] | string {
  // After a program's name, a keyword such as `time` is a plain word.
  const text = `_ ${pattern.trim()}`;
  const budget = new ScriptBudget();
  const { commands, errors } = budget.parse(text);
  const command = commands[0]?.command;
  if (errors?.length) return "it has a syntax error";
  if (command?.type !== "Command" || command.end < text.trimEnd().length || command.redirects.length > 0)
    return "it must be one command, with no pipe, list, redirection or comment";
  const words = command.args.flatMap((word) => (word.type === "Word" ? expandWord(word, budget) : []));
  if (words.length > command.args.length) return "it has braces. Write a list of patterns";
  return words.every((word) => writtenText(word) !== undefined) ? words : "it has a computed word";
}

/** Stands for a wildcard while a pattern is compiled. */
const STAR = "\0";
const piecesOf = (text: string): Pieces => text.split(STAR);

const withStars = ({ parts }: Word): string =>
  parts
    .map((part) => {
      if (part.kind !== "text") return part.kind === "tilde" ? `~${part.user}` : "";
      return part.isQuoted ? part.text : part.text.replace(/\*+/g, STAR);
    })
    .join("");

function optionsIn(text: string, hasClusters: boolean): PatternOption[] {
  if (hasClusters && /^-[a-z\d]+$/i.test(text)) return [...text.slice(1)].map((letter) => ({ name: [`-${letter}`] }));
  const [name, ...value] = text.split("=");
  return [{ name: piecesOf(name!), value: value.length > 0 ? piecesOf(value.join("=")) : undefined }];
}

function compile(pattern: string): CommandPattern | string {
  const words = wordsOf(pattern);
  if (typeof words === "string") return words;
  if (words.some(({ text }) => text?.includes(STAR))) return "it has a NUL character";
  const [path = "", ...texts] = words.map(withStars);
  const name = canonicalName(path.slice(path.lastIndexOf("/") + 1));
  if (!name || /^[-!]|=|^\.\.\.$/.test(name)) return "it must start with a program's name";
  if (name.includes("?")) return "the only wildcard is *";
  const hasClusters = !SINGLE_DASH_PROGRAMS.test(name);
  const operands: PatternOperand[] = [];
  const options: PatternOption[] = [];
  const lacks: string[] = [];
  let [skips, hasEnded] = [false, false];
  for (const [at, text] of texts.entries()) {
    const { source } = words[at + 1]!;
    if (source === "...") skips = true;
    else if (source.startsWith("!-")) {
      if (!/^!--?\w[\w.-]*$/.test(text) || optionsIn(text.slice(1), hasClusters).length > 1)
        return "! takes one option, with no value or wildcard, as in !-n !--dry-run";
      lacks.push(text.slice(1));
    } else if (!hasEnded && /^-./s.test(text)) {
      options.push(...optionsIn(text, hasClusters));
      hasEnded = text === "--";
    } else {
      operands.push({ pieces: piecesOf(text), skips });
      skips = false;
    }
  }
  const isSpecial = (word: Word): boolean => /^(\.\.\.$|!-)/.test(word.source) || withStars(word).includes(STAR);
  return {
    words: words.map((word) => writtenText(word)!),
    program: piecesOf(name),
    operands,
    options,
    lacks,
    isLiteral: !words.some(isSpecial),
    hasValues: rolesOf(name, texts.map(literalWord)).some(({ isValue }) => isValue),
  };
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

/** Like `commandPattern`, for `runsOnly`. In an allow-list, `scripts/*` would also allow `scripts/../../bin/rm`. */
export function literalPattern(text: string): CommandPattern | string {
  const pattern = commandPattern(text);
  if (typeof pattern === "string" || pattern.isLiteral) return pattern;
  return "runsOnly takes no *, ... or !, and a pattern already allows more words after it";
}
