// Matches tools against the kill switch: the list of names and globs that an operator denies.
//
// An operator may copy a name from any log or request, so an entry matches a tool by every name that the tool could
// have in any plan (names/spellings.ts). Separators may differ too: `team_wiki/*` also matches the server `team-wiki`.
// But if a server is named exactly `team_wiki`, the entry matches only that server.
import { getOrInsert } from "../../util/caches";
import { GlobSet, hasWildcard } from "../../util/glob";
import { NONE } from "../../util/json";
import { normaliseGlobSeparators, normaliseSeparators, mayReferToServer, type ServerNames } from "./names/separators";
import { hasCallPrefix, hashesIn, type PossibleNames, type Spellings } from "./names/spellings";

/** Finds the entries that match one of a tool's names with the separators as written. */
class ExactMatcher {
  readonly #all: GlobSet;
  /**
   * Entries that start with `functions.` or `tools.` and then a name. Only these are tried against prefixed spellings,
   * since `functions.*` must match just the tools that have no namespace.
   */
  readonly #prefixed: GlobSet;
  /** Entries by the hashes that they contain. A wildcard could match a hash by chance, so hashes match literally. */
  readonly #byHash = new Map<string, string[]>();

  constructor(entries: readonly string[]) {
    this.#all = new GlobSet(entries);
    this.#prefixed = new GlobSet(entries.filter(hasCallPrefix));
    for (const entry of entries)
      for (const hash of hashesIn(entry)) getOrInsert(this.#byHash, hash, () => []).push(entry);
  }

  entriesFor(possibleNames: PossibleNames): Set<string> {
    const found = this.bySpelling(possibleNames.spellings);
    if (this.#byHash.size > 0) for (const entry of this.#withHashes(possibleNames)) found.add(entry);
    return found;
  }

  bySpelling({ plain, prefixed }: Spellings): Set<string> {
    const found = new Set<string>();
    for (const spelling of plain) this.#all.matching(spelling, found);
    for (const spelling of prefixed) this.#prefixed.matching(spelling, found);
    return found;
  }

  #withHashes({ hashes, spellings, tool }: PossibleNames): string[] {
    const entriesWith = (hash: string): string[] => this.#byHash.get(hash) ?? [];
    // The hash was either appended to the namespace or replaced its end, so try the entry with each change undone.
    const matchesWithout = (entry: string, hash: string): boolean => {
      const [before, after] = [entry.slice(0, entry.indexOf(hash)), entry.slice(entry.indexOf(hash) + hash.length)];
      return new ExactMatcher([before + after, tool.names.namespace + after]).bySpelling(spellings).size > 0;
    };
    return [
      ...hashes.ofTool.flatMap(entriesWith),
      ...hashes.ofNamespace.flatMap((hash) => entriesWith(hash).filter((entry) => matchesWithout(entry, hash))),
    ];
  }
}

/** Finds the entries that match one of a tool's names when differences between separators are ignored. */
class NormalisedMatcher {
  /** The entries without wildcards, by normalised form. `#globs` has the entries with wildcards. */
  readonly #names = new Map<string, string[]>();
  readonly #globs = new Map<string, string[]>();
  readonly #exact: ExactMatcher;

  constructor(entries: readonly string[]) {
    for (const entry of entries) {
      if (hasWildcard(entry)) getOrInsert(this.#globs, normaliseGlobSeparators(entry), () => []).push(entry);
      else getOrInsert(this.#names, normaliseSeparators(entry), () => []).push(entry);
    }
    this.#exact = new ExactMatcher([...this.#globs.keys()]);
  }

  entriesFor(possibleNames: PossibleNames): string[] {
    const found: string[] = [];
    if (this.#names.size > 0)
      for (const name of possibleNames.normalisedNames) found.push(...(this.#names.get(name) ?? NONE));
    if (this.#globs.size > 0)
      for (const glob of this.#exact.bySpelling(possibleNames.spellingsForGlobs)) found.push(...this.#globs.get(glob)!);
    return found;
  }
}

/** What an entry matches exactly: the tools' servers, those servers normalised, and the tools' keys normalised. */
type ExactMatches = Record<"servers" | "normalisedServers" | "normalisedKeys", Set<string>>;

/** Finds the entries of a deny list that match a tool. */
export class KillSwitch {
  readonly #positions: ReadonlyMap<string, number>;
  readonly #exact: ExactMatcher;
  readonly #normalised: NormalisedMatcher;
  readonly #exactMatches = new WeakMap<object, Map<string, ExactMatches>>();

  /** @param servers The names of the step's servers. */
  constructor(
    entries: readonly string[],
    private readonly servers: ServerNames = new Set(),
  ) {
    this.#positions = new Map(entries.map((entry, position) => [entry, position]));
    this.#exact = new ExactMatcher(entries);
    this.#normalised = new NormalisedMatcher(entries);
  }

  /**
   * The entries that match the tool, in list order. An entry that differs only in separators matches too, unless it is
   * an exact match for another tool or server with a colliding name.
   *
   * @param peers Returns the tools that were offered with this tool. The array is a cache key, so return the same one.
   */
  entriesFor(possibleNames: PossibleNames, peers: () => readonly PossibleNames[] = () => NONE): readonly string[] {
    const found = this.#exact.entriesFor(possibleNames);
    const { key, server } = possibleNames.tool.names;
    for (const entry of this.#normalised.entriesFor(possibleNames)) {
      if (found.has(entry) || !mayReferToServer(entry, server, this.servers)) continue;
      const exactMatches = this.#exactMatchesAmong(peers()).get(entry);
      const meansAnother =
        exactMatches &&
        (!hasWildcard(entry) ||
          exactMatches.normalisedKeys.has(normaliseSeparators(key)) ||
          (exactMatches.normalisedServers.has(normaliseSeparators(server)) && !exactMatches.servers.has(server)));
      if (!meansAnother) found.add(entry);
    }
    return found.size === 0
      ? NONE
      : Object.freeze([...found].sort((a, b) => this.#positions.get(a)! - this.#positions.get(b)!));
  }

  #exactMatchesAmong(tools: readonly PossibleNames[]): Map<string, ExactMatches> {
    return getOrInsert(this.#exactMatches, tools, () => {
      const byEntry = new Map<string, ExactMatches>();
      const none = (): ExactMatches => ({
        servers: new Set(),
        normalisedServers: new Set(),
        normalisedKeys: new Set(),
      });
      for (const possibleNames of tools) {
        const { key, server } = possibleNames.tool.names;
        for (const entry of this.#exact.entriesFor(possibleNames)) {
          const exactMatches = getOrInsert(byEntry, entry, none);
          exactMatches.servers.add(server);
          exactMatches.normalisedServers.add(normaliseSeparators(server));
          exactMatches.normalisedKeys.add(normaliseSeparators(key));
        }
      }
      return byEntry;
    });
  }
}
