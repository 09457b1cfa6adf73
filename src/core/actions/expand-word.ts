// Works out the values that a word can have, from what is known of the script's variables.
import type { Command, Word, WordPart } from "../shell/script";
import { COSTS, type ActionBudget } from "./budget";
import { baseName } from "./path-resolver";
import { COMPUTED, GAP, literal, textOf, uniqueValues, type WordValue } from "./values";

export interface WordContext {
  readonly budget: ActionBudget;
  /** A guess at the root of the Git repository. */
  readonly project: string | undefined;
  /** Undefined if the script has not set the variable. */
  valuesOf(name: string): readonly WordValue[] | undefined;
  /** What `find -exec` or `xargs` fills in. */
  addedBy(command: Command): readonly WordValue[];
}

/** Marks where the shell splits a word. No word of a script can hold this character. */
const SPLIT = "\0";

const unquoted = (text: string): WordValue => ({ pattern: text.replaceAll("\\", "\\\\"), isComplete: true });

/** `${NAME:?}`, `${NAME:-plain}` and `${NAME[@]}`. */
const PLAIN_EXPANSION = /^\$\{(\w+)(?::?\?[^}]*|:?-([\w./-]*)|\[[@*]\])\}$/;
const SUBSTITUTION = /^(?:\$\(|`)([\w./ -]+)[)`]$/;

/** mktemp makes a new file, so its template stands for the path. */
function temporaryPath(args: readonly string[], context: WordContext): WordValue {
  const [template, ...others] = args.filter((arg) => !/^(-[dqt]+|--directory)$/.test(arg));
  if (others.length > 0 || template?.startsWith("-") || context.valuesOf("TMPDIR")) return COMPUTED;
  const isInTmp = template === undefined || args.some((arg) => /^-[dq]*t/.test(arg));
  return literal(isInTmp ? `/tmp/${template ?? "tmp.XXXXXXXXXX"}` : template);
}

function computedValues(source: string, context: WordContext): readonly WordValue[] {
  const [, name, fallback] = PLAIN_EXPANSION.exec(source) ?? [];
  if (name !== undefined) return context.valuesOf(name) ?? (fallback ? [COMPUTED, literal(fallback)] : [COMPUTED]);
  const [program, ...args] = SUBSTITUTION.exec(source)?.[1]!.trim().split(/ +/) ?? [];
  if (program === "pwd") return context.valuesOf("PWD")!;
  if (context.project && [program, ...args].join(" ") === "git rev-parse --show-toplevel")
    return [COMPUTED, literal(context.project)];
  return [program === "mktemp" ? temporaryPath(args, context) : COMPUTED];
}

function homeOf(user: string, context: WordContext): readonly WordValue[] {
  const variable = user === "" ? "HOME" : user === "+" ? "PWD" : user === "-" ? "OLDPWD" : undefined;
  if (variable) return context.valuesOf(variable) ?? [COMPUTED];
  // Another user's home is taken to be in the usual place.
  const usual = literal(user === "root" ? "/root" : `/home/${user}`);
  return context.valuesOf("HOME")!.map((home) => (baseName(home.pattern) === user ? home : usual));
}

function valuesOfPart(part: WordPart, context: WordContext, splits: boolean): readonly WordValue[] {
  if (part.kind === "text") return [part.isQuoted ? literal(part.text) : unquoted(part.text)];
  if (part.kind === "tilde") return homeOf(part.user, context);
  if (part.kind === "added") return context.addedBy(part.by);
  if (part.kind === "pipe") return [literal("/dev/fd/63")];
  const values =
    part.kind === "variable" ? (context.valuesOf(part.name) ?? [COMPUTED]) : computedValues(part.source, context);
  if (part.isQuoted || !splits) return values;
  return values.map((value) => ({ ...value, pattern: unquoted(textOf(value)).pattern.replace(/[ \t\n]+/g, SPLIT) }));
}

/** Joins one value of each part, in every way. A value ends at its first computed part. */
function joined(parts: readonly (readonly WordValue[])[], budget: ActionBudget): WordValue[] {
  let values = [literal("")];
  for (const endings of parts) {
    values = values.flatMap((start) => {
      budget.spend(1);
      if (!start.isComplete) return start;
      return endings.map(({ pattern, isComplete }) => {
        budget.spend(COSTS.value + pattern.length + (endings.length > 1 ? start.pattern.length : 0));
        return { pattern: start.pattern + pattern, isComplete };
      });
    });
  }
  return values.flatMap(({ pattern, isComplete }) =>
    pattern.split(SPLIT).map((piece, at, all) => ({ pattern: piece, isComplete: isComplete || at < all.length - 1 })),
  );
}

function withGaps(values: readonly WordValue[]): readonly WordValue[] {
  const complete = values.filter(({ isComplete }) => isComplete);
  return complete.length > 0 ? complete : values.map(({ pattern }) => ({ pattern: pattern + GAP, isComplete: true }));
}

/** True if the value shows more of a path than its leading folder does. */
function showsMore({ pattern }: WordValue): boolean {
  const gap = pattern.indexOf(GAP);
  return gap >= 0 && !pattern.startsWith(`-${GAP}`) && /\w/.test(pattern.slice(pattern.lastIndexOf("/", gap) + 1));
}

/**
 * Each value that the word can have. A word that the shell splits gives each of its pieces. A computed word also gives
 * its text with gaps, as `$DIR/.env` gives `…/.env`.
 *
 * @param splits False where the shell does not split, as in an assignment.
 */
export function valuesOfWord(word: Word, context: WordContext, splits = true): WordValue[] {
  const parts = word.parts.map((part) => valuesOfPart(part, context, splits));
  const values = joined(parts, context.budget);
  if (values.every(({ isComplete }) => isComplete)) return values;
  const guesses = joined(parts.map(withGaps), context.budget).filter(showsMore);
  return uniqueValues([...values, ...guesses]);
}
