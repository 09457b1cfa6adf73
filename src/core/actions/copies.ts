// Adds the paths that a command such as `cp`, `mv` or `ln` writes at its destination.
import type { Argument } from "./command-arguments";
import type { Findings } from "./findings";
import { remoteOf } from "./hosts";
import { baseName } from "./path-resolver";
import type { Program } from "./programs";
import { escapeGlob, textOf, withPattern, type WordValue } from "./values";

export class Copies {
  constructor(
    private readonly findings: Findings,
    private readonly folders: readonly WordValue[],
    private readonly program: Program,
  ) {}

  add(sources: readonly Argument[], destination: WordValue, mustBeFolder: boolean): void {
    const { findings, folders, program } = this;
    const prunes = program.destination === "deleted";
    const isFolder = destination.isComplete && (mustBeFolder || prunes || this.#isFolder(destination));
    // `rsync --delete a b` prunes `b/a`, and `rsync --delete a/ b` prunes `b`.
    const isPruned = prunes && (!isFolder || sources.flat().some((each) => this.#meansContents(each)));
    findings.addWord(destination, folders, isPruned ? "deleted" : "written");
    for (const source of sources.flat()) {
      const inside = (name: string): WordValue =>
        withPattern(destination, `${destination.pattern}/${escapeGlob(name)}`);
      for (const copy of isFolder ? this.#namesOf(source).map(inside) : [destination]) {
        findings.addWord(copy, folders, prunes && !isPruned ? "deleted" : "written");
        if (program.makesLinks && source.isComplete) this.#noteLink(copy, source);
      }
    }
  }

  #meansContents({ pattern, isComplete }: WordValue): boolean {
    return !isComplete || /(^|\/)\.\/?$/.test(pattern) || (this.program.hasRemotes === true && pattern.endsWith("/"));
  }

  #expand(path: WordValue): string[] {
    const { findings } = this;
    return findings
      .locate(path, this.folders)
      .flatMap((each) => (each.isComplete ? findings.globs.expand(each.pattern) : []));
  }

  /** The names that a source gets in the destination. The files of a whole project or home are not listed. */
  #namesOf(source: WordValue): readonly string[] {
    const { resolver } = this.findings;
    const isRemote = this.program.hasRemotes && remoteOf(textOf(source)) !== undefined;
    if (isRemote) return this.#meansContents(source) ? [] : [textOf(source).split(/[:/]/).at(-1)!];
    return this.#expand(source).flatMap((path) => {
      if (!this.#meansContents(source)) return baseName(path);
      const node = resolver.find(path);
      return node && !resolver.anchors.includes(node.path) ? resolver.tree.namesIn(node, Infinity)! : [];
    });
  }

  /** A path that the script has written already is taken for a folder that the script has made. */
  #isFolder(path: WordValue): boolean {
    const { resolver, lists } = this.findings;
    return this.#expand(path).some((text) => {
      const node = resolver.find(text);
      const isAssumed = node && !node.kind && (lists.writes.has(node.path) || resolver.anchors.includes(node.path));
      return /(^|\/)\.{0,2}$/.test(text) || node?.kind === "folder" || isAssumed === true;
    });
  }

  #noteLink(link: WordValue, target: WordValue): void {
    const { resolver } = this.findings;
    for (const path of this.#expand(link)) {
      const node = resolver.find(path, false);
      if (node) resolver.tree.addLink(node, textOf(target));
    }
  }
}
