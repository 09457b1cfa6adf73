// Finds what a wrapper runs, such as the `rm x` of `sudo -u root rm x`.
import escapeRegExp from "lodash/escapeRegExp";
import { FILE_LISTERS, PRINTS_OTHER_TEXT } from "./programs";
import type { Command, Redirection, Word, WordPart } from "./script";
import {
  couldBeOption,
  endsOf,
  hasWildcard,
  isNumber,
  leadingText,
  literalWord,
  textWith,
  withPlaceholders,
  wordOf,
} from "./words";
import { isOption, optionsIn, type KnownWrapper, type Option } from "./wrapper-options";

/** One thing that a wrapper runs: the `words` of a command, or a `script`. */
export interface Run {
  readonly words?: readonly Word[];
  readonly script?: string;
  readonly directory?: Word;
  readonly parameters?: readonly Word[];
  /** What `FILE_NAME` stands for in the script. */
  readonly fileName?: WordPart;
}

export interface Unwrapped {
  readonly runs: Run[];
  /** The `NAME=VALUE` words before the command. */
  readonly variables: Word[];
  /** Why the wrapper could run more than `runs`. */
  cause?: string;
}

/** Stands for the name that `find -exec` fills into a script, as in `sh -c "wc {}"`, while that script is parsed. */
export const FILE_NAME = "{…}";

const READS_INPUT = "a shell reads its commands from its input";
const COMPUTED_ARGUMENT = "a computed word could change what a wrapper runs";
export const UNKNOWN_OPTION = "a wrapper has an argument whose effect is not known";
const STREAM = /(^|\/)(stdin|stdout|stderr|tty|fd\/+[^/]*)$|^\/dev\/(tcp|udp)\//;
/** How many words of the command before `xargs` are checked. Many wrappers can share that command. */
const MOST_WORDS = 100;
const SOME_FOLDER = wordOf("", [{ kind: "computed", source: "", isQuoted: true }]);

const isInput = ({ mode }: Redirection): boolean => mode !== "write";
const mayBeSeveral = (word: Word): boolean => word.splits || hasWildcard(word);

/** Whether a wrapper adds only the names of existing files. Like a glob's matches, such names count as operands. */
function addsFileNames({ program = "", pipedFrom, redirections }: Command): boolean {
  if (FILE_LISTERS.test(program)) return true;
  const textsOf = (command: Command): string[] => command.words.slice(1, MOST_WORDS + 1).map(({ text }) => text ?? "");
  const isSorted = pipedFrom?.program === "sort" && textsOf(pipedFrom).every((text) => /^-\w+$/.test(text));
  const lister = isSorted ? pipedFrom.pipedFrom : pipedFrom;
  if (!lister || !FILE_LISTERS.test(lister.program ?? "") || redirections.some(isInput)) return false;
  return lister.words.length <= MOST_WORDS && !textsOf(lister).some((text) => PRINTS_OTHER_TEXT.test(text));
}

/** Reads one wrapper's arguments. */
class Unwrapping implements Unwrapped {
  readonly runs: Run[] = [];
  readonly variables: Word[] = [];
  cause?: string;
  readonly #command: Command;
  readonly #wrapper: KnownWrapper;
  readonly #options: Option[] = [];
  #hasSplit = false;

  constructor(command: Command, wrapper: KnownWrapper) {
    this.#command = command;
    this.#wrapper = wrapper;
  }

  read(words: readonly Word[]): this {
    const { startsAfter, unreadable } = this.#wrapper;
    if (startsAfter) this.#readMarkedCommands(words, startsAfter);
    else this.#readOperands(this.#readOptions(words));
    if (unreadable && words.some((word) => unreadable.test(leadingText(word)))) this.cause ??= UNKNOWN_OPTION;
    return this;
  }

