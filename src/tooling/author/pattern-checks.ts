// The warnings of `check` about a pattern that is written in the syntax of another operator or another tool. Such a
// text is valid, but matches only itself, so a rule that should deny lets the calls through.
import { ACTION_ROOT } from "../../core/policy/fact-declaration";
import type { Fact } from "../../core/policy/model";
import type { Diagnostic } from "../../util/diagnostics";
import { quote } from "../../util/text";
import type { ComparedText } from "../prove/written-values";

/** For each way to compare: the forms that are probably mistakes, each with what to do. */
const MISTAKES: Readonly<Record<ComparedText["syntax"], readonly (readonly [form: RegExp, advice: string])[]>> = {
  // A lone * is a common value, and text with spaces is prose or SQL.
  literal: [
    [/^(?=.*[^*])[^\s*]*\*\S*$/, 'Only "glob" reads * as a wildcard. To match a real *, use "regex" with [*].'],
  ],
  glob: [
    [/(?<![{$])\{[^{}\s"]*,[^{}\s"]*\}/, "A glob has no braces. Give a list of globs."],
    [/^\^|\*\$$|\\\./, 'A glob has only * and ?. For a regular expression, use "regex".'],
  ],
  regex: [
    [
      /^\/(\^.*\/[gimsu]*|.*\$\/[gimsu]*|.*\\.*\/[gimsu]{1,3}|[^/]*\/i)$/,
      "Write a pattern with no slashes around it, and (?i) to ignore case.",
    ],
  ],
  folder: [],
  // In Claude Code's permissions, `git push *` and `git push:*` also match a bare `git push`.
  command: [[/\w[: ]\*$/, "A command's pattern already allows more words after it. Leave out the last *."]],
};

/** A glob for a program and its first argument, such as `*git push*`. */
const COMMAND_GLOB = /^\*?[a-z][\w.-]* +(-|\w).*\*/;
const USE_RUNS =
  'A glob also matches text that is only data, and misses other spellings of a command. Use "runs" or "runsOnly".';

const holdsScript = (fact?: Fact): boolean =>
  fact?.from?.some(([root, key]) => root === ACTION_ROOT && key === "command") ?? false;

export function patternSyntaxWarning({
  text,
  syntax,
  document,
  path,
  fact,
}: Omit<ComparedText, "fact"> & { readonly fact?: Fact }): Diagnostic | undefined {
  const isCommandGlob = syntax === "glob" && holdsScript(fact) && COMMAND_GLOB.test(text);
  const advice = isCommandGlob ? USE_RUNS : MISTAKES[syntax].find(([form]) => form.test(text))?.[1];
  const message = `${quote(text)} will not match what it seems to. ${advice}`;
  return advice === undefined ? undefined : document.diagnose({ code: "pattern_syntax", path, message }, "warning");
}
