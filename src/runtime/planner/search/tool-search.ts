// Tool search: finds the searchable tools of a plan that match the model's query. Tools that the query names come
// first, and the rest are ranked by BM25 or by the embedder's own ranker.
import type { PlannedTool } from "../../../core/engine";
import type { Entry } from "../../../core/plan/entries";
import { say, type Wording } from "../../../core/policy/wording";
import { aliasesOf } from "../../../core/tools/names/spellings";
import { getOrInsert } from "../../../util/caches";
import { messageOf, PolicyFailureError, SpecplanError } from "../../../util/errors";
import { isArray } from "../../../util/json";
import { LIMITS } from "../../../util/limits";
import type { SearchIndex } from "./search-index";

const DEFAULT_LIMIT = 8;

/** Sorts a plan's searchable tools by relevance to the query, best first. It may leave tools out. */
export type Ranker = (query: string, entries: Entry[]) => readonly Entry[] | Promise<readonly Entry[]>;

export interface SearchQuery {
  readonly text: string;
  readonly limit: number | undefined;
}

/** The tools that a query matches, before any limit is applied. */
export interface SearchMatches {
  /** The best tool for each tool name in the query. */
  readonly named: readonly PlannedTool[];
  /** The named tools, followed by all other matches. */
  readonly all: readonly PlannedTool[];
}

/** How many tools to return. The default limit grows to fit every tool that the query names. */
export const resultLimit = ({ limit }: SearchQuery, { named }: SearchMatches): number =>
  limit ?? Math.max(DEFAULT_LIMIT, named.length);

/** Searches one plan's searchable tools. */
export class ToolSearch {
  /** Maps each tool name, in lower case, to the indexes of the tools that have it. */
  readonly #byName = new Map<string, number[]>();

  /** @param index Returns the search index for these tools. Plans with the same tools share an index. */
  constructor(
    private readonly tools: readonly PlannedTool[],
    private readonly wording: Wording,
    private readonly index: (tools: readonly PlannedTool[]) => SearchIndex,
  ) {
    tools.forEach((tool, toolIndex) => {
      for (const alias of aliasesOf(tool)) getOrInsert(this.#byName, alias.toLowerCase(), () => []).push(toolIndex);
    });
  }

  /**
   * Validates the model's search arguments.
   *
   * @throws SpecplanError with a message that is safe to send to the model.
   */
  query(text: unknown, limit: unknown): SearchQuery {
    const { wording } = this;
    const refuse = (message: string): SpecplanError => new SpecplanError("invalid_call", message);
    if (typeof text !== "string" || text.trim() === "") throw refuse(wording.badQuery);
    if (text.length > LIMITS.patternLength) throw refuse(say(wording.longQuery, { limit: LIMITS.patternLength }));
    if (limit !== undefined && (!Number.isInteger(limit) || (limit as number) < 1)) throw refuse(wording.badLimit);
    return { text, limit: limit as number | undefined };
  }

  /** Ranks the tools by BM25. */
  matches({ text }: SearchQuery): SearchMatches {
    return this.#namedFirst(text, this.index(this.tools).search(text));
  }

  /** Ranks the tools with the embedder's ranker. Any result that is not a searchable tool is ignored. */
  async ranked({ text }: SearchQuery, ranker: Ranker, entryOf: (tool: PlannedTool) => Entry): Promise<SearchMatches> {
    const entries = this.tools.map(entryOf);
    let ranked: readonly Entry[];
    try {
      ranked = await ranker(text, [...entries]);
      if (!isArray(ranked)) throw new TypeError("It did not return a list of entries.");
    } catch (cause) {
      throw new PolicyFailureError("search", `The search function failed: ${messageOf(cause)}`, { cause });
    }
    const toolIndexes = new Map(entries.map(({ key }, toolIndex) => [key, toolIndex]));
    return this.#namedFirst(text, [...new Set(ranked.flatMap((entry) => toolIndexes.get(entry?.key) ?? []))]);
  }

  /**
   * The tool names in a query. An ordinary word such as "fetch" may be a tool's name by chance, so it counts as a name
   * only if the query is just a list of names.
   */
  #namesIn(query: string): string[] {
    const isName = (token: string): boolean => this.#byName.has(token.toLowerCase());
    const isWord = (token: string): boolean => /^\p{L}\p{Ll}*$/u.test(token);
    const tokens = query
      .split(/[\s,;|"'`()[\]、，]+/)
      .map((token) => (isName(token) ? token : token.replace(/^\w+:|[.:!?]$/g, "")))
      .filter((token) => token !== "");
    const isList = tokens.every((token) => isName(token) || !isWord(token) || /^(and|or)$/.test(token));
    const names = [query.trim(), ...tokens.filter((token) => isList || !isWord(token))].filter(isName);
    return [...new Set(names.map((name) => name.toLowerCase()))];
  }

  #namedFirst(query: string, ranked: readonly number[]): SearchMatches {
    const ranks = new Map(ranked.map((toolIndex, rank) => [toolIndex, rank]));
    const rankOf = (toolIndex: number): number => ranks.get(toolIndex) ?? ranked.length + toolIndex;
    const sameNamed = this.#namesIn(query).map((name) =>
      this.#byName.get(name)!.toSorted((a, b) => rankOf(a) - rankOf(b)),
    );
    const toolsAt = (toolIndexes: readonly number[]): PlannedTool[] =>
      [...new Set(toolIndexes)].map((toolIndex) => this.tools[toolIndex]!);
    const best = sameNamed.map(([first]) => first!);
    return { named: toolsAt(best), all: toolsAt([...best, ...sameNamed.flat(), ...ranked]) };
  }
}
