// Collects the paths and hosts of one call, and resolves each path as it is added.
import { LIMITS } from "../../util/limits";
import type { Workspace } from "../step/types";
import { ActionBudget, COSTS } from "./budget";
import { GlobExpander } from "./globs";
import type { Hosts } from "./hosts";
import { normalise, PathResolver } from "./path-resolver";
import type { FileSystem } from "./types";
import { escapeGlob, GAP, inFolders, literal, unescapeGlob, type WordValue } from "./values";

/**
 * What a call does to a path:
 * - `named`: may do anything.
 * - `read`: only reads the file.
 * - `listed`: does not show the file's content.
 * - `made`: creates a folder, unless the folder exists.
 * - `written`: may read and change the file, or the files in the folder.
 * - `replaced`: overwrites the file or folder itself, or changes who may use it.
 * - `removed`: removes or moves the path, and a link itself.
 * - `deleted`: the same, with all that the folder holds.
 */
export type PathUse = "named" | "read" | "listed" | "made" | "written" | "replaced" | "removed" | "deleted";

export const isNoKnownWrite = (use: PathUse): boolean => use === "named" || use === "read" || use === "listed";

/** No file system takes a longer name. */
const MAX_NAME_LENGTH = 255;

/** Writing to one of these changes no file. */
const STREAM = /^\/dev\/(null|zero|u?random|tty|stdin|stdout|stderr|fd\/\d+)$/;

/** `under` cannot judge a path with a backslash, which in a script is a plain character of a name. */
const judgeable = (path: string): string => path.replace(/[\\\0]/g, "\ufffd");

function couldBePath(text: string, use: PathUse): boolean {
  const path = normalise(text);
  const isTooLong = path.length > LIMITS.pathLength || path.split("/").some((name) => name.length > MAX_NAME_LENGTH);
  return !isTooLong && (!isNoKnownWrite(use) || !path.includes("\n"));
}

export class Findings {
  /** In each list, undefined stands for an item that cannot be known. */
  readonly lists = {
    paths: new Set<string | undefined>(),
    reads: new Set<string | undefined>(),
    writes: new Set<string | undefined>(),
    mayWrite: new Set<string | undefined>(),
    deletes: new Set<string | undefined>(),
    hosts: new Set<string | undefined>(),
  };
  /** The paths that the script has written so far, and the folders above them. */
  readonly #created = new Set<string>();
  readonly budget = new ActionBudget();
  readonly resolver: PathResolver;
  readonly globs: GlobExpander;

  constructor(
    readonly workspace: Workspace,
    private readonly files: FileSystem | undefined,
  ) {
    this.resolver = new PathResolver(workspace, files, this.budget);
    this.globs = new GlobExpander(this.resolver, this.budget);
  }

  /** New findings for the same call. */
  blank(): Findings {
    return new Findings(this.workspace, this.files);
  }

  addHosts(hosts: Hosts): void {
    for (const host of hosts) this.lists.hosts.add(host);
  }

  /** `rm -r dir/*` loses as much as `rm -r dir` does, though the folder itself stays. */
  #addEmptied(pattern: string): void {
    for (const folder of this.globs.expand(pattern))
      for (const each of this.#resolve(folder, "written")) this.lists.deletes.add(judgeable(each));
  }

