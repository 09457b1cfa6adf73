import { getOrInsert } from "../common/caches";
import { SpecplanError } from "../common/errors";
import { LIMITS } from "../common/limits";
import type { PlannedTool } from "../engine";
import { say, type Wording } from "../policy/wording";
import type { SearchIndex } from "../specs/search-index";
import { aliasesOf } from "../specs/spellings";

export const DEFAULT_LIMIT = 8;

/** The words of a query that may be names. An ordinary word may be a name by chance, so it comes after the others. */
function namesIn(query: string): Set<string> {
  const tokens = query.split(/[\s,;|"'`()[\]]+/).flatMap((token) => [token, token.replace(/^\w+:|[.:!?]$/g, "")]);
  const isWord = (token: string): boolean => /^\p{L}\p{Ll}*$/u.test(token);
  const ordered = [query, ...tokens.filter((token) => !isWord(token)), ...tokens.filter(isWord)];
  return new Set(ordered.map((token) => token.toLowerCase()));
}

/** Searches one plan's searchable tools. */
export class Search {
  /** The places of the tools that go by each name, in lower case. */
  readonly #byName = new Map<string, number[]>();

  /** @param index Gives the index of these tools, which plans share. */
  constructor(
    private readonly tools: readonly PlannedTool[],
    private readonly wording: Wording,
    private readonly index: (tools: readonly PlannedTool[]) => SearchIndex,
  ) {
    tools.forEach((tool, place) => {
      for (const alias of aliasesOf(tool)) getOrInsert(this.#byName, alias.toLowerCase(), () => []).push(place);
    });
  }

  /** Ranks by BM25, with the tools that the query names first. */
  find(query: unknown, limit: unknown = DEFAULT_LIMIT): PlannedTool[] {
    const { tools, wording } = this;
    const refuse = (message: string): SpecplanError => new SpecplanError("invalid_call", message);
    if (typeof query !== "string" || query.trim() === "") throw refuse(wording.badQuery);
    if (query.length > LIMITS.patternLength) throw refuse(say(wording.longQuery, { limit: LIMITS.patternLength }));
    if (typeof limit !== "number" || !Number.isInteger(limit) || limit < 1) throw refuse(wording.badLimit);

    const ranked = this.index(tools).search(query);
    const ranks = new Map(ranked.map((place, rank) => [place, rank]));
    const rankOf = (place: number): number => ranks.get(place) ?? ranked.length + place;
    const named = [...namesIn(query.trim())].flatMap((name) =>
      (this.#byName.get(name) ?? []).toSorted((a, b) => rankOf(a) - rankOf(b)),
    );
    return [...new Set([...named, ...ranked])].slice(0, limit).map((place) => tools[place]!);
  }
}
