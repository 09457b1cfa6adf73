import { isArray, isObject, type JsonObject } from "../../common/json";
import type { Tool } from "../../engine/tool";
import type { View } from "../view";
import type { SearchReply, UserLocation } from "./types";

/** What a search found, for a reply. */
export interface Findings {
  readonly hits: readonly Tool[];
  /** The same in words, with any server that is unavailable. */
  readonly text: string;
  readonly isError: boolean;
}

/** One provider API. */
export interface Format<Request = object> {
  /** One tool as it stands in a request. */
  define(tool: Tool, view: View): object;
  request(view: View): Request;
  /** The caller's request with `ours` merged in, and with no reference left to a tool that this plan lacks. */
  applyTo(request: JsonObject, ours: Request, view: View): JsonObject;
  /** Undefined if the call is not in this API's shape. */
  readSearch(call: JsonObject): { id: string; arguments: unknown } | undefined;
  searchReply(call: JsonObject, id: string, findings: Findings, view: View): SearchReply;
}

const ONE_STRING = Object.freeze({
  type: "object",
  properties: { input: { type: "string" } },
  required: ["input"],
  additionalProperties: false,
});

/** A custom tool that is sent as a function takes its text in `input`, unless it has a schema for that. */
export function parametersOf({ spec, offer }: Tool): JsonObject {
  if (offer.kind === "custom" && offer.inputSchema === undefined) return ONE_STRING;
  return spec?.parameters ?? (isObject(offer.inputSchema) ? offer.inputSchema : {});
}

export function locationOf({ state }: Tool): UserLocation | undefined {
  const location = state.patch?.location;
  const known = ["country", "region", "city", "timezone"].filter((key) => typeof location?.[key] === "string");
  return location && Object.fromEntries(known.map((key) => [key, location[key]]));
}

/** The listed tools, in the order of the request: the registry's, then loaded ones that go last. */
export function listing(view: View): { called: Tool[]; hosted: Tool[] } {
  const listed = view.on("listed");
  const called = listed.filter((tool) => tool.offer.source !== "hosted");
  const last = called.filter((tool) => tool.state.last).sort((a, b) => a.loadedOrder - b.loadedOrder);
  return {
    called: last.length === 0 ? called : [...called.filter((tool) => !tool.state.last), ...last],
    hosted: listed.filter((tool) => tool.offer.source === "hosted"),
  };
}

/** What plans have put into requests, so that applying a later plan to the same request replaces it. */
const applied = new WeakSet<object>();

export function markApplied<T extends object>(items: readonly T[] = []): readonly T[] {
  for (const item of items) applied.add(item);
  return items;
}

export function wasApplied(item: unknown): boolean {
  return isObject(item) && applied.has(item);
}

/** The tools of the caller's request that the plan has no say in. Those that it knows, refused ones too, are left out. */
export function callersOwn(tools: unknown, view: View): unknown[] {
  if (!isArray(tools)) return [];
  const known = new Set(
    view.tools.map(({ wire, offer }) => (offer.source === "hosted" ? "" : (wire.namespace ?? wire.name))),
  );
  const decidesSearch = (kind: string): boolean => view.tools.some(({ offer }) => offer.kind === kind);
  return tools.filter((tool) => {
    if (!isObject(tool)) return true;
    const { type, name } = { ...tool, ...(isObject(tool.function) && tool.function) };
    if (typeof type === "string" && type.startsWith("web_search"))
      return !applied.has(tool) && !decidesSearch("webSearch");
    return !applied.has(tool) && (type === "tool_search" ? !decidesSearch("search") : !known.has(name as string));
  });
}

/** The request with the caller's tools, then the plan's. It has no `tools` key if neither has one to give. */
export function withTools(request: JsonObject, ours: readonly object[] | undefined, view: View): JsonObject {
  const { tools: given, ...rest } = request;
  const tools = [...callersOwn(given, view), ...markApplied(ours)];
  return ours === undefined && tools.length === 0 ? rest : { ...rest, tools };
}
