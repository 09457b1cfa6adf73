import sumBy from "lodash/sumBy";
import words from "lodash/words";
import MiniSearch from "minisearch";
import stemmer from "stemmer";
import { digest } from "../common/hash";
import { isObject, toArray, type JsonObject } from "../common/json";
import { sortedKeys } from "./sorted";
import type { ToolNames } from "./spellings";

const LONGEST_TEXT = 8_000;
/** Each tool is indexed with this much of its namespace's description, or less if all of them together would be longer. */
const SHARED_TEXT = { each: 2_000, all: 1_000_000 };
const NAME_BOOST = 3;
const STOP_WORDS = new Set(
  "a an and are as at be by for from i in is it me my of on or that the this to with".split(" "),
);

/** What search knows of a tool. */
export interface Searchable {
  readonly names: ToolNames;
  readonly source: string;
  readonly title: string;
  /** The app that it belongs to. */
  readonly app: string;
  /** What a pack wants indexed in place of its texts. */
  readonly keywords: string | undefined;
  readonly description: string;
  readonly namespaceDescription: string;
  readonly parameters: JsonObject;
  readonly grammar: string | undefined;
}

export interface SearchDocument {
  readonly name: string;
  readonly text: string;
  /** From its namespace. */
  readonly shared: string;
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

function textsOf({ names, source, title, app, description, parameters, grammar }: Searchable): unknown[] {
  if (source !== "mcp")
    return [
      names.namespaced && names.namespace,
      description,
      ...(grammar === undefined ? schemaTexts(parameters) : ["lark"]),
    ];
  const properties = isObject(parameters.properties) ? sortedKeys(parameters.properties) : [];
  return [names.namespace, names.rawName, names.server, title, app, ...properties, description];
}

export function searchDocument(tool: Searchable): SearchDocument {
  const { name } = tool.names;
  const parts = textsOf(tool).filter((part) => typeof part === "string");
  const text = (tool.keywords ?? `${parts.join(" ")} `).slice(0, LONGEST_TEXT);
  const shared = tool.keywords === undefined ? tool.namespaceDescription.slice(0, SHARED_TEXT.each) : "";
  return { name, text, shared, digest: digest(JSON.stringify([name, text, shared]), 24) };
}

function tokenize(text: string): string[] {
  return text
    .split(/[^\p{L}\p{N}]+/u)
    .flatMap((word) => (/\p{Ll}\p{Lu}/u.test(word) && word.length < 64 ? [word, ...words(word)] : [word]));
}

function processTerm(term: string): string | null {
  return term.length > 64 || STOP_WORDS.has(term.toLowerCase()) ? null : stemmer(term.toLowerCase());
}

/** Ranks documents by BM25. */
export class SearchIndex {
  /** The size of what it indexes. */
  readonly bytes: number;
  readonly #index = new MiniSearch({ fields: ["name", "text"], tokenize, processTerm });

  constructor(documents: readonly SearchDocument[]) {
    const total = sumBy(documents, ({ shared }) => shared.length);
    const share = Math.min(1, SHARED_TEXT.all / total);
    const indexed = documents.map(({ name, text, shared }, id) => ({
      id,
      name,
      text: (text + shared.slice(0, shared.length * share)).slice(0, LONGEST_TEXT),
    }));
    this.bytes = sumBy(indexed, ({ name, text }) => name.length + text.length);
    this.#index.addAll(indexed);
  }

  /** The places of the documents that match, the best first. */
  search(query: string): number[] {
    // Each term is looked up once, and weighs as much as all its uses.
    const uses = new Map<string, number>();
    for (const term of tokenize(query).map(processTerm)) if (term) uses.set(term, (uses.get(term) ?? 0) + 1);
    const results = this.#index.search(query, {
      tokenize: () => [...uses.keys()],
      processTerm: (term) => term,
      boostTerm: (term) => uses.get(term)!,
      boost: { name: NAME_BOOST },
    }) as unknown as { id: number; score: number }[];
    return results.sort((a, b) => b.score - a.score || a.id - b.id).map(({ id }) => id);
  }
}
