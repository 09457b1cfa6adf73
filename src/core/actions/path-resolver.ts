// Makes a path absolute, and follows its symlinks as the kernel would.
import { isUnder } from "../../util/paths-and-hosts";
import type { Workspace } from "../step/types";
import { ActionBudget, COSTS } from "./budget";
import { FileTree, type FileNode } from "./file-tree";
import type { FileSystem } from "./types";

/** Linux gives up on a path after this many links. */
const MAX_LINKS = 40;

/** Resolves `.` and `..` as text, and drops a trailing slash. */
export function normalise(path: string): string {
  const names: string[] = [];
  const isAbsolute = path.startsWith("/");
  for (const name of path.split("/")) {
    if (name === ".." && (isAbsolute || (names.length > 0 && names.at(-1) !== ".."))) names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return isAbsolute ? `/${names.join("/")}` : names.join("/") || ".";
}

export const baseName = (path: string): string => normalise(path).split("/").at(-1)!;

interface Walk {
  readonly node: FileNode;
  /** The same file, named through each link on the way. */
  readonly aliases: readonly string[];
}

export class PathResolver {
  readonly tree: FileTree;
  /** The project, the current folder and the home folder. */
  readonly anchors: readonly string[];
  readonly #knownPaths: readonly string[];
  #linksLeft = 0;

  constructor(
    { project, cwd, home, policyPaths = [], statePaths = [] }: Workspace,
    files: FileSystem | undefined,
    private readonly budget = new ActionBudget(),
  ) {
    this.tree = new FileTree(files, budget);
    this.anchors = [project, cwd, home].filter((path) => path !== undefined);
    this.#knownPaths = files ? [] : [...this.anchors, ...policyPaths, ...statePaths];
  }

  /** Without a file system, the folders are those that the workspace shows. */
  isFolder({ kind, path }: FileNode): boolean {
    return (
      kind === "folder" || this.anchors.includes(path) || this.#knownPaths.some((each) => each.startsWith(`${path}/`))
    );
  }

  /**
   * The real path, and the path as named through each link. A relative path stays relative.
   *
   * @param followsLast False if a link at the end of the path is itself the file that is meant.
   */
  resolve(path: string, followsLast = true): string[] {
    if (!path.startsWith("/") || !this.tree.root.kind) return [normalise(path)];
    const { node, aliases } = this.#start(path, followsLast);
    return [node.path || "/", ...aliases.map(normalise)];
  }

  /** The file that a path leads to. Undefined for a relative path. */
  find(path: string, followsLast = true): FileNode | undefined {
    return path.startsWith("/") ? this.#start(path, followsLast).node : undefined;
  }

  #start(path: string, followsLast: boolean): Walk {
    this.#linksLeft = MAX_LINKS;
    return this.#walk(this.tree.root, path, followsLast);
  }

  #walk(from: FileNode, path: string, followsLast: boolean): Walk {
    this.budget.spend(COSTS.value + path.length);
    const names = path.split("/");
    const aliases: string[] = [];
    let node = path.startsWith("/") ? this.tree.root : from;
    for (const [index, name] of names.entries()) {
      if (name === "" || name === ".") continue;
      node = name === ".." ? (node.parent ?? node) : this.tree.child(node, name);
      if (node.kind !== "link" || (!followsLast && index === names.length - 1) || this.#linksLeft-- <= 0) continue;
      const target = this.#walk(node.parent!, this.tree.targetOf(node), true);
      // A link to the project, or to a folder above it, is only another way in. Its name would seem to lie outside.
      if (!this.anchors.some((anchor) => isUnder(anchor, target.node.path || "/")))
        aliases.push(...[node.path, ...target.aliases].map((link) => `${link}/${names.slice(index + 1).join("/")}`));
      this.budget.spend(path.length * (target.aliases.length + 1));
      node = target.node;
    }
    return { node, aliases };
  }
}
