import { getOrInsert } from "../../util/caches";
import { GlobSet, hasWildcard } from "../../util/glob";
import { NONE } from "../../util/json";
import { forGlobs, loosely, mayMean, type Servers } from "./separators";
import { hasCallHead, hashesIn, type KnownNames, type Spellings } from "./spellings";

/** Says which entries of a list name a tool just as some plan or call spells it. */
class Spelt {
  readonly #all: GlobSet;
  /** `functions.*` means the plain tools, so only these are tried on the spellings that have such a head. */
  readonly #headed: GlobSet;
  /** A wildcard would fit some hash by chance, so a hash counts only where an entry spells it out. */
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
    // A namespace gets its hash appended, or is cut to make room for it.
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

/** Says which entries would name a tool if their separators were others. */
class Loose {
  /** The entries, under their loose forms. */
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

/** What an entry names as it is spelt: servers, and the loose forms of those and of the tools' keys. */
type Named = Record<"servers" | "looseServers" | "looseKeys", Set<string>>;

/** Says which entries of a deny list name a tool. */
export class KillSwitch {
  readonly #places: ReadonlyMap<string, number>;
  readonly #spelt: Spelt;
  readonly #loose: Loose;
  readonly #named = new WeakMap<object, Map<string, Named>>();

  /** @param servers Those of the step. */
  constructor(
    entries: readonly string[],
    private readonly servers: Servers = new Set(),
  ) {
    this.#places = new Map(entries.map((entry, place) => [entry, place]));
    this.#spelt = new Spelt(entries);
    this.#loose = new Loose(entries);
  }

  /**
   * In the order of the list. An entry with other separators counts, unless it names a namesake as it is spelt.
   *
   * @param peers Gives the tools that came with it, as the same list each time.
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
          named.looseKeys.has(loosely(key)) ||
          (named.looseServers.has(loosely(server)) && !named.servers.has(server)));
      if (!meansAnother) found.add(entry);
    }
    return found.size === 0
      ? NONE
      : Object.freeze([...found].sort((a, b) => this.#places.get(a)! - this.#places.get(b)!));
  }

  #namedAmong(tools: readonly KnownNames[]): Map<string, Named> {
    return getOrInsert(this.#named, tools, () => {
      const byEntry = new Map<string, Named>();
      const none = (): Named => ({ servers: new Set(), looseServers: new Set(), looseKeys: new Set() });
      for (const known of tools) {
        const { key, server } = known.tool.names;
        for (const entry of this.#spelt.entriesFor(known)) {
          const named = getOrInsert(byEntry, entry, none);
          named.servers.add(server);
          named.looseServers.add(loosely(server));
          named.looseKeys.add(loosely(key));
        }
      }
      return byEntry;
    });
  }
}
