// Matches tools against the kill switch: the list of names and globs that an operator denies.
//
// An operator may copy a name from any log or request, so an entry matches a tool by every name that the tool could
// have in any plan (names/spellings.ts). Separators may differ too: `team_wiki/*` also matches the server `team-wiki`.
// But if a server is named exactly `team_wiki`, the entry matches only that server.
import { getOrInsert } from "../../util/caches";
import { GlobSet, hasWildcard } from "../../util/glob";
import { NONE } from "../../util/json";
import { forGlobs, loosely, mayMean, type Servers } from "./separators";
import { hasCallHead, hashesIn, type KnownNames, type Spellings } from "./spellings";

/** Finds the entries that match one of a tool's names with the separators as written. */
class Spelt {
  readonly #all: GlobSet;
  /**
   * Entries that start with `functions.` or `tools.` and then a name. Only these are tried against prefixed spellings,
   * since `functions.*` must match just the tools that have no namespace.
   */
  readonly #headed: GlobSet;
  /** Entries by the hashes that they contain. A wildcard could match a hash by chance, so hashes match literally. */
  readonly #byHash = new Map<string, string[]>();

  constructor(entries: readonly string[]) {
    this.#all = new GlobSet(entries);
    this.#headed = new GlobSet(entries.filter(hasCallHead));
    for (const entry of entries)
      for (const hash of hashesIn(entry)) getOrInsert(this.#byHash, hash, () => []).push(entry);
  }

  entriesFor(known: KnownNames): Set<string> {
    const found = this.bySpelling(known.spellings);
    if (this.#byHash.size > 0) for (const entry of this.#withHashes(known)) found.add(entry);
    return found;
  }

  bySpelling({ plain, headed }: Spellings): Set<string> {
    const found = new Set<string>();
    for (const spelling of plain) this.#all.matching(spelling, found);
    for (const spelling of headed) this.#headed.matching(spelling, found);
    return found;
  }

  #withHashes({ hashes, spellings, tool }: KnownNames): string[] {
    const holding = (hash: string): string[] => this.#byHash.get(hash) ?? [];
    // The hash was either appended to the namespace or replaced its end, so try the entry with each change undone.
    const fitsWithout = (entry: string, hash: string): boolean => {
      const [before, after] = [entry.slice(0, entry.indexOf(hash)), entry.slice(entry.indexOf(hash) + hash.length)];
      return new Spelt([before + after, tool.names.namespace + after]).bySpelling(spellings).size > 0;
    };
    return [
      ...hashes.ofTool.flatMap(holding),
      ...hashes.ofNamespace.flatMap((hash) => holding(hash).filter((entry) => fitsWithout(entry, hash))),
    ];
  }
}

/** Finds the entries that match one of a tool's names when differences between separators are ignored. */
class Loose {
  /** The entries without wildcards, by normalised form. `#globs` has the entries with wildcards. */
  readonly #names = new Map<string, string[]>();
  readonly #globs = new Map<string, string[]>();
  readonly #spelt: Spelt;

  constructor(entries: readonly string[]) {
    for (const entry of entries) {
      if (hasWildcard(entry)) getOrInsert(this.#globs, forGlobs(entry), () => []).push(entry);
      else getOrInsert(this.#names, loosely(entry), () => []).push(entry);
    }
    this.#spelt = new Spelt([...this.#globs.keys()]);
  }

  entriesFor(known: KnownNames): string[] {
    const found: string[] = [];
    if (this.#names.size > 0) for (const name of known.looseNames) found.push(...(this.#names.get(name) ?? NONE));
    if (this.#globs.size > 0)
      for (const glob of this.#spelt.bySpelling(known.spellingsForGlobs)) found.push(...this.#globs.get(glob)!);
    return found;
  }
}

/** What an entry matches exactly: the tools' servers, those servers normalised, and the tools' keys normalised. */
type Named = Record<"servers" | "normalisedServers" | "normalisedKeys", Set<string>>;

/** Finds the entries of a deny list that match a tool. */
export class KillSwitch {
  readonly #places: ReadonlyMap<string, number>;
  readonly #spelt: Spelt;
  readonly #loose: Loose;
  readonly #named = new WeakMap<object, Map<string, Named>>();

  /** @param servers The names of the step's servers. */
  constructor(
    entries: readonly string[],
    private readonly servers: Servers = new Set(),
  ) {
    this.#places = new Map(entries.map((entry, place) => [entry, place]));
    this.#spelt = new Spelt(entries);
    this.#loose = new Loose(entries);
  }

  /**
   * The entries that match the tool, in list order. An entry that differs only in separators matches too, unless it is
   * an exact match for another tool or server with a colliding name.
   *
   * @param peers Returns the tools that were offered with this tool. The array is a cache key, so return the same one.
   */
  entriesFor(known: KnownNames, peers: () => readonly KnownNames[] = () => NONE): readonly string[] {
    const found = this.#spelt.entriesFor(known);
    const { key, server } = known.tool.names;
    for (const entry of this.#loose.entriesFor(known)) {
      if (found.has(entry) || !mayMean(entry, server, this.servers)) continue;
      const named = this.#namedAmong(peers()).get(entry);
      const meansAnother =
        named &&
        (!hasWildcard(entry) ||
          named.normalisedKeys.has(loosely(key)) ||
          (named.normalisedServers.has(loosely(server)) && !named.servers.has(server)));
      if (!meansAnother) found.add(entry);
    }
    return found.size === 0
      ? NONE
      : Object.freeze([...found].sort((a, b) => this.#places.get(a)! - this.#places.get(b)!));
  }

  #namedAmong(tools: readonly KnownNames[]): Map<string, Named> {
    return getOrInsert(this.#named, tools, () => {
      const byEntry = new Map<string, Named>();
      const none = (): Named => ({ servers: new Set(), normalisedServers: new Set(), normalisedKeys: new Set() });
      for (const known of tools) {
        const { key, server } = known.tool.names;
        for (const entry of this.#spelt.entriesFor(known)) {
          const named = getOrInsert(byEntry, entry, none);
          named.servers.add(server);
          named.normalisedServers.add(loosely(server));
          named.normalisedKeys.add(loosely(key));
        }
      }
      return byEntry;
    });
  }
}
