// Answers the model's call to the tool search: reads its arguments, limits the matches, and writes the API's reply.
import { toolsOn, type PlannedTool, type PlanResult, type ServerState } from "../../../core/engine";
import { renderDescription, unavailableStatusText } from "../../../core/plan/describe";
import type { Entry } from "../../../core/plan/entries";
import { say } from "../../../core/policy/wording";
import { qualifiedWireName } from "../../../core/tools/names/spellings";
import { FORMATS } from "../../../providers";
import type { SearchResult } from "../../../providers/format";
import type { ModelCall, SearchReply } from "../../../providers/types";
import { SpecplanError } from "../../../util/errors";
import { isObject, type JsonObject } from "../../../util/json";
import { abbreviate, quote } from "../../../util/text";
import { outputSchemaAfterRules } from "../output-schemas";
import { resultLimit, type SearchMatches, type SearchQuery, type ToolSearch } from "./tool-search";

/** The answer to one tool search. */
export interface SearchAnswer<Reply = SearchReply> {
  /** The reply item in the API's own format. Add it to the conversation. */
  readonly reply: Reply;
  /** Pass this as `loadedTools` in the next step. */
  readonly loadedTools: string[];
  /** The tools that were found. */
  readonly entries: Entry[];
  /** Tools that the query named but that did not fit in the limit. The reply tells the model their names. */
  readonly leftOff: Entry[];
  /** The servers whose tools could not be searched. */
  readonly unavailable: ServerState[];
  /** What was wrong with the model's arguments, or null. If it is set, the reply contains no tools. */
  readonly error: string | null;
}

function parseArguments(given: unknown, { wording }: PlanResult): JsonObject {
  try {
    const parsed: unknown = typeof given === "string" ? JSON.parse(given) : given;
    return isObject(parsed) ? parsed : {};
  } catch {
    throw new SpecplanError("invalid_call", wording.badJson);
  }
}

/** How many loaded tools the next request can hold. */
function loadedCapacity(result: PlanResult): number {
  const { maxListed = Infinity, reservedTools = 0 } = result.encoding;
  const fixed = toolsOn(result, "listed").filter((tool) => !tool.last).length;
  return Math.max(1, maxListed - reservedTools - fixed);
}

function lineFor(tool: PlannedTool, result: PlanResult): string {
  const { title, parameters: inputSchema, annotations } = tool;
  const name = qualifiedWireName(tool);
  if (!result.encoding.searchDefines)
    return `- ${name}: ${abbreviate(tool.description.replace(/\s+/g, " ").trim(), 200)}`;
  const [description, outputSchema] = [renderDescription(tool, result), outputSchemaAfterRules(tool, result)];
  return JSON.stringify({ name, title: title || undefined, description, inputSchema, outputSchema, annotations });
}

/** The search result as text, for APIs whose reply cannot carry tool definitions. */
function resultText(hits: readonly PlannedTool[], leftOff: readonly PlannedTool[], result: PlanResult): string {
  const { wording } = result;
  return [
    hits.length > 0 ? wording.found : wording.nothingFound,
    ...hits.map((tool) => lineFor(tool, result)),
    ...(leftOff.length > 0 ? [say(wording.leftOff, { names: leftOff.map(qualifiedWireName).join(", ") })] : []),
    ...result.unavailable.map((server) =>
      say(wording.serverUnavailable, { server: quote(server.name), state: unavailableStatusText(server, result) }),
    ),
  ].join("\n");
}

/**
 * The loaded tools after a search. A tool that is found again keeps its position, which preserves the prompt cache. If
 * the list is over capacity, the tool moves to the end instead, since the oldest tools are dropped first.
 */
export function nextLoaded(
  before: readonly string[],
  { hits }: Pick<SearchResult, "hits">,
  result: PlanResult,
): string[] {
  const found = hits.map((tool) => tool.names.key);
  const all = [...new Set([...before, ...found])];
  return all.length <= loadedCapacity(result) ? all : [...before.filter((key) => !found.includes(key)), ...found];
}

/** A valid search query, or a message that says what is wrong with the search's arguments. */
export type ParsedSearch =
  { readonly query: SearchQuery; readonly error: null } | { readonly query: undefined; readonly error: string };

export function parseSearch(args: unknown, result: PlanResult, search: ToolSearch): ParsedSearch {
  try {
    const { query, limit } = parseArguments(args, result);
    return { query: search.query(query, limit ?? undefined), error: null };
  } catch (problem) {
    if (!(problem instanceof SpecplanError)) throw problem;
    return { query: undefined, error: problem.message };
  }
}

/**
 * How many matches to return. A reply of definitions or references has no text in which to name the tools that were
 * left off, so it includes every tool that the query named.
 */
function hitCount(query: SearchQuery, matches: SearchMatches, result: PlanResult): number {
  const limit = resultLimit(query, matches);
  const isTextReply = result.encoding.maxListed !== undefined;
  return isTextReply ? Math.min(limit, loadedCapacity(result)) : Math.max(limit, matches.named.length);
}

export interface LimitedSearchResult extends SearchResult {
  readonly leftOff: readonly PlannedTool[];
}

/**
 * Applies the limit to the matches, and describes the result as text.
 *
 * @param matches Undefined if the arguments were invalid.
 */
export function limitMatches(
  { query, error }: ParsedSearch,
  matches: SearchMatches | undefined,
  result: PlanResult,
): LimitedSearchResult {
  const hits = query && matches ? matches.all.slice(0, hitCount(query, matches, result)) : [];
  const leftOff = matches?.named.slice(hits.length) ?? [];
  return { hits, leftOff, text: error ?? resultText(hits, leftOff, result), isError: error !== null };
}

export function answerSearch(
  call: ModelCall,
  searched: LimitedSearchResult,
  result: PlanResult,
  entryOf: (tool: PlannedTool) => Entry,
): SearchAnswer {
  const error = call.cutOff && say(result.wording.cutOff, { name: quote(call.name) });
  const found = error ? limitMatches({ query: undefined, error }, undefined, result) : searched;
  return {
    reply: FORMATS[result.api].searchReply(call, found, result),
    loadedTools: nextLoaded(result.loadedTools, found, result),
    entries: found.hits.map(entryOf),
    leftOff: found.leftOff.map(entryOf),
    unavailable: [...result.unavailable],
    error: found.isError ? found.text : null,
  };
}
