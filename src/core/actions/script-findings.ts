// Goes through a script's steps in order, and adds the paths and hosts of each.
import once from "lodash/once";
import { getOrInsert } from "../../util/caches";
import { own } from "../../util/json";
import { LIMITS } from "../../util/limits";
import {
  isWithin,
  type Assignment,
  type Command,
  type Redirection,
  type Scope,
  type Script,
  type ScriptStep,
  type Word,
  type WordPart,
} from "../shell/script";
import { canonicalName } from "../shell/step-list";
import type { ActionBudget } from "./budget";
import { readArguments, type Argument } from "./command-arguments";
import { CommandFindings } from "./command-findings";
import { CurrentFolder, FOLDER_COMMANDS, startingIn } from "./current-folder";
import { valuesOfWord, type WordContext } from "./expand-word";
import { readFind } from "./find";
import { Findings } from "./findings";
import { PROGRAMS } from "./programs";
import { ShellState } from "./shell-state";
import { COMPUTED, literal, textOf, type WordValue } from "./values";

/** Programs that pass on some of the lines of their input, unchanged. */
const LINE_FILTERS: readonly unknown[] = ["grep", "egrep", "sort", "uniq", "head", "tail"];

const NAME_PRINTERS: readonly unknown[] = ["ls", "realpath", "readlink", "grep", "rg"];

const isParameter = (name: string): boolean => /^[\d@*]+$/.test(name);

function isFromFind(part: WordPart): boolean {
  let command = part.kind === "added" ? part.by : undefined;
  for (let hops = 0; command && command.program !== "find" && hops < LIMITS.shellDepth; hops++)
    command = command.pipedFrom;
  return command?.program === "find";
}

const usesComputedWord = ({ program, words, redirections }: Command): boolean =>
  program !== "echo" &&
  [...words, ...redirections.map(({ target }) => target)].some(({ parts }) =>
    parts.some(({ kind }) => kind !== "text" && kind !== "tilde"),
  );

/** The arguments of a wrapper, without the command or script that it runs, which follows in steps of its own. */
function ownWords({ words }: Command, wrapped: readonly Word[] | undefined): Word[] {
  if (!wrapped) return words.slice(1);
  const left = new Map<string, number>();
  for (const { source } of wrapped) left.set(source, (left.get(source) ?? 0) + 1);
  const isOwn = ({ source }: Word): boolean => {
    const count = left.get(source) ?? 0;
    left.set(source, count - 1);
    return count <= 0 && !/\s/.test(source);
  };
  return words.slice(1).reverse().filter(isOwn).reverse();
}

class ScriptWalker implements WordContext {
  readonly budget: ActionBudget;
  readonly project: string | undefined;
  readonly state: ShellState;
  readonly #folder: CurrentFolder;
  /** The words of the commands that each wrapper runs. */
  readonly #wrapped = new Map<Command, Word[]>();
  /** The paths that each `find` gives to its `-exec`. */
  readonly #found = new Map<Command, readonly WordValue[]>();
  /** The paths that a command prints, if they are known. */
  readonly #printed = new Map<Command, readonly WordValue[]>();
  /** The last command that was read. */
  #previous: Command | undefined;
  /** The branch after a `mkdir` that will succeed, as in `mkdir -p out && cd out`. */
  #certainBranch: Scope | undefined;
  #hasMadeFolder = false;
  readonly #usesComputedWords = once(() => this.script.commands.some(usesComputedWord));