  #option(...roles: Option["role"][]): Option | undefined {
    return this.#options.findLast(({ role }) => roles.includes(role));
  }

  /** @returns The operands, without those that come before the command. */
  #readOptions(words: readonly Word[]): Word[] {
    const wrapper = this.#wrapper;
    const left = words.toReversed();
    let [skips, hasEnded] = [wrapper.skips ?? 0, false];
    const take = (): Word | undefined => {
      const word = left.pop();
      // `xargs` appends any number of words.
      const mayBeList = left.length === 0 && word?.parts[0]?.kind === "added";
      if (word && (mayBeList || mayBeSeveral(word))) this.cause ??= COMPUTED_ARGUMENT;
      return word;
    };
    for (let word = left.at(-1); word; word = left.at(-1)) {
      const isLoneDash = word.text === "-" && wrapper.operands === "file";
      if (!hasEnded && (word.text === "--" || isLoneDash)) hasEnded = take() !== undefined;
      else if (!hasEnded && isOption(word, wrapper)) {
        const options = optionsIn(take()!, wrapper, take);
        if (!options) this.cause ??= UNKNOWN_OPTION;
        for (const option of options ?? []) this.#options.push(option);
        const split = options?.find(({ role }) => role === "split")?.value;
        for (const each of split ? this.#split(split).reverse() : []) left.push(each);
      } else if (wrapper.setsVariables && leadingText(word).includes("=")) this.variables.push(take()!);
      else if (skips-- > 0) {
        if (couldBeOption(take()!) && !hasEnded && this.#couldSkipAnother(left)) this.cause ??= COMPUTED_ARGUMENT;
      } else break;
    }
    return left.reverse();
  }

  /**
   * The `"$T"` of `timeout "$T" make` could be an option. Another command would then run only if a later word, other
   * than the last, could be the duration. `left` has the last word first.
   */
  #couldSkipAnother(left: readonly Word[]): boolean {
    const form = this.#wrapper.skippedForm;
    return (
      !form ||
      left.some((word, at) => word.text === undefined || mayBeSeveral(word) || (at > 0 && form.test(word.text)))
    );
  }

  /** Quotes, escapes and variables in the value of `env -S` follow rules of their own, and are not read. */
  #split({ text }: Word): Word[] {
    if (this.#hasSplit || text === undefined || /["'\\$#]/.test(text)) this.cause ??= UNKNOWN_OPTION;
    const texts = this.#hasSplit ? [] : (text?.match(/\S+/g) ?? []);
    this.#hasSplit = true;
    return texts.map(literalWord);
  }

  #readOperands(all: readonly Word[]): void {
    const { endsBefore, fallback, startsShell } = this.#wrapper;
    if (this.#option("inert")) return;
    const end = endsBefore ? all.findIndex(({ text }) => endsBefore.test(text ?? "")) : -1;
    const operands = end < 0 ? all : all.slice(0, end);
    const scripts = this.#options.flatMap(({ role, value }) => (role === "script" && value ? value : []));
    for (const script of scripts) this.#addScript([script]);
    const form = this.#option("command", "joined", "first")?.role ?? this.#wrapper.operands ?? "command";
    const [first, ...others] = operands;
    if (form !== "first" && this.#option("input")) return this.#readInput();
    if (!first) {
      if (fallback) this.#addCommand([literalWord(fallback)]);
      else if (scripts.length === 0 && (startsShell || this.#option("shell"))) this.#readInput();
    } else if (form === "command") this.#addCommand(operands);
    else if (form === "joined") this.#addScript(operands);
    else if (form === "first" && first.text !== "-") this.#addScript([first], others);
    else if (form === "file") this.#readFile(first, others);
    else if (form === "aliases") for (const word of operands) this.#addAlias(word);
  }

  /** A script file is not read. Its name could still stand for the input, a pipe, or an option such as `-c`. */
  #readFile(file: Word, parameters: readonly Word[]): void {
    const { redirections, pipedFrom } = this.#command;
    const path = textWith(file, () => "\0");
    const hasWrittenName = path.includes("/", path.lastIndexOf("\0"));
    const hasInput = pipedFrom !== undefined || redirections.some(isInput);
    const isComputed = file.parts.some(({ kind }) => kind === "variable" || kind === "computed");
    if (STREAM.test(path) || file.parts.some(({ kind }) => kind === "pipe")) this.#readInput();
    else if (hasInput && (hasWildcard(file) || (isComputed && !hasWrittenName))) this.#readInput();
    else if (
      this.#wrapper.startsShell &&
      couldBeOption(file) &&
      (file.splits || (!hasWrittenName && parameters.length > 0))
    )
      this.cause ??= COMPUTED_ARGUMENT;
  }

  /** The script is unknown even with a here-document, because its commands can read parts of that input. */
  #readInput(): void {
    this.cause ??= READS_INPUT;
    for (const { mode, target } of this.#command.redirections) if (mode === "text") this.#addScript([target]);
  }

  /** Reads commands such as those of `find`, each of which ends with `;` or with `{} +`. */
  #readMarkedCommands(words: readonly Word[], marker: RegExp): void {
    const { roles, changesFolder } = this.#wrapper;
    for (let at = 0; at < words.length; at++) {
      const text = words[at]!.text ?? "";
      if (roles.get(`-${text}`) === "value") at++;
      if (!marker.test(text)) continue;
      const inner: Word[] = [];
      // A computed word could be the `;`.
      let mayHaveEnded = false;
      for (let word = words[at + 1]; word; word = words[++at + 1]) {
        if (word.text === ";" || (word.text === "+" && inner.at(-1)?.text === "{}")) break;
        if (mayHaveEnded && marker.test(word.text ?? "")) break;
        mayHaveEnded ||= word.text === undefined && ";".startsWith(endsOf(word).start);
        inner.push(word);
      }
      if (inner.length > 0) this.#addCommand(inner, changesFolder?.test(text) ? SOME_FOLDER : undefined);
    }
  }

  #placeholder(): RegExp | undefined {
    const option = this.#option("placeholder", "optionalPlaceholder");
    if (!option) return this.#wrapper.placeholder;
    if (option.value && !option.value.text) this.cause ??= COMPUTED_ARGUMENT;
    return new RegExp(escapeRegExp((option.value?.text || "{}").slice(0, 256)));
  }

  #addCommand(given: readonly Word[], directory = this.#option("directory")?.value): void {
    const { appends, takesPackage } = this.#wrapper;
    const added: WordPart = { kind: "added", by: this.#command };
    const placeholder = this.#placeholder();
    const words = given.map((word) => (placeholder ? withPlaceholders(word, placeholder, added) : word));
    if (appends && words.every((word, at) => word === given[at])) words.push(wordOf("", [added]));
    if (takesPackage) {
      const name = /^(.[^@]*)@/.exec(words[0]!.text ?? "")?.[1];
      if (name) words[0] = literalWord(name);
      const separator = words.findIndex(({ text }) => text === "--");
      if (separator > 0) words.splice(separator, 1);
    }
    // Some wrappers, such as `bundle exec` and `yarn exec`, split a command that is given as one word.
    if (/^[^/\s]*[\s;&|]|\s-/.test(words[0]!.text ?? "")) this.cause ??= UNKNOWN_OPTION;
    this.runs.push({ words, directory });
  }

  /** Where a script is partly computed, the rest is still read. */
  #addScript(words: readonly Word[], parameters?: readonly Word[]): void {
    const { appends, placeholder } = this.#wrapper;
    const added = words.flatMap(({ parts }) => parts).find((part) => part.kind === "added");
    const fileName = added && addsFileNames(added.by) ? added : undefined;
    const standIn = (part: WordPart): string => {
      if (part.kind === "tilde") return `~${part.user}`;
      if (part === fileName) return FILE_NAME;
      if (!isNumber(part)) this.cause ??= "a script that it runs is computed";
      return part.kind === "variable" ? `\${${part.name}}` : "${_-}";
    };
    const text = words.map((word) => textWith(word, standIn)).join(" ");
    const pieces = placeholder ? text.split(placeholder) : [text];
    const script = appends && pieces.length === 1 ? `${text} "$@"` : pieces.join('"$@"');
    this.runs.push({ script, parameters, fileName, directory: this.#option("directory")?.value });
  }

  #addAlias(word: Word): void {
    const value = word.text?.indexOf("=");
    if (value === undefined) this.cause ??= COMPUTED_ARGUMENT;
    else if (value >= 0) this.runs.push({ script: `${word.text!.slice(value + 1)} "$@"` });
  }
}

/** The arguments without the subcommand that makes the program a wrapper. Undefined if it has another subcommand. */
function withoutSubcommand(words: readonly Word[], { subcommands, roles }: KnownWrapper): readonly Word[] | undefined {
  if (!subcommands) return words;
  for (const [at, word] of words.entries()) {
    if (subcommands.split(" ").includes(word.text ?? "")) return words.toSpliced(at, 1);
    const previous = words[at - 1]?.text ?? "";
    const mayBeValue = /^-[^=]+$/.test(previous) && roles.get(previous) !== "flag";
    if (!leadingText(word).startsWith("-") && !mayBeValue) break;
  }
  return undefined;
}

export function unwrap(command: Command, wrapper: KnownWrapper): Unwrapped {
  const words = withoutSubcommand(command.words.slice(1), wrapper);
  return words ? new Unwrapping(command, wrapper).read(words) : { runs: [], variables: [] };
}
