// The comparisons behind the operators `runs` and `runsOnly`.
import { toArray } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { quote } from "../../util/text";
import { commandPattern, literalPattern, type CommandPattern } from "./command-pattern";
import { fits } from "./fit";
import { KnownWords } from "./known-words";
import { readScript } from "./read-script";
import type { Command, ScriptStep, Unknown } from "./script";
import { canonicalName } from "./step-list";
import { gives, matches } from "./wildcards";
import { endsOf, sourceOf } from "./words";

type Patterns = string | readonly string[];

/** An outcome, with its evidence. An outcome that needs none, as when `runs` finds nothing, has no `cause`. */
export interface Finding extends Partial<Unknown> {
  /** Undefined if the outcome is unknown. */
  readonly outcome: boolean | undefined;
}

const UNCLEAR_WORD = "a computed or abbreviated word could change what a command does";
const INVALID: Finding = { outcome: undefined, cause: "a pattern that it is compared with is not valid" };

function compiled(
  patterns: Patterns,
  compile: typeof commandPattern,
): { valid: CommandPattern[]; hasInvalid: boolean } {
  const all = toArray(patterns).map(compile);
  const valid = all.filter((pattern) => typeof pattern !== "string");
  return { valid, hasInvalid: valid.length < all.length };
}

/** Whether the script could run a command that fits one of the patterns. */
export function runs(text: string, patterns: Patterns): Finding {
  const { valid, hasInvalid } = compiled(patterns, commandPattern);
  if (valid.length === 0) return hasInvalid ? INVALID : { outcome: false };
  const script = readScript(text);
  let { unknown } = script;
  let comparisonsLeft = LIMITS.shellComparisons;
  let known: KnownWords | undefined;
  let possible: Command | undefined;
  for (const command of script.commands) {
    if (command.program === undefined) continue;
    const name = canonicalName(command.program);
    const named = valid.filter(({ program }) => matches(name, program));
    const comparisons = named.length * command.words.length;
    if (comparisons > comparisonsLeft) {
      unknown ??= { cause: "it has too many words" };
      continue;
    }
    comparisonsLeft -= comparisons;
    const outcomes = named.length > 0 ? fits(name, command.words.slice(1), named) : [];
    const fitting = named[outcomes.indexOf(true)];
    if (fitting)
      return { outcome: true, cause: `it runs ${quote(fitting.words.join(" "))}`, source: sourceOf(command.words) };
    const unclear = named.filter((_, at) => outcomes[at] === undefined);
    if (unknown || possible || unclear.length === 0) continue;
    const variants = (known ??= new KnownWords(script)).argumentsOf(command);
    if (variants.some((words) => fits(name, words, unclear).some((outcome) => outcome !== false))) possible = command;
  }
  if (unknown) return { outcome: undefined, ...unknown };
  if (possible) return { outcome: undefined, cause: UNCLEAR_WORD, source: sourceOf(possible.words) };
  return hasInvalid ? INVALID : { outcome: false };
}

function startsWith({ words }: Command, pattern: CommandPattern): boolean | undefined {
  for (const [at, text] of pattern.words.entries()) {
    const outcome = at < words.length && gives(words[at]!, [text]);
    if (!outcome) return outcome;
  }
  return true;
}

/** Why `runsOnly` does not certainly allow the step. */
function objectionTo(step: ScriptStep, patterns: readonly CommandPattern[]): Finding | undefined {
  if (step.kind === "function") return { outcome: false, cause: "it defines a function", source: step.name };
  if (step.kind === "assignment") return { outcome: false, cause: "it sets a variable", source: step.source };
  if (step.kind === "command") {
    const outcomes = patterns.map((pattern) => startsWith(step, pattern));
    if (outcomes.includes(true)) return undefined;
    const source = sourceOf(step.words);
    if (outcomes.includes(undefined)) return { outcome: undefined, cause: UNCLEAR_WORD, source };
    return { outcome: false, cause: "it runs a command that is not listed", source };
  }
  const { mode, target, source } = step;
  if (mode === "text" || target.text === "/dev/null") return undefined;
  if (mode === "write") return { outcome: false, cause: "it redirects into a file", source };
  // Bash opens a network connection for such a path.
  const { start } = endsOf(target);
  if (/^\/dev\/(tcp|udp)\//.test(start)) return { outcome: false, cause: "it opens a connection", source };
  const isComputed = target.parts.some(({ kind }) => kind === "variable" || kind === "computed");
  const couldConnect = isComputed && ["/dev/tcp/", "/dev/udp/"].some((path) => start !== "/" && path.startsWith(start));
  return couldConnect ? { outcome: undefined, cause: "a redirection's file is computed", source } : undefined;
}

/** Like `runs`, but false where that is unknown. */
export function visiblyRuns(text: string, patterns: Patterns): Finding {
  const finding = runs(text, patterns);
  return finding.outcome ? finding : { outcome: false };
}

/** Whether every command certainly starts with one of the patterns, and the script does nothing but run commands. */
export function runsOnly(text: string, patterns: Patterns): Finding {
  const { valid, hasInvalid } = compiled(patterns, literalPattern);
  const { steps, unknown } = readScript(text);
  if (unknown) return { outcome: undefined, ...unknown };
  let doubt: Finding | undefined;
  for (const step of steps) {
    const objection = objectionTo(step, valid);
    if (objection?.outcome === false) return hasInvalid && step.kind === "command" ? INVALID : objection;
    doubt ??= objection;
  }
  return doubt ?? { outcome: true };
}