  constructor(
    private readonly script: Script,
    folders: readonly WordValue[],
    private readonly findings: Findings,
    earlier?: ShellState,
  ) {
    this.budget = findings.budget;
    this.project = findings.workspace.project;
    const home = [literal(findings.workspace.home ?? "~")];
    this.state = new ShellState(new Map([...startingIn(folders), ["HOME", home]]), this.budget, earlier);
    this.#folder = new CurrentFolder(this.state, findings);
    for (const { wrapper, words } of script.commands)
      if (wrapper) getOrInsert(this.#wrapped, wrapper, () => []).push(...words);
  }

  read(): ShellState {
    for (const step of this.script.steps) {
      this.#confirmFolder(step);
      this.state.moveTo(step.scope, (scope) => this.#enter(scope));
      if (step.kind === "command") this.#command(step);
      else if (step.kind === "assignment") this.#assignment(step);
      else if (step.kind === "redirection") this.#redirection(step);
      if (step.kind === "command") this.#previous = step;
    }
    this.state.moveTo(undefined);
    return this.state;
  }

  valuesOf(name: string): readonly WordValue[] | undefined {
    return this.state.get(name);
  }

  addedBy(command: Command): readonly WordValue[] {
    return this.#found.get(command) ?? (command.pipedFrom && this.#printed.get(command.pipedFrom)) ?? [COMPUTED];
  }

  #expand(word: Word): WordValue[] {
    return valuesOfWord(word, this);
  }

  #here(): CommandFindings {
    return new CommandFindings(this.findings, this.#folder.possible);
  }

  /** The scope of the last command, if that was a `cd`. */
  get #scopeOfCd(): Scope | undefined {
    return FOLDER_COMMANDS.includes(this.#previous?.program) ? this.#previous!.scope : undefined;
  }

  /** The script is certainly in `sub` after `cd sub || exit`, and in the rest of `make && cd sub && …`. */
  #confirmFolder(step: ScriptStep): void {
    const scope = this.#scopeOfCd;
    const isExit = step.kind === "command" && step.program === "exit" && step.scope.operator === "||";
    if (scope && (isExit || (scope.operator === "&&" && isWithin(step.scope, (each) => each === scope))))
      this.#folder.confirm();
  }

  #enter(scope: Scope): void {
    const { kind, parent, operator, directory, parameters } = scope;
    const { state } = this;
    if (operator === "&&" && this.#scopeOfCd === parent) this.#folder.confirm();
    if (operator === "&&" && this.#hasMadeFolder && this.#previous!.scope === parent) this.#certainBranch = scope;
    if (kind === "deferred") state.forget(isParameter);
    if (parameters) {
      const values = parameters.map((word) => this.#expand(word));
      values.forEach((each, index) => state.set(`${index}`, each));
      state.set("@", values.slice(1).flat());
    }
    if (directory) {
      this.#folder.change(this.#expand(directory));
      this.#folder.confirm();
    }
  }

  #assignment({ name, values: words, isTemporary, source }: Assignment): void {
    const { state } = this;
    if (name === undefined) return state.forget((each) => /^\w+$/.test(each));
    const values = words?.flatMap((word) => valuesOfWord(word, this, source.startsWith("for ") || words.length > 1));
    this.#here().add("named", values ?? []);
    const kept = isTemporary ? (state.get(name) ?? [COMPUTED]) : [];
    state.set(name, [...kept, ...(values?.length ? values : [COMPUTED])]);
  }

  #redirection({ mode, target }: Redirection): void {
    if (mode !== "text") this.#here().add(mode === "write" ? "written" : "read", this.#expand(target));
  }

