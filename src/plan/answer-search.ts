import { FormatMismatchError, SpecplanError } from "../common/errors";
import { isObject, type JsonObject } from "../common/json";
import { abbreviate, quote } from "../common/text";
import { toolsOn, type PlannedTool, type Result, type ServerState } from "../engine";
import { FORMATS } from "../formats";
import { unavailability } from "../formats/describe";
import type { SearchReply } from "../formats/types";
import { say } from "../policy/wording";
import type { Entry } from "./entries";
import type { Search } from "./search";

export interface SearchAnswer<Reply = SearchReply> {
  /** The API's own reply item, to add to the conversation. */
  readonly reply: Reply;
  /** For the next step. */
  readonly loadedTools: string[];
  readonly entries: Entry[];
  /** The servers whose tools could not be searched. */
  readonly unavailable: ServerState[];
  /** What was wrong with the model's arguments. The reply then has no tools. */
  readonly error: string | null;
}

function parseArguments(given: unknown, { wording }: Result): JsonObject {
  try {
    const parsed: unknown = typeof given === "string" ? JSON.parse(given) : given;
    return isObject(parsed) ? parsed : {};
  } catch {
    throw new SpecplanError("invalid_call", wording.badJson);
  }
}

/** How many loaded tools the next request can hold. */
function roomForLoaded(result: Result): number {
  const fixed = toolsOn(result, "listed").filter((tool) => !tool.last).length;
  return Math.max(1, (result.encoding.maxListed ?? Infinity) - fixed);
}

function inWords(hits: readonly PlannedTool[], result: Result): string {
  const { wording } = result;
  const lines = hits.map(
    ({ wire, description }) =>
      `- ${wire.namespace ? `${wire.namespace}.` : ""}${wire.name}: ${abbreviate(description.replace(/\s+/g, " ").trim(), 200)}`,
  );
  return [
    hits.length > 0 ? wording.found : wording.nothingFound,
    ...lines,
    ...result.unavailable.map((server) =>
      say(wording.serverUnavailable, { server: quote(server.name), state: unavailability(server, result) }),
    ),
  ].join("\n");
}

/** A tool that is found again keeps its place, and so the prompt cache, unless the list has outgrown its room. */
function nextLoaded(before: readonly string[], found: readonly string[], room: number): string[] {
  const all = [...new Set([...before, ...found])];
  return all.length <= room ? all : [...before.filter((key) => !found.includes(key)), ...found];
}

export function answerSearch(
  call: unknown,
  result: Result,
  search: Search,
  entryOf: (tool: PlannedTool) => Entry,
): SearchAnswer {
  const { api } = result;
  const format = FORMATS[api];
  const read = isObject(call) ? format.readSearch(call) : undefined;
  if (!read)
    throw new FormatMismatchError(`This plan is for the ${api} API, and the call is not a tool call of that API.`);

  const room = roomForLoaded(result);
  let hits: PlannedTool[] = [];
  let error: string | null = null;
  try {
    const { query, limit } = parseArguments(read.arguments, result);
    hits = search.find(query, limit ?? undefined).slice(0, room);
  } catch (problem) {
    if (!(problem instanceof SpecplanError)) throw problem;
    error = problem.message;
  }
  return {
    reply: format.searchReply(
      call as JsonObject,
      read.id,
      { hits, text: error ?? inWords(hits, result), isError: error !== null },
      result,
    ),
    loadedTools: nextLoaded(
      result.loadedTools,
      hits.map((tool) => tool.names.key),
      room,
    ),
    entries: hits.map(entryOf),
    unavailable: [...result.unavailable],
    error,
  };
}
