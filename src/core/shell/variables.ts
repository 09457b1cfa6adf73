// Finds the variables that a command sets, and the ways in which a variable can hide a command.
import { CODE_VARIABLES, SETTERS } from "./programs";
import type { Assignment, Command, ScriptStep, Unknown, Word } from "./script";
import {
  couldBeOption,
  dropText,
  FOLDER_VARIABLES,
  isFolder,
  leadingText,
  literalWord,
  oneWordProgram,
  textWith,
} from "./words";

/** An assignment, apart from where it happens. */
export type Setting = Pick<Assignment, "name" | "values" | "source">;

/** Reads `NAME=VALUE` or `NAME`. */
export function settingIn(word: Word): Setting {
  const text = leadingText(word);
  const [name] = /^[^=[+]*/.exec(text)!;
  const values = text[name.length] === "=" && !word.splits ? [dropText(word, name.length + 1)] : undefined;
  return { name: name === text && word.text === undefined ? undefined : name, values, source: word.source };
}

/** Reads `-v NAME` or `-vNAME`, if it comes before the operands. */
function settingByOption(words: readonly Word[], option: string): Setting[] {
  for (const [at, word] of words.entries()) {
    if (word.text === undefined)
      return couldBeOption(word) ? [{ name: undefined, values: undefined, source: word.source }] : [];
    if (!/^-\w/.test(word.text)) break;
    const end = word.text.indexOf(option[1]!) + 1;
    const name = end === word.text.length ? words[at + 1] : end > 0 && dropText(word, end);
    if (name) return [settingIn(name)];
  }
  return [];
}

/** What a command such as `export` or `read` sets. A word that might be a name counts as one. */
export function settingsOf({ program = "", words: [, ...words] }: Command): Setting[] {
  if (!Object.hasOwn(SETTERS, program)) return [];
  const { option, fallback } = SETTERS[program]!;
  if (option) return settingByOption(words, option);
  const settings = words.filter(({ text }) => !/^[-+]/.test(text ?? "")).map(settingIn);
  if (!fallback) return settings;
  return [...settings, settingIn(literalWord(fallback))].map((setting) => ({ ...setting, values: undefined }));
}

/**
 * Text such as `a[$(rm x)]`. Bash runs the command when it takes the text as a number, a variable's name or an array.
 */
const HIDDEN_COMMAND = /\w\[[^[\]]*(\$\(|`)|^\w+\+?=\(.*(\$\(|`)/s;

export const HIDDEN_BY_SUBSCRIPT = "an array's subscript could run a command";
export const hidesCommand = (text: string): boolean => HIDDEN_COMMAND.test(text);

function wordsOf(step: ScriptStep): readonly Word[] {
  if (step.kind === "command") return step.words;
  if (step.kind === "assignment") return step.values ?? [];
  return step.kind === "redirection" && !step.target.text?.includes("\n") ? [step.target] : [];
}

/**
 * Why the script's variables could hide a command, if they could.
 *
 * @param hasArithmetic Whether an expansion or expression evaluates text as a number or as a variable's name.
 */
export function hiddenByVariables(steps: readonly ScriptStep[], hasArithmetic: boolean): Unknown | undefined {
  const assignments = steps.filter((step) => step.kind === "assignment");
  const code = assignments.find(({ name }) => CODE_VARIABLES.test(name ?? ""));
  if (code) return { cause: "it sets a variable that holds commands", source: code.source };

  const words = steps.flatMap(wordsOf);
  const isPath = (value: Word): boolean => /^\/\S*$/.test(value.text ?? "");
  const moved = assignments.find(({ name, values }) => FOLDER_VARIABLES.has(name ?? "") && !values?.every(isPath));
  if (moved && words.some(({ parts }) => parts.some(isFolder)))
    return { cause: "it sets a variable that its paths depend on", source: moved.source };

  const functions = new Set(steps.flatMap((step) => (step.kind === "function" ? step.name : [])));
  const redefined = words.find(({ parts }) => parts.some((part) => functions.has(oneWordProgram(part) ?? "")));
  if (redefined) return { cause: "it redefines a program that its words depend on", source: redefined.source };

  const testsName = (step: ScriptStep): boolean =>
    step.kind === "command" && /^(test|\[)$/.test(step.program ?? "") && step.words.some(({ text }) => text === "-v");
  if (!hasArithmetic && assignments.length === 0 && !steps.some(testsName)) return undefined;
  const hiding = words.find((word) => hidesCommand(textWith(word, () => "_")));
  return hiding && { cause: HIDDEN_BY_SUBSCRIPT, source: hiding.source };
}
