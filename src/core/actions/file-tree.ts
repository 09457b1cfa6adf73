// The part of the file system that one call has looked at. Each file is looked up once, and the work is bounded.
import { getOrInsert } from "../../util/caches";
import { LimitExceededError } from "../../util/errors";
import { LIMITS } from "../../util/limits";
import type { FileKind, FileSystem } from "./types";

/** A path with no link, `.` or `..` in its folders. */
export interface FileNode {
  /** Empty for the root. */
  readonly path: string;
  readonly parent: FileNode | undefined;
  /** Undefined if nothing is there. */
  readonly kind: FileKind | undefined;
  children?: Map<string, FileNode>;
  names?: readonly string[];
  target?: string;
}

export class FileTree {
  readonly root: FileNode;
  #lookupsLeft: number = LIMITS.fileLookups;
  #entriesLeft: number = LIMITS.folderEntries;

  /** @param files Without it, no file exists. */
  constructor(private readonly files: FileSystem | undefined) {
    this.root = { path: "", parent: undefined, kind: files && "folder" };
  }

  /** @throws LimitExceededError */
  child(parent: FileNode, name: string, kind?: FileKind): FileNode {
    return getOrInsert((parent.children ??= new Map<string, FileNode>()), name, () => {
      const path = `${parent.path}/${name}`;
      if (kind || parent.kind !== "folder") return { path, parent, kind };
      if (this.#lookupsLeft-- <= 0) throw new LimitExceededError("The call", LIMITS.fileLookups, "files");
      return { path, parent, kind: this.files!.kindOf(path) };
    });
  }

  targetOf(link: FileNode): string {
    return (link.target ??= this.files!.readLink(link.path) ?? "");
  }

  /** The names in a folder, sorted. Undefined if the call has listed too many entries already. */
  namesIn(folder: FileNode): readonly string[] | undefined {
    if (folder.kind !== "folder") return [];
    if (folder.names || this.#entriesLeft <= 0) return folder.names;
    const entries = this.files!.list(folder.path || "/", this.#entriesLeft);
    this.#entriesLeft -= entries.length + 1;
    if (this.#entriesLeft < 0) return undefined;
    for (const { name, kind } of entries) this.child(folder, name, kind);
    return (folder.names = entries.map(({ name }) => name).sort());
  }
}
