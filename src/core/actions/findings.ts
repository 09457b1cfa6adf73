// Collects the paths and hosts of one call, and resolves each path as it is added.
import { LIMITS } from "../../util/limits";
import type { Workspace } from "../step/types";
import { Budget, COSTS } from "./budget";
import { GlobExpander } from "./globs";
import type { Hosts } from "./hosts";
import { normalise, PathResolver } from "./path-resolver";
import type { FileSystem } from "./types";
import { escapeGlob, inFolders, literal, unescapeGlob, type WordValue } from "./values";

/** What a call does to a path. `removed` and `deleted` act on a link itself, and `deleted` takes a whole folder. */
export type PathUse = "named" | "written" | "removed" | "deleted";

/** No file system takes a longer name. */
const MAX_NAME_LENGTH = 255;

/** Writing to one of these changes no file. */
const STREAM = /^\/dev\/(null|zero|u?random|tty|stdin|stdout|stderr|fd\/\d+)$/;

function couldBePath(text: string, use: PathUse): boolean {
  const path = normalise(text);
  const isTooLong = path.length > LIMITS.pathLength || path.split("/").some((name) => name.length > MAX_NAME_LENGTH);
  return !isTooLong && (use !== "named" || !path.includes("\n"));
}

export class Findings {
  /** In each list, undefined stands for an item that cannot be known. */
  readonly lists = {
    paths: new Set<string | undefined>(),
    writes: new Set<string | undefined>(),
    deletes: new Set<string | undefined>(),
    hosts: new Set<string | undefined>(),
  };
  readonly budget = new Budget();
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

  /** Adds a word that may be a path, or any other text. Of a computed word, only the leading folder is known. */
  addWord(word: WordValue, folders: readonly WordValue[], use: PathUse): void {
    if (word.isComplete && (word.pattern === "" || !couldBePath(unescapeGlob(word.pattern), use))) return;
    for (const { pattern, isComplete } of this.locate(word, folders)) {
      if (!isComplete && use === "deleted") this.lists.deletes.add(undefined);
      const known = isComplete ? pattern : pattern.slice(0, pattern.lastIndexOf("/") + 1);
      if (known === "" || (!isComplete && !couldBePath(known, use))) continue;
      // `under` cannot judge a path with a backslash, which here is a plain character of a name.
      for (const path of this.globs.expand(known))
        for (const each of this.#resolve(path, use)) this.#add(each.replace(/[\\\0]/g, "\ufffd"), use);
    }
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
    return STREAM.test(path) ? [] : this.resolver.resolve(path, use === "named" || use === "written");
  }

  #add(path: string, use: PathUse): void {
    const { paths, writes, deletes } = this.lists;
    paths.add(path);
    if (use !== "named") writes.add(path);
    if (use === "deleted") deletes.add(path);
  }
}
