// The part of the file system that one call has looked at. Each file is looked up once, and each folder listed once.
import { getOrInsert } from "../../util/caches";
import { LIMITS } from "../../util/limits";
import { COSTS, type ActionBudget } from "./budget";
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

  /** @param files Without it, no file exists. */
  constructor(
    private readonly files: FileSystem | undefined,
    private readonly budget: ActionBudget,
  ) {
    this.root = { path: "", parent: undefined, kind: files && "folder" };
  }

  /** @param kind Saves a lookup, if it is known. */
  child(parent: FileNode, name: string, kind?: FileKind): FileNode {
    return getOrInsert((parent.children ??= new Map<string, FileNode>()), name, () => {
      const path = `${parent.path}/${name}`;
      if (kind || parent.kind !== "folder") return { path, parent, kind };
      this.budget.spend(COSTS.lookup);
      return { path, parent, kind: this.files!.kindOf(path) };
    });
  }

  /** Notes a link that the script makes where nothing is yet. */
  addLink({ path, parent, kind }: FileNode, target: string): void {
    if (!kind) parent?.children!.set(path.slice(parent.path.length + 1), { path, parent, kind: "link", target });
  }

  targetOf(link: FileNode): string {
    return (link.target ??= this.files!.readLink(link.path) ?? "");
  }

  /** The names in a folder, sorted. Undefined if there are more than `limit`. */
  namesIn(folder: FileNode, limit: number): readonly string[] | undefined {
    if (folder.kind !== "folder") return [];
    if (folder.names) return folder.names;
    const entries = this.files!.list(folder.path || "/", Math.min(limit + 1, LIMITS.actionSteps / COSTS.folderEntry));
    this.budget.spend(COSTS.lookup + entries.length * COSTS.folderEntry);
    if (entries.length > limit) return undefined;
    for (const { name, kind } of entries) this.child(folder, name, kind);
    return (folder.names = entries.map(({ name }) => name).sort());
  }
}
