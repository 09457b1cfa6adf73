// Adds the paths that a command such as `cp`, `mv` or `ln` writes at its destination.
import type { Argument } from "./command-arguments";
import type { FileNode } from "./file-tree";
import type { Findings } from "./findings";
import { isGlob } from "./globs";
import { remoteOf } from "./hosts";
import { baseName, normalise } from "./path-resolver";
import type { Program } from "./programs";
import { escapeGlob, GAP, textOf, withPattern, type WordValue } from "./values";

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
    const isReplaced = !isFolder || program.replacesFolder || (!mustBeFolder && this.#mayCreate(destination, sources));
    findings.addWord(destination, folders, isPruned ? "deleted" : isReplaced ? "replaced" : "listed");
    for (const source of sources.flat()) {
      const inside = (name: string): WordValue =>
        withPattern(destination, `${destination.pattern}/${escapeGlob(name)}`);
      for (const copy of isFolder ? this.#namesOf(source).map(inside) : [destination]) {
        findings.addWord(copy, folders, prunes && !isPruned ? "deleted" : "replaced");
        if (program.makesLinks && source.isComplete) this.#noteLink(copy, source);
      }
    }
  }

  /** `mv a b/` creates `b` if `a` is a folder and there is no `b`. */
  #mayCreate(destination: WordValue, sources: readonly Argument[]): boolean {
    const { findings } = this;
    const nodesOf = (path: WordValue): FileNode[] =>
      this.#expand(path).flatMap((each) => findings.resolver.find(each) ?? []);
    return (
      findings.resolver.tree.root.kind !== undefined &&
      nodesOf(destination).some(({ kind, path }) => !kind && !findings.hasCreated(path)) &&
      sources
        .flat()
        .flatMap(nodesOf)
        .some(({ kind, path }) => kind === "folder" || (!kind && findings.hasCreated(path)))
    );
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
    if (isRemote) return this.#meansContents(source) ? [GAP] : [textOf(source).split(/[:/]/).at(-1)!];
    if (!source.isComplete) return [GAP];
    return this.#expand(source).flatMap((path) => {
      // A glob may match files that the script has yet to make.
      const mayMatchMore =
        isGlob(source.pattern) && (isGlob(path) || this.findings.hasCreated(normalise(`${path}/..`)));
      if (!this.#meansContents(source)) return mayMatchMore ? [baseName(path), GAP] : baseName(path);
      const node = resolver.find(path);
      const isListed = node?.kind === "folder" && !resolver.anchors.includes(node.path);
      const names = isListed ? resolver.tree.namesIn(node, Infinity)! : [];
      return isListed && !this.findings.hasCreated(node.path) ? names : [...names, GAP];
    });
  }

  /** A path that the script has written already is taken for a folder that the script has made. */
  #isFolder(path: WordValue): boolean {
    const { resolver } = this.findings;
    return this.#expand(path).some((text) => {
      const node = resolver.find(text);
      if (/(^|\/)\.{0,2}$/.test(text)) return true;
      return node !== undefined && (resolver.isFolder(node) || (!node.kind && this.findings.hasCreated(node.path)));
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
