// Expands a glob as a shell does: a wildcard matches no `/`, and no leading dot.
import escapeRegExp from "lodash/escapeRegExp";
import { getOrInsert } from "../../util/caches";
import { LimitExceededError } from "../../util/errors";
import { matchesGlob } from "../../util/glob";
import { LIMITS } from "../../util/limits";
import { findsRegex } from "../../util/regex";
import { COSTS, type ActionBudget } from "./budget";
import type { PathResolver } from "./path-resolver";
import { unescapeGlob } from "./values";

/** An escaped character, a bracket expression, or any other character. */
const TOKEN = /\\.|\[[!^]?\]?(?:\[:\w{1,9}:\]|\\.|[^\]\\[]){0,255}\]|./gsu;

const isWildcard = (token: string): boolean => token === "*" || token === "?" || /^\[./s.test(token);

export const isGlob = (pattern: string): boolean =>
  /[*?[]/.test(pattern) && (pattern.match(TOKEN) ?? []).some(isWildcard);

function asRegex(token: string): string {
  if (!isWildcard(token)) return escapeRegExp(unescapeGlob(token));
  return token === "*" ? ".*" : token === "?" ? "." : token.replace(/^\[!/, "[^");
}

/** Most credential files are hidden files, and a rule cannot tell which of them such a name stands for. */
const isGlobOfHiddenFiles = (name: string): boolean => /^\\?\./.test(name) && isGlob(name);

export class GlobExpander {
  /** True after `shopt -s dotglob`. */
  matchesDots = false;
  readonly #regexes = new Map<string, string>();
  #deepEntriesLeft: number = LIMITS.deepGlobEntries;

  constructor(
    private readonly resolver: PathResolver,
    private readonly budget: ActionBudget,
  ) {}

  /**
   * The paths that match. The pattern itself is among them if nothing matches, or if `**` was not followed to its end.
   *
   * @throws LimitExceededError
   */
  expand(pattern: string): string[] {
    const asText = unescapeGlob(pattern);
    if (!pattern.startsWith("/") || !this.resolver.tree.root.kind || !isGlob(pattern)) return [asText];
    const names = pattern.split("/").slice(1);
    let [paths, isPartial, isMatching] = [[""], false, false];
    for (const [index, name] of names.entries()) {
      if (name === "**" && index < names.length - 1) {
        const found = paths.map((path) => this.#foldersUnder(path));
        paths = found.flatMap(({ folders }) => folders);
        isPartial ||= found.some((each) => each.isPartial);
      } else if (isGlob(name)) {
        paths = paths.flatMap((path) => this.#matchesIn(path, name));
      } else {
        paths = paths.map((path) => `${path}/${unescapeGlob(name)}`);
        if (isMatching) paths = paths.filter((path) => this.#exists(path));
      }
      isMatching ||= isGlob(name);
    }
    if (isPartial && isGlobOfHiddenFiles(names.at(-1)!))
      throw new LimitExceededError("A glob", LIMITS.deepGlobEntries, "files");
    return isPartial || paths.length === 0 ? [...paths, asText] : paths;
  }

  #exists(path: string): boolean {
    const { kind } = this.resolver.find(path, false)!;
    return path.endsWith("/") ? kind === "folder" : kind !== undefined;
  }

  #matchesIn(folder: string, pattern: string): string[] {
    const names = this.resolver.tree.namesIn(this.resolver.find(`${folder}/`)!, Infinity)!;
    this.budget.spend(names.length * (COSTS.value + pattern.length));
    const visible = this.matchesDots || /^\\?\./.test(pattern) ? names : names.filter((name) => !name.startsWith("."));
    return visible.filter((name) => this.#matches(name, pattern)).map((name) => `${folder}/${name}`);
  }

  /** Neither matcher backtracks without bound. A bracket expression that RE2 cannot read matches every name. */
  #matches(name: string, pattern: string): boolean {
    if (!/[[\\]/.test(pattern)) return matchesGlob(name, pattern);
    const regex = getOrInsert(this.#regexes, pattern, () => {
      this.budget.spend(COSTS.pattern + pattern.length * COSTS.value);
      return `(?s)^${pattern.match(TOKEN)!.map(asRegex).join("")}$`;
    });
    return findsRegex(name, regex) ?? true;
  }

  /**
   * What `**` matches. By default bash reads it as `*`, so the first level is always complete. zsh goes to any depth,
   * which is followed level by level up to a limit.
   */
  #foldersUnder(start: string): { folders: string[]; isPartial: boolean } {
    const { resolver } = this;
    const isFolder = (path: string, followsLast: boolean): boolean =>
      resolver.find(path, followsLast)!.kind === "folder";
    const firstLevel = this.#matchesIn(start, "*").filter((path) => isFolder(path, true));
    const queue = firstLevel.filter((path) => isFolder(path, false));
    const folders = new Set([start, ...firstLevel, ...resolver.anchors.filter((path) => path.startsWith(`${start}/`))]);
    // An array's iterator also visits the items that are added during the loop.
    for (const folder of queue) {
      const names = resolver.tree.namesIn(resolver.find(folder)!, Math.max(this.#deepEntriesLeft, 0));
      this.#deepEntriesLeft -= (names?.length ?? Infinity) + 1;
      if (this.#deepEntriesLeft < 0) return { folders: [...folders], isPartial: true };
      folders.add(folder);
      for (const path of this.#matchesIn(folder, "*")) if (isFolder(path, false)) queue.push(path);
    }
    return { folders: [...folders], isPartial: false };
  }
}