  #command(command: Command): void {
    const { words, pipedFrom } = command;
    const program = canonicalName(command.program ?? "");
    const isCertain = command.scope === this.#certainBranch;
    [this.#certainBranch, this.#hasMadeFolder] = [undefined, false];
    const here = this.#here();
    here.add(
      "named",
      this.#expand(words[0]!).filter(({ pattern }) => pattern.includes("/")),
    );
    if (program === "find") return this.#find(command, here);
    const args: Argument[] = ownWords(command, this.#wrapped.get(command)).map((word) => this.#expand(word));
    const entry = own(PROGRAMS, program) ?? {};
    const passesNames = NAME_PRINTERS.includes(program) && this.#mayFeedWords(command);
    const read = readArguments(args, passesNames ? { ...entry, isKnown: false, operands: "named" } : entry);
    here.addArguments(read);
    if (entry.options?.code) for (const input of this.#inputOf(command)) here.addCode(textOf(input));

    // To remove all that `find` finds empties a folder, even without `-r`.
    if (read.program.operands === "removed" && !read.program.destination)
      for (const word of words.filter(({ parts }) => parts.some(isFromFind))) here.add("deleted", this.#expand(word));
    if (read.program.operands === "patch") here.add("patch", this.#inputOf(command));
    if (FOLDER_COMMANDS.includes(program)) this.#folder.run(program, args);
    if (isCertain) this.state.commit();
    if (program === "mkdir")
      this.#hasMadeFolder = words.some(({ text }) => text === "-p") || !args.flat().some((path) => here.exists(path));
    if (program === "shift" || program === "set") this.state.forget(isParameter);
    if (program === "shopt" && words.some(({ text }) => text === "dotglob")) this.findings.globs.matchesDots = true;
    if (program === "echo")
      this.#printed.set(
        command,
        read.operands.flatMap(({ values }) => values),
      );
    const isFilter =
      LINE_FILTERS.includes(program) &&
      read.operands.every(({ role, values }) => role === "text" || /^\d+$/.test(values[0]!.pattern)) &&
      !words.some(({ text = "" }) => /^-(\w*o|-only)/.test(text));
    const passedOn = isFilter && pipedFrom && this.#printed.get(pipedFrom);
    if (passedOn) this.#printed.set(command, passedOn);
  }

  /** Whether the command's output may become another command's words, as in `ls .env | xargs cat`. */
  #mayFeedWords({ scope }: Command): boolean {
    return scope.kind === "process" && this.#usesComputedWords();
  }

  /** The here-documents of a command, and the text of the command that is piped into it. */
  #inputOf({ redirections, wrapper, pipedFrom }: Command): WordValue[] {
    const all = [...redirections, ...(wrapper?.redirections ?? []), ...(pipedFrom?.redirections ?? [])];
    const texts = [
      ...all.filter(({ mode }) => mode === "text").map(({ target }) => target),
      ...(pipedFrom?.words ?? []),
    ];
    // A computed part must not hide the lines after it.
    const known = (word: Word): string =>
      word.parts.map((part) => textOf(valuesOfWord({ ...word, parts: [part] }, this, false)[0] ?? COMPUTED)).join("");
    return texts.map((word) => literal(known(word)));
  }

  #find(command: Command, here: CommandFindings): void {
    const args = command.words.slice(1).flatMap((word) => this.#expand(word));
    const { roots, found, outputs, deletes, printsPaths } = readFind(args, this.budget);
    const located = found.flatMap((path) => this.findings.locate(path, this.#folder.possible));
    here.add("read", roots);
    if (printsPaths && this.#mayFeedWords(command)) here.add("read", found);
    here.add("written", outputs);
    if (deletes) here.add("deleted", found);
    this.#found.set(command, located);
    if (printsPaths) this.#printed.set(command, located);
  }
}

/**
 * @param folders The folders that the script may start in.
 * @throws LimitExceededError
 */
export function addScript(script: Script, folders: readonly WordValue[], findings: Findings): void {
  const changesState = (step: ScriptStep): boolean =>
    step.kind === "assignment" || (step.kind === "command" && FOLDER_COMMANDS.includes(step.program));
  // A loop or a function can see what later steps do. A first pass, whose findings are dropped, works that out.
  const needsTwoPasses =
    script.steps.some(changesState) &&
    script.steps.some(({ scope }) => isWithin(scope, ({ kind }) => kind === "loop" || kind === "deferred"));
  const earlier = needsTwoPasses ? new ScriptWalker(script, folders, findings.blank()).read() : undefined;
  new ScriptWalker(script, folders, findings, earlier).read();
}
