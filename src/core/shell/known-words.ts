// Fills in the computed words that a script itself shows: its own variables, and outputs of a known form.
import sumBy from "lodash/sumBy";
import { getOrInsert } from "../../util/caches";
import {
  isWithin,
  type Assignment,
  type Command,
  type Script,
  type ScriptStep,
  type Word,
  type WordPart,
} from "./script";
import { NAME } from "./wildcards";
import { isFolder, wordOf } from "./words";

type Parts = readonly WordPart[];

const PATH: WordPart = { kind: "variable", name: "PWD", isQuoted: true };

/** Commands that print one name or one absolute path, with each output that they can have. Git may print nothing. */
const OUTPUTS: readonly (readonly [command: RegExp, outputs: readonly Parts[]])[] = [
  [/^git (branch --show-current|(rev-parse( --short| --abbrev-ref)?|symbolic-ref --short) HEAD)$/, [[NAME], []]],
  [/^git merge-base( \w[\w./~^-]*)+$/, [[NAME], []]],
  [/^(whoami|nproc|id -u|date (-u )?\+(['"]?)%[YymdHMSsF](%[YymdHMSsFN]|[\w.-])*\3)$/, [[NAME]]],
  [/^git rev-parse --show-toplevel$/, [[PATH], []]],
  [/^(pwd|mktemp( -d)?)$/, [[PATH]]],
];

/** A function of one of these names could print anything. A step that defines an alias has the name `alias`. */
const PRINTERS = /^(git|whoami|nproc|id|date|pwd|mktemp|alias)$/;
/** These commands can make one variable stand for another. */
const DECLARERS = /^(declare|typeset|local)$/;
/** Bash sets these variables itself. */
const SHELL_VARIABLES = /^(_|BASH.*|(OLD)?PWD|OPT(ARG|IND)|REPLY)$/;
const MOST_VARIANTS = 32;
/** Nothing is filled in past these sizes, because each variant is compared on its own. */
const MOST_PARTS = 2_000;
const LONGEST_VALUE = 200;

/** Each way to choose one item from each list. Undefined if there are too many. */
function choices<Item>(lists: readonly (readonly (readonly Item[])[] | undefined)[]): Item[][] | undefined {
  let all: Item[][] = [[]];
  for (const list of lists) {
    if (!list || all.length * list.length > MOST_VARIANTS) return undefined;
    if (list.length === 1) all.forEach((start) => list[0]!.forEach((item) => start.push(item)));
    else all = all.flatMap((start) => list.map((items) => [...start, ...items]));
  }
  return all;
}

function outputsOf(part: WordPart): readonly Parts[] {
  const command = part.kind === "computed" && /^\$\((.*)\)$/.exec(part.source)?.[1]!.replace(/ 2>\/dev\/null$/, "");
  return (command && OUTPUTS.find(([form]) => form.test(command))?.[1]) || [[part]];
}

/** Whether the shell leaves the part as it is, in the value of a variable that is not quoted. */
const staysWhole = (part: WordPart): boolean =>
  part.kind === "text" ? !(part.isQuoted ? /[\s*?[(]/ : /\s/).test(part.text) : part === NAME || isFolder(part);

export class KnownWords {
  readonly #assignments = new Map<string | undefined, Assignment[]>();
  readonly #positions = new Map<ScriptStep, number>();
  readonly #isReliable: boolean;

  constructor({ steps, commands }: Script) {
    for (const [at, step] of steps.entries()) {
      this.#positions.set(step, at);
      if (step.kind === "assignment") getOrInsert(this.#assignments, step.name, () => []).push(step);
    }
    this.#isReliable =
      sumBy(commands, ({ words }) => sumBy(words, ({ parts }) => parts.length)) <= MOST_PARTS &&
      ![undefined, "IFS"].some((name) => this.#assignments.has(name)) &&
      !steps.some((step) => step.kind === "function" && PRINTERS.test(step.name)) &&
      !commands.some(({ program = "" }) => DECLARERS.test(program));
  }

  /** Each list of arguments that the command can have. A part that is not known stays computed. */
  argumentsOf(command: Command): readonly (readonly Word[])[] {
    const words = command.words.slice(1);
    return (this.#isReliable && choices(words.map((word) => this.#variants(word, command)))) || [words];
  }

  /** Each variant is one word, or none. */
  #variants(word: Word, command: Command): Word[][] | undefined {
    if (word.text !== undefined) return [[word]];
    const all = choices(word.parts.map((part) => this.#valuesOf(part, command) ?? outputsOf(part)));
    const hasQuotes = word.parts.some((part) => "isQuoted" in part && part.isQuoted);
    return all
      ?.map((parts) => wordOf(word.source, parts))
      .map((each) => (each.text === "" && !hasQuotes ? [] : [each]));
  }

  /** The values of a variable that is certainly set before the command runs. */
  #valuesOf(part: WordPart, command: Command): Parts[] | undefined {
    if (part.kind !== "variable" || SHELL_VARIABLES.test(part.name)) return undefined;
    const assignments = this.#assignments.get(part.name) ?? [];
    const comesFirst = (each: Assignment): boolean =>
      !each.isTemporary &&
      this.#positions.get(each)! < this.#positions.get(command)! &&
      isWithin(command.scope, (scope) => scope === each.scope);
    if (assignments.length > MOST_VARIANTS || !assignments.some(comesFirst)) return undefined;
    if (assignments.some(({ values }) => !values?.length || values.length > MOST_VARIANTS)) return undefined;
    // Another shell does not see a variable that is not exported.
    const all: Parts[] = command.wrapper ? [[]] : [];
    for (const { parts, source } of assignments.flatMap(({ values }) => values!)) {
      const variants = source.length <= LONGEST_VALUE ? choices(parts.map(outputsOf)) : undefined;
      if (!variants || variants.some((each) => wordOf("", each).splits)) return undefined;
      all.push(...variants);
    }
    return part.isQuoted || all.flat().every(staysWhole) ? all : undefined;
  }
}
