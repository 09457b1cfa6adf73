// Works out the values that a word can have, from what is known of the script's variables.
import type { Command, Word, WordPart } from "../shell/script";
import { COSTS, type Budget } from "./budget";
import { baseName } from "./path-resolver";
import { COMPUTED, literal, textOf, type WordValue } from "./values";

export interface WordContext {
  readonly budget: Budget;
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

/**
 * Each value that the word can have. A word that the shell splits gives each of its pieces.
 *
 * @param splits False where the shell does not split, as in an assignment.
 */
export function expandWord({ parts }: Word, context: WordContext, splits = true): WordValue[] {
  let values = [literal("")];
  for (const part of parts) {
    const endings = valuesOfPart(part, context, splits);
    values = values.flatMap((start) => {
      context.budget.spend(1);
      if (!start.isComplete) return start;
      return endings.map(({ pattern, isComplete }) => {
        context.budget.spend(COSTS.value + pattern.length + (endings.length > 1 ? start.pattern.length : 0));
        return { pattern: start.pattern + pattern, isComplete };
      });
    });
  }
  return values.flatMap(({ pattern, isComplete }) =>
    pattern.split(SPLIT).map((piece, at, all) => ({ pattern: piece, isComplete: isComplete || at < all.length - 1 })),
  );
}
