import sumBy from "lodash/sumBy";
import MiniSearch from "minisearch";
import { digest } from "../../util/hash";
import { isObject, toArray, type JsonObject } from "../../util/json";
import { propertiesOf } from "./parameters";
import { termsOf } from "./search-terms";
import { sortedKeys } from "./sorted";
import type { ToolNames } from "./spellings";

const LONGEST_TEXT = 8_000;
const LONGEST_DETAIL = 2_000;
/** Each tool is indexed with this much of its namespace's description, or less if all of them together would be longer. */
const SHARED_TEXT = { each: 2_000, all: 1_000_000 };
const RANKING = { boost: { name: 1.2, detail: 0.15 }, bm25: { k: 2, b: 0.7, d: 0 } };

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
  /** What its parameters say. */
  readonly detail: string;
  /** From its namespace. */
  readonly shared: string;
  readonly digest: string;
}

function schemaTexts(schema: unknown): unknown[] {
  if (!isObject(schema)) return [];
  const properties = Object.entries(propertiesOf(schema));
  return [
    schema.description,
    ...toArray(schema.enum),
    ...properties.flatMap(([name, property]) => [name, ...schemaTexts(property)]),
    ...[schema.items, ...toArray(schema.anyOf)].flatMap(schemaTexts),
  ];
}

function textsOf({ names, source, title, app, description, parameters, grammar }: Searchable): unknown[] {
  const properties = grammar === undefined ? sortedKeys(propertiesOf(parameters)) : ["lark"];
  const owners = source === "mcp" ? [names.server, title, app] : [names.namespaced && names.namespace];
  return [...owners, description, ...properties];
}

function joined(parts: readonly unknown[], length: number): string {
  return parts
    .filter((part) => typeof part === "string")
    .join(" ")
    .slice(0, length);
}

export function searchDocument(tool: Searchable): SearchDocument {
  const { names, keywords, namespaceDescription, parameters } = tool;
  const name = names.rawName;
  const text = joined(keywords === undefined ? textsOf(tool) : [keywords], LONGEST_TEXT);
  const detail = keywords === undefined ? joined(schemaTexts(parameters), LONGEST_DETAIL) : "";
  const shared = keywords === undefined ? namespaceDescription.slice(0, SHARED_TEXT.each) : "";
  return { name, text, detail, shared, digest: digest(JSON.stringify([name, text, detail, shared]), 24) };
}

/** Ranks documents by BM25. */
export class SearchIndex {
  /** The size of what it indexes. */
  readonly bytes: number;
  readonly #index = new MiniSearch({
    fields: ["name", "text", "detail"],
    tokenize: termsOf,
    processTerm: (term) => term,
  });

  constructor(documents: readonly SearchDocument[]) {
    const total = sumBy(documents, ({ shared }) => shared.length);
    const share = Math.min(1, SHARED_TEXT.all / total);
    const indexed = documents.map(({ name, text, detail, shared }, id) => ({
      id,
      name,
      detail,
      text: `${text} ${shared.slice(0, shared.length * share)}`.slice(0, LONGEST_TEXT),
    }));
    this.bytes = sumBy(indexed, ({ name, text, detail }) => name.length + text.length + detail.length);
    this.#index.addAll(indexed);
  }

  /** The places of the documents that match, the best first. */
  search(query: string): number[] {
    // Each term is looked up once, and weighs as much as all its uses.
    const uses = new Map<string, number>();
    for (const term of termsOf(query)) uses.set(term, (uses.get(term) ?? 0) + 1);
    const results = this.#index.search(query, {
      tokenize: () => [...uses.keys()],
      boostTerm: (term) => uses.get(term)!,
      ...RANKING,
    });
    // The library multiplies a score by the count of terms that matched, which favours long texts too much.
    return results
      .map(({ id, score, queryTerms }) => ({ place: id as number, score: score / Math.sqrt(queryTerms.length) }))
      .sort((a, b) => b.score - a.score || a.place - b.place)
      .map(({ place }) => place);
  }
}