  /** Adds a word that may be a path, or any other text. Of a computed word, only the leading folder is known. */
  addWord(word: WordValue, folders: readonly WordValue[], use: PathUse): void {
    if (word.isComplete && (word.pattern === "" || !couldBePath(unescapeGlob(word.pattern), use))) return;
    for (const { pattern, isComplete } of this.locate(word, folders)) {
      if (!isComplete && use === "deleted") this.lists.deletes.add(undefined);
      const known = isComplete ? pattern : pattern.slice(0, pattern.lastIndexOf("/") + 1);
      if (known === "" || (!isComplete && !couldBePath(known, use))) continue;
      if (use === "deleted" && known.endsWith("/*")) this.#addEmptied(known.slice(0, -1));
      for (const path of this.globs.expand(known)) {
        const usedAs = isComplete || use === "deleted" || isNoKnownWrite(use) ? use : "written";
        const isFolder = (usedAs === "written" || usedAs === "made") && this.#isKnownFolder(path, usedAs === "written");
        for (const each of this.#resolve(path, usedAs)) this.#add(judgeable(each), usedAs, isFolder);
      }
    }
  }

  /** Adds a path that a program may use although no argument is that path, such as its current folder. */
  addGuess(path: string, folders: readonly WordValue[]): void {
    for (const { pattern, isComplete } of this.locate(literal(path), folders))
      if (isComplete)
        for (const each of this.#resolve(unescapeGlob(pattern), "named")) this.lists.mayWrite.add(judgeable(each));
  }

  hasCreated(path: string): boolean {
    return this.#created.has(path);
  }

  /** @param byText Whether an ending such as `/` or `/.` is enough. */
  #isKnownFolder(path: string, byText: boolean): boolean {
    const node = this.resolver.find(path);
    if (byText && node?.kind === undefined && /(^|\/)\.{0,2}$/.test(path)) return true;
    return node !== undefined && this.resolver.isFolder(node);
  }

  /** Adds a text that is certainly a path, as in a file tool's call. */
  addPath(path: string, folders: readonly WordValue[], use: PathUse): void {
    for (const { pattern } of this.locate(literal(path), folders)) {
      const located = unescapeGlob(pattern);
      // A tool may resolve `..` as text before it opens the file, or leave that to the kernel.
      for (const form of new Set([located, normalise(located)]))
        for (const each of this.#resolve(form, use)) this.#add(each, use);
    }
  }

  /** Where a path may lead from the folders, with `~` filled in. */
  locate(path: WordValue, folders: readonly WordValue[]): WordValue[] {
    const { home } = this.workspace;
    // In `/proc`, `self` would be this process.
    const relative = path.pattern.replace(/^\/proc\/(self|thread-self)\/cwd(?=\/|$)/, ".");
    // A program that does not expand `~` takes it for a folder's name, which matters if that name leads elsewhere.
    const hasLink = ({ pattern }: WordValue): boolean =>
      this.resolver.find(`${unescapeGlob(pattern)}/~`, false)?.kind === "link";
    const mayBeName = relative.startsWith("~/") && (relative.includes("..") || folders.some(hasLink));
    const forms = mayBeName ? [relative, `./${relative}`] : [relative];
    this.budget.spend(folders.reduce((sum, { pattern }) => sum + COSTS.value + pattern.length + relative.length, 0));
    return forms
      .flatMap((pattern) => inFolders({ ...path, pattern }, folders))
      .map((each) => ({ ...each, pattern: each.pattern.replace(/^~(?=\/|$)/, (tilde) => escapeGlob(home ?? tilde)) }));
  }

  #resolve(path: string, use: PathUse): string[] {
    return STREAM.test(path) ? [] : this.resolver.resolve(path, use !== "removed" && use !== "deleted");
  }

  #add(path: string, use: PathUse, isFolder = false): void {
    const { paths, reads, writes, mayWrite, deletes } = this.lists;
    paths.add(path);
    if (use !== "listed" && use !== "made" && use !== "replaced") reads.add(path);
    if (use === "deleted") deletes.add(path);
    if (use !== "read" && use !== "listed") mayWrite.add(path);
    if (isNoKnownWrite(use) || (use === "made" && isFolder)) return;
    const inside = path === "/" ? path : `${path}/`;
    writes.add(use === "made" ? inside : isFolder ? inside + GAP : path);
    // The loop ends at the first folder that was noted before.
    for (
      let each = path;
      each !== "" && !this.#created.has(each);
      each = each.slice(0, Math.max(each.lastIndexOf("/"), 0))
    )
      this.#created.add(each);
  }
}
