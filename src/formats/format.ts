import mapValues from "lodash/mapValues";
import { isArray, isObject, type JsonObject } from "../common/json";
import type { PlannedTool, Result } from "../engine";
import type { SearchReply, UserLocation } from "./types";

/** What a search found, for a reply. */
export interface Findings {
  readonly hits: readonly PlannedTool[];
  /** The same in words, with any server that is unavailable. */
  readonly text: string;
  readonly isError: boolean;
}

/** One provider API. */
export interface Format<Request = object> {
  /** One tool as it stands in a request. */
  define(tool: PlannedTool, result: Result): object;
  request(result: Result): Request;
  /** The caller's request with `ours` merged in, and with no reference left to a tool that this plan lacks. */
  applyTo(request: JsonObject, ours: Request, result: Result): JsonObject;
  /** Undefined if the call is not in this API's shape. */
  readSearch(call: JsonObject): { id: string; arguments: unknown } | undefined;
  searchReply(call: JsonObject, id: string, findings: Findings, result: Result): SearchReply;
}

export function locationOf({ patch }: PlannedTool): UserLocation | undefined {
  const location = patch?.location;
  const known = ["country", "region", "city", "timezone"].filter((key) => typeof location?.[key] === "string");
  return location && Object.fromEntries(known.map((key) => [key, location[key]]));
}

/** Whether the model gets it as a custom tool, and so calls it with text in place of JSON. */
export function takesText({ grammar }: PlannedTool, { api, encoding }: Result): boolean {
  return grammar !== undefined && api === "responses" && encoding.customTools !== false;
}

/** The listed tools, in the order of the request: the registry's, then loaded ones that go last. */
export function listing(result: Result): { called: PlannedTool[]; hosted: PlannedTool[] } {
  const [called, last, hosted]: [PlannedTool[], PlannedTool[], PlannedTool[]] = [[], [], []];
  for (const tool of result.tools)
    if (tool.listed) (tool.source === "hosted" ? hosted : tool.last ? last : called).push(tool);
  return { called: called.concat(last.sort((a, b) => a.loadedOrder - b.loadedOrder)), hosted };
}

/** A request that its caller may change. The schemas in it are frozen, and stay shared. */
export function copyRequest<T>(part: T): T {
  if (isArray(part)) return part.map(copyRequest) as T;
  if (!isObject(part)) return part;
  if (part.parameters ?? part.input_schema) return { ...part };
  // Chat's wrapper comes once for each tool, so it is worth copying by hand.
  if (part.function) return { type: part.type, function: { ...part.function } } as T;
  return mapValues(part, copyRequest) as T;
}

/** Marks what plans have put into requests, so that applying a later plan to the same request replaces it. */
const APPLIED = Symbol("applied");

export function markApplied<T extends object>(items: readonly T[] = []): readonly T[] {
  for (const item of items) Object.defineProperty(item, APPLIED, { value: true });
  return items;
}

export function wasApplied(item: unknown): boolean {
  return isObject(item) && APPLIED in item;
}

/** The tools of the caller's request that the plan has no say in. Those that it knows, refused ones too, are left out. */
export function callersOwn(tools: unknown, result: Result): unknown[] {
  if (!isArray(tools)) return [];
  const known = new Set(
    result.tools.map(({ wire, source }) => (source === "hosted" ? "" : (wire.namespace ?? wire.name))),
  );
  const decidesSearch = (kind: string): boolean => result.tools.some((tool) => tool.kind === kind);
  return tools.filter((tool) => {
    if (!isObject(tool)) return true;
    const { type, name } = { ...tool, ...(isObject(tool.function) && tool.function) };
    if (typeof type === "string" && type.startsWith("web_search"))
      return !wasApplied(tool) && !decidesSearch("webSearch");
    return !wasApplied(tool) && (type === "tool_search" ? !decidesSearch("search") : !known.has(name as string));
  });
}

/** The request with the caller's tools, then the plan's. It has no `tools` key if neither has one to give. */
export function withTools(request: JsonObject, ours: readonly object[] | undefined, result: Result): JsonObject {
  const { tools: given, ...rest } = request;
  const tools = [...callersOwn(given, result), ...markApplied(ours)];
  return ours === undefined && tools.length === 0 ? rest : { ...rest, tools };
}
