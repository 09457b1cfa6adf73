// Comparisons of a shell script with command patterns. The theory calls the real operators on constants, knows what one
// comparison implies about another, and guesses scripts that are made from the patterns.
import attempt from "lodash/attempt";
import isEqual from "lodash/isEqual";
import { comparator, withFallback } from "../../../core/policy/operators";
import { commandPattern, literalPattern, type CommandPattern } from "../../../core/shell/command-pattern";
import { isStringArray } from "../../../util/json";
import { EQUAL, type StringAtom, type StringRelation } from "./relations";
import { term, type StringTerm } from "./terms";

/** An operator's outcome is unknown where `possibly` holds and `certainly` does not. */
export type ScriptRelations = Readonly<Record<"possibly" | "certainly", StringRelation>>;

type Patterns = readonly CommandPattern[];

function listIn(json: string): readonly string[] {
  const list: unknown = attempt(() => JSON.parse(json) as unknown);
  return isStringArray(list) ? list : [];
}

/** Undefined if a pattern is not valid or not literal. Nothing is then concluded from the comparison. */
function compiled(texts: readonly string[]): Patterns | undefined {
  const patterns = texts.map(literalPattern);
  return patterns.every((pattern) => typeof pattern !== "string") ? patterns : undefined;
}

const startsWith = <Item>(words: readonly Item[], start: readonly Item[]): boolean =>
  start.every((word, at) => isEqual(words[at], word));

/** A command that fits `git push --force` also fits `git push`. */
const fitsFewer = ([narrow]: Patterns, [wide]: Patterns): boolean =>
  isEqual(narrow!.program, wide!.program) &&
  (wide!.hasValues || !narrow!.hasValues) &&
  startsWith(narrow!.operands, wide!.operands) &&
  wide!.options.every((option) => narrow!.options.some((other) => isEqual(option, other)));

const allowsFewer = (narrow: Patterns, wide: Patterns): boolean =>
  narrow.every(({ words }) => wide.some((other) => startsWith(words, other.words)));

/** A command that starts with `ls` or `git status` cannot fit `git push`. */
const allowsNone = (allowed: Patterns, [{ program, operands }]: readonly [CommandPattern]): boolean =>
  allowed.every(({ program: other, words: [, first = ""] }) =>
    isEqual(other, program)
      ? /^\w[\w-]*$/.test(first) && operands.length > 0 && operands[0]!.pieces[0] !== first
      : true,
  );

/** A script that is likely to fit the pattern. */
function scriptFitting(text: string): string {
  const pattern = commandPattern(text);
  if (typeof pattern === "string" || pattern.isLiteral) return text;
  return text.replace(/ (\.\.\.|!-\S+)(?= |$)/g, "").replace(/(?<![\\'"])\*/g, "x");
}

const withComputedWord = (pattern: string): string => pattern.replace(/ \S+$/, ' "$x"');

/** Scripts that are likely to show what the comparison does, and two that fit no pattern or any. */
export function sampleScriptsFor({ relation, right: { text = "" } }: StringAtom): string[] {
  if (!isScriptRelation(relation)) return relation === EQUAL ? [text] : [];
  const script = scriptFitting(text);
  // The last sample has the options that the pattern must lack.
  if (relation === RUNS.possibly)
    return ["some_command", "$x", script, withComputedWord(script), scriptFitting(text.replaceAll(" !-", " -"))];
  return ["some_command", "$x", ...(relation === RUNS.certainly ? [script] : listIn(text))];
}

/** Scripts that may run each of the patterns: first as the patterns are written, then with a computed word. */
function scriptsRunning(holding: readonly StringAtom[]): string[] {
  const patternsOf = (wanted: StringRelation): string[] =>
    holding.flatMap(({ relation, right }) => (relation === wanted ? (right.text ?? []) : [])).map(scriptFitting);
  const certain = patternsOf(RUNS.certainly);
  const possible = patternsOf(RUNS.possibly).filter((pattern) => !certain.includes(pattern));
  const computed = possible.map(withComputedWord);
  return [possible, computed, ["$x"]].map((more) => [...certain, ...more].join("; ")).filter(Boolean);
}

/**
 * @param textsIn The patterns that the right side stands for.
 * @param isWithin True if the comparison with `wide` holds for each script for which the one with `narrow` holds.
 */
function relationsOf(
  operator: "runs" | "runsOnly",
  name: string,
  textsIn: (right: string) => readonly string[],
  isWithin: (narrow: Patterns, wide: Patterns) => boolean,
): ScriptRelations {
  const relationOf = (ifUnknown: boolean): StringRelation => ({
    name: withFallback(name, ifUnknown),
    holds: (script, right) => comparator(withFallback(operator, ifUnknown)).evaluate(script, textsIn(right)),
    implies(right, other, otherRight): boolean | undefined {
      const isAlike = other === this;
      if (!isAlike && (operator !== "runsOnly" || ifUnknown || other !== RUNS.possibly)) return undefined;
      const [own, others] = [compiled(textsIn(right)), compiled(isAlike ? textsIn(otherRight) : [otherRight])];
      if (!own || !others) return undefined;
      if (isAlike) return isWithin(own, others) ? true : undefined;
      return allowsNone(own, [others[0]!]) ? false : undefined;
    },
    guesses(script, right, holding): [StringTerm, StringTerm][] {
      if (right.text === undefined) return [[script, right]];
      return [...scriptsRunning(holding), ...textsIn(right.text).map(scriptFitting)].map((text) => [
        script,
        term(text),
      ]);
    },
  });
  return { possibly: relationOf(true), certainly: relationOf(false) };
}

/** The right side is one pattern. */
export const RUNS: ScriptRelations = relationsOf("runs", "runs", (pattern) => [pattern], fitsFewer);

/** The right side is a list of patterns, as JSON. Each command may fit another pattern, so a list cannot be split. */
export const RUNS_ONLY = relationsOf("runsOnly", "runsOnly", listIn, allowsFewer);

/** The right side is one pattern that comes from the step or the call. */
export const RUNS_ONLY_ONE = relationsOf("runsOnly", "runsOnly one", (pattern) => [pattern], allowsFewer);

export const isScriptRelation = (relation: StringRelation): boolean =>
  [RUNS, RUNS_ONLY, RUNS_ONLY_ONE].some((relations) => Object.values(relations).includes(relation));
