import words from "lodash/words";
import MiniSearch from "minisearch";
import stemmer from "stemmer";
import { BoundedMap, kept } from "../common/caches";
import { SpecplanError } from "../common/errors";
import { digest } from "../common/hash";
import { isObject, toArray } from "../common/json";
import { LIMITS } from "../common/limits";
import type { Tool } from "../engine/tool";
import { sortedKeys } from "../specs/sorted";
import type { ToolSpec } from "../specs/tool-spec";

export const DEFAULT_LIMIT = 8;
const MOST_INDEXES = 8;
const LONGEST_TEXT = 8_000;
const NAME_BOOST = 3;
const STOP_WORDS = new Set(
  "a an and are as at be by for from i in is it me my of on or that the this to with".split(" "),
);

interface Texts {
  readonly name: string;
  readonly text: string;
  readonly digest: string;
}

function schemaTexts(schema: unknown): unknown[] {
  if (!isObject(schema)) return [];
  const properties = Object.entries(isObject(schema.properties) ? schema.properties : {});
  return [
    schema.description,
    ...properties.flatMap(([name, property]) => [name, ...schemaTexts(property)]),
    ...[schema.items, ...toArray(schema.anyOf)].flatMap(schemaTexts),
  ];
}

const texts = new WeakMap<ToolSpec, Texts>();

function textsOf({ offer, identity, spec }: Tool): Texts {
  return kept(texts, spec!, () => {
    const { description, namespaceDescription, parameters, grammar } = spec!;
    const { namespace, name } = identity.names;
    let parts: unknown[] = [
      identity.namespaced && namespace,
      description,
      ...(grammar === undefined ? schemaTexts(parameters) : ["lark"]),
    ];
    if (offer.source === "mcp") {
      const properties = isObject(parameters.properties) ? sortedKeys(parameters.properties) : [];
      parts = [
        namespace,
        offer.rawName,
        offer.server,
        offer.definition.title,
        offer.connector?.name,
        ...properties,
        description,
      ];
    }
    const text = (
      (offer.defined?.body.keywords as string | undefined) ??
      [...parts, namespaceDescription].filter((part) => typeof part === "string").join(" ")
    ).slice(0, LONGEST_TEXT);
    return { name, text, digest: digest(`${name}\0${text}`, 24) };
  });
}

/** By content, so that plans with the same searchable tools share one index and a denied tool never affects a score. */
const indexes = new BoundedMap<string, MiniSearch>(MOST_INDEXES);

function indexOf(tools: readonly Tool[]): MiniSearch {
  const documents = tools.map(textsOf);
  return kept(indexes, digest(documents.map((document) => document.digest).join(""), 64), () => {
    const index = new MiniSearch({
      fields: ["name", "text"],
      tokenize: (text) =>
        text
          .split(/[^\p{L}\p{N}]+/u)
          .flatMap((word) => (/\p{Ll}\p{Lu}/u.test(word) && word.length < 64 ? [word, ...words(word)] : [word])),
      processTerm: (term) =>
        term.length > 64 || STOP_WORDS.has(term.toLowerCase()) ? null : stemmer(term.toLowerCase()),
      searchOptions: { boost: { name: NAME_BOOST } },
    });
    index.addAll(documents.map(({ name, text }, id) => ({ id, name, text })));
    return index;
  });
}

/** The words of a query that may be names. An ordinary word may be a name by chance, so it comes after the others. */
function namesIn(query: string): string[] {
  const tokens = query.split(/[\s,;|"'`()[\]]+/).flatMap((token) => [token, token.replace(/^\w+:|[.:!?]$/g, "")]);
  const isWord = (token: string): boolean => /^\p{L}\p{Ll}*$/u.test(token);
  return [query, ...tokens.filter((token) => !isWord(token)), ...tokens.filter(isWord)].map((token) =>
    token.toLowerCase(),
  );
}

/** Ranks by BM25, with the tools that the query names first. */
export function searchTools(tools: readonly Tool[], query: unknown, limit: unknown = DEFAULT_LIMIT): Tool[] {
  const refuse = (message: string): SpecplanError => new SpecplanError("invalid_call", message);
  if (typeof query !== "string" || query.trim() === "") throw refuse('The "query" must be a string that is not blank.');
  if (query.length > LIMITS.patternLength)
    throw refuse(`The "query" must be at most ${LIMITS.patternLength} characters.`);
  if (typeof limit !== "number" || !Number.isInteger(limit) || limit < 1)
    throw refuse('The "limit" must be a whole number, 1 or more.');

  const results = indexOf(tools).search(query) as unknown as { id: number; score: number }[];
  const ranked = new Set(results.sort((a, b) => b.score - a.score || a.id - b.id).map(({ id }) => tools[id]!));
  const named = new Map<string, Tool[]>(namesIn(query.trim()).map((name) => [name, []]));
  for (const tool of new Set([...ranked, ...tools])) {
    for (const alias of tool.aliases) named.get(alias.toLowerCase())?.push(tool);
  }
  return [...new Set([...[...named.values()].flat(), ...ranked])].slice(0, limit);
}
