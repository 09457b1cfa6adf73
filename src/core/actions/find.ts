// Reads the arguments of `find`: where it starts, and which paths stand for the files that it finds.
import { COSTS, type ActionBudget } from "./budget";
import { textOf, withPattern, type WordValue } from "./values";

const LEADING_OPTION = /^-([HLPEXdsx]|O\d)$/;
const ACTION = /^-(delete|exec|execdir|ok|okdir)$/;
/** The tests that keep a starting folder itself from being found, or at least most of what it holds. */
const FILTER =
  /^-(i?(name|lname|path|wholename|regex)|x?type|[acm](time|min)|[ac]?newer\w*|size|empty|user|group|[ug]id|no(user|group)|perm|links|inum|samefile|mindepth)$/;
const OUTPUT = /^-(fprint[0f]?|fls)$/;
const NEGATION = /^(!|-not)$/;

export interface FindCommand {
  readonly roots: readonly WordValue[];
  /** `ROOT` if all is found, `ROOT/NAME` for each `-name`, and otherwise `ROOT/*`. */
  readonly found: readonly WordValue[];
  readonly outputs: readonly WordValue[];
  readonly deletes: boolean;
  /** False if the output may be other than the paths that were found. */
  readonly printsPaths: boolean;
}

/** The patterns of `-name` that select files, and not those that exclude some. */
function selectedNames(tests: readonly WordValue[]): WordValue[] {
  const words = tests.map(textOf);
  const negatedGroup = words.findIndex((word, at) => NEGATION.test(word) && words[at + 1] === "(");
  const start = words.includes("-o") ? words.lastIndexOf("-prune") : -1;
  const end = negatedGroup < 0 ? words.length : negatedGroup;
  return tests.flatMap(({ isComplete }, at) => {
    const isName = /^-i?name$/.test(words[at - 1] ?? "") && !NEGATION.test(words[at - 2] ?? "");
    return isName && isComplete && at > start && at < end ? { pattern: words[at]!, isComplete } : [];
  });
}

export function readFind(args: readonly WordValue[], budget: ActionBudget): FindCommand {
  const given = args.filter(({ pattern }) => !LEADING_OPTION.test(pattern) && pattern !== "--");
  const indexOrEnd = (test: RegExp): number => {
    const index = given.findIndex(({ pattern }) => test.test(pattern));
    return index < 0 ? given.length : index;
  };
  const firstTest = indexOrEnd(/^(-.|[(!]$)/);
  const roots = firstTest > 0 ? given.slice(0, firstTest) : [{ pattern: ".", isComplete: true }];
  const tests = given.slice(firstTest, indexOrEnd(ACTION));
  const has = (words: readonly WordValue[], test: RegExp): boolean => words.some(({ pattern }) => test.test(pattern));
  const selected = selectedNames(tests).map(({ pattern }) => pattern);
  const afterPrune = tests.slice(tests.findLastIndex(({ pattern }) => pattern === "-prune") + 2);
  const findsOthers = selected.length === 0 || has(afterPrune, /^-or?$/);
  // `*` is expanded for a folder that was picked out for its files. A search of the current folder names none of them.
  const isSweep = !has(tests, /^(d|-empty|-i?(path|regex))$/);
  const deletes = has(given, /^-delete$/);
  const narrows = ({ pattern }: WordValue, at: number): boolean =>
    FILTER.test(pattern) && pattern !== "-mindepth" && !(pattern === "-type" && tests[at + 1]?.pattern === "f");
  const deletesAll = deletes && !tests.some(narrows);
  const others = ({ pattern }: WordValue): string[] =>
    !findsOthers ? [] : deletesAll || (isSweep && !/^\.\/?$/.test(pattern)) ? ["*"] : ["\\*"];
  budget.spend(roots.length * (selected.length + 1) * COSTS.value);
  const inside = (root: WordValue): WordValue[] =>
    root.isComplete
      ? [...selected, ...others(root)].map((name) => withPattern(root, `${root.pattern}/${name}`))
      : [root];
  return {
    roots,
    found: has(tests, FILTER) ? roots.flatMap(inside) : roots,
    outputs: given.filter((_, at) => OUTPUT.test(given[at - 1]?.pattern ?? "")),
    deletes,
    printsPaths: !has(given, /^-(printf|ls|exec|execdir|ok|okdir)$/),
  };
}
