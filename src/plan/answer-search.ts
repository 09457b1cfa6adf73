import { FormatMismatchError, SpecplanError } from "../common/errors";
import { isObject, type JsonObject } from "../common/json";
import { abbreviate, quote } from "../common/text";
import type { Tool } from "../engine/tool";
import { unavailability } from "./describe";
import type { Entry } from "./entries";
import { FORMATS } from "./formats";
import type { SearchReply } from "./formats/types";
import { searchTools } from "./search";
import type { ServerState, View } from "./view";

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

function parseArguments(given: unknown): JsonObject {
  try {
    const parsed: unknown = typeof given === "string" ? JSON.parse(given) : given;
    return isObject(parsed) ? parsed : {};
  } catch {
    throw new SpecplanError("invalid_call", "The arguments must be valid JSON.");
  }
}

/** How many loaded tools the next request can hold. */
function roomForLoaded(view: View): number {
  const fixed = view.on("listed").filter((tool) => !tool.state.last).length;
  return Math.max(1, (view.encoding.maxListed ?? Infinity) - fixed);
}

function inWords(hits: readonly Tool[], view: View): string {
  const lines = hits.map(
    ({ wire, spec }) =>
      `- ${wire.namespace ? `${wire.namespace}.` : ""}${wire.name}: ${abbreviate(spec!.description.replace(/\s+/g, " ").trim(), 200)}`,
  );
  return [
    hits.length > 0
      ? "These tools are now loaded, and you can call them:"
      : "No tool matched. Try other words, or a tool's exact name.",
    ...lines,
    ...view.unavailable.map((server) => `The server ${quote(server.name)} ${unavailability(server)}.`),
  ].join("\n");
}

/** A tool that is found again keeps its place, and so the prompt cache, unless the list has outgrown its room. */
function nextLoaded(before: readonly string[], found: readonly string[], room: number): string[] {
  const all = [...new Set([...before, ...found])];
  return all.length <= room ? all : [...before.filter((key) => !found.includes(key)), ...found];
}

export function answerSearch(call: unknown, view: View): SearchAnswer {
  const { api } = view.state.context;
  const format = FORMATS[api];
  const read = isObject(call) ? format.readSearch(call) : undefined;
  if (!read)
    throw new FormatMismatchError(`This plan is for the ${api} API, and the call is not a tool call of that API.`);

  const room = roomForLoaded(view);
  let hits: Tool[] = [];
  let error: string | null = null;
  try {
    const { query, limit } = parseArguments(read.arguments);
    hits = searchTools(view.on("searchable"), query, limit ?? undefined).slice(0, room);
  } catch (problem) {
    if (!(problem instanceof SpecplanError)) throw problem;
    error = problem.message;
  }
  return {
    reply: format.searchReply(
      call as JsonObject,
      read.id,
      { hits, text: error ?? inWords(hits, view), isError: error !== null },
      view,
    ),
    loadedTools: nextLoaded(
      view.loadedTools,
      hits.map((tool) => tool.offer.key),
      room,
    ),
    entries: hits.map((tool) => view.entryOf(tool)),
    unavailable: view.unavailable,
    error,
  };
}
