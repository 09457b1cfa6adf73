import { getOrInsert } from "../common/caches";
import { GlobSet } from "../common/glob";
import { NONE } from "../common/json";
import { hasCallHead, hashesIn, type KnownNames, type Spellings } from "./spellings";

/** Says which entries of a deny list name a tool. */
export class KillSwitch {
  readonly #places: ReadonlyMap<string, number>;
  readonly #all: GlobSet;
  /** `functions.*` means the plain tools, so only these are tried on the spellings that have such a head. */
  readonly #headed: GlobSet;
  /** A wildcard would fit some hash by chance, so a hash counts only where an entry spells it out. */
  readonly #byHash = new Map<string, string[]>();

  constructor(entries: readonly string[]) {
    this.#places = new Map(entries.map((entry, place) => [entry, place]));
    this.#all = new GlobSet(entries);
    this.#headed = new GlobSet(entries.filter(hasCallHead));
    for (const entry of entries)
      for (const hash of hashesIn(entry)) getOrInsert(this.#byHash, hash, () => []).push(entry);
  }

  /** In the order of the list. */
  entriesFor(known: KnownNames): readonly string[] {
    const found = this.#bySpelling(known.spellings);
    if (this.#byHash.size > 0) for (const entry of this.#withHashes(known)) found.add(entry);
    return found.size === 0
      ? NONE
      : Object.freeze([...found].sort((a, b) => this.#places.get(a)! - this.#places.get(b)!));
  }

  #bySpelling({ plain, headed }: Spellings): Set<string> {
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
      return new KillSwitch([before + after, tool.names.namespace + after]).#bySpelling(spellings).size > 0;
    };
    return [
      ...hashes.ofTool.flatMap(holding),
      ...hashes.ofNamespace.flatMap((hash) => holding(hash).filter((entry) => fitsWithout(entry, hash))),
    ];
  }
}
