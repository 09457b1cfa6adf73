// Adds the paths and hosts of one command, given the role of each argument.
import type { Argument, ReadArguments } from "./command-arguments";
import { Copies } from "./copies";
import { isNoKnownWrite, type Findings, type PathUse } from "./findings";
import { hostsIn, hostsOfAddress, isUrl, pathOfUrl, remoteOf } from "./hosts";
import { filesInPatch } from "./patch";
import { baseName } from "./path-resolver";
import type { Program, ArgumentRole } from "./programs";
import { literal, textOf, withPattern, type WordValue } from "./values";

/** The paths inside a word: `NAME=PATH`, `@PATH`, a volume's `PATH:TARGET`, and git's `REVISION:PATH`. */
const INNER_PATHS = [/^[\w.-]*=@?(.+)$/, /^@(.+)$/, /^([~./][^:]*):/, /^[\w~^-]*:([^:/][^:]*)$/];
/** curl's `@PATH`, `name=@PATH;type=…`, `name=<PATH` and `name@PATH`. */
const FILE_IN_FORM = /^(?:[\w.-]*@|[^=]*=[@<])"?([^;"]+)/;
/** Tells a repository from a refspec such as `main:main`. */
const REMOTE_REPOSITORY = /^[^:]*(@|\.[a-z]{2,20}:)/i;

/** A quoted text in inline code that looks like a path. */
const QUOTED_PATH = /(?<=['"`])[\w~@./-]{1,255}(?=\\?['"`])/g;
const MAX_QUOTED_PATHS = 500;

export class CommandFindings {
  /** The use of a path whose role is `named`. */
  #named: "named" | "read" = "named";

  /** @param folders The folders that the command may run in. */
  constructor(
    private readonly findings: Findings,
    private folders: readonly WordValue[],
  ) {}

  addArguments({ program, options, operands }: ReadArguments): void {
    const { isKnown } = program;
    this.#named = isKnown ? "read" : "named";
    if (!isKnown) this.findings.addGuess(".", this.folders);
    for (const { role, values } of options) this.add(role, values);
    const target = options.findLast(({ role }) => role === "target")?.values;
    const last = program.destination && !target && operands.length > 1 ? operands.at(-1) : undefined;
    const sources = last ? operands.slice(0, -1) : operands;
    for (const { role, values } of sources) this.add(role, this.#local(values, program));
    if (!program.destination) return;
    const copier = new Copies(this.findings, this.folders, program);
    // `ln -s ../a` makes the link in the current folder.
    const destinations = target ?? (last ? this.#local(last.values, program) : [literal(".")]);
    const copied = sources.map(({ values }) => values);
    for (const destination of destinations) copier.add(copied, destination, !last || sources.length > 1);
  }

  add(role: ArgumentRole, values: Argument): void {
    for (const value of values) this.#add(role, value);
    if (role !== "directory") return;
    const reached = values.flatMap((value) => this.findings.locate(value, this.folders));
    // After a computed folder, the old folders stay as a guess.
    this.folders = reached.every(({ isComplete }) => isComplete) ? reached : [...reached, ...this.folders];
  }

  addCode(text: string): void {
    const paths = [...new Set(text.match(QUOTED_PATH))].filter((path) => /[./]/.test(path));
    for (const path of paths.slice(0, MAX_QUOTED_PATHS)) this.findings.addGuess(path, this.folders);
  }

  exists(path: WordValue): boolean {
    return this.findings.locate(path, this.folders).some((each) => this.findings.resolver.find(textOf(each))?.kind);
  }

  #add(role: ArgumentRole, value: WordValue): void {
    const { findings } = this;
    const [text, { isComplete }] = [textOf(value), value];
    if (role === "text") return;
    if (role === "patch") return filesInPatch(text).forEach((path) => findings.addPath(path, this.folders, "written"));
    if (role === "login") return findings.addHosts(hostsIn(isUrl(text) ? text : `ssh://${text}`, isComplete));
    if (role === "form") return this.#addInner(value, FILE_IN_FORM);
    if (role === "address" || role === "download") return this.#addAddress(value, role === "download");
    findings.addHosts(hostsIn(text, isComplete));
    if (role === "code") return this.addCode(text);
    if (role === "repository" && REMOTE_REPOSITORY.test(text) && this.#addRemote(value)) return;
    const use = ["named", "directory", "repository"].includes(role)
      ? this.#named
      : role === "target"
        ? "listed"
        : (role as PathUse);
    this.#addPath(value, use);
    if ((use === "named" || use === "read") && !isUrl(text))
      for (const form of INNER_PATHS) this.#addInner(value, form);
  }

  #addPath(value: WordValue, use: PathUse): void {
    const ofUrl = pathOfUrl(textOf(value));
    if (ofUrl !== undefined) this.findings.addWord({ ...value, pattern: literal(ofUrl).pattern }, this.folders, use);
    // To a program that writes files, `a://../b` is a path like any other.
    else if (!isNoKnownWrite(use) ? value.pattern !== "-" : !/^-$|^[\w+.=-]*:\/\/(?!.*\.\.)/.test(value.pattern))
      this.findings.addWord(value, this.folders, use);
  }

  #addInner(value: WordValue, form: RegExp): void {
    const inner = form.exec(value.pattern)?.[1];
    if (inner !== undefined) this.#addPath(withPattern(value, inner), this.#named);
  }

  #addAddress(value: WordValue, isSaved: boolean): void {
    const text = textOf(value);
    this.findings.addHosts(hostsOfAddress(text, value.isComplete));
    if (pathOfUrl(text) !== undefined) this.#addPath(value, "named");
    if (isSaved && value.isComplete) this.#addPath(literal(baseName(text.split(/[?#]/, 1)[0]!)), "written");
  }

  /** @returns Whether the value is `host:path`. */
  #addRemote(value: WordValue): boolean {
    const host = remoteOf(textOf(value));
    if (host !== undefined) this.findings.addHosts(hostsIn(`ssh://${host}`));
    return host !== undefined;
  }

  /** Adds the hosts of the remote values, and returns the others. */
  #local(values: Argument, { hasRemotes }: Program): Argument {
    return hasRemotes ? values.filter((value) => !this.#addRemote(value)) : values;
  }
}
