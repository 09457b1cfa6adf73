import mapValues from "lodash/mapValues";
import { isArray, isObject, type JsonObject } from "../util/json";
import type { PlannedTool, PlanResult } from "../core/engine";
import type { Wording } from "../core/policy/wording";
import type { KnownTools } from "./known-tools";
import type { Outcome } from "./outcome";
import { schemaOf } from "./request-tools";
import type { ModelCall, SearchReply, UserLocation } from "./types";

/** What a search found, for a reply. */
export interface Findings {
  readonly hits: readonly PlannedTool[];
  /** The same in words, with any server that is unavailable. */
  readonly text: string;
  readonly isError: boolean;
}

/** A call with its outcome, or with the reply that a search has written. */
export type Answered = { readonly call: ModelCall } & ({ readonly outcome: Outcome } | { readonly reply: SearchReply });

/** One plan on its way into one request. */
export interface Merge {
  readonly result: PlanResult;
  /** The plan's part of the request. */
  readonly ours: JsonObject;
  readonly known: KnownTools;
  /** The names of the tools that the request had before. */
  readonly earlier: ReadonlySet<unknown>;
  warn(message: string): void;
}

/** One provider API. It never changes what it is given. */
export interface Format<Request = object, Reply = object> {
  /** The key under which a request holds the conversation. */
  readonly historyKey: string;

  /** One tool as it stands in a request. */
  define(tool: PlannedTool, result: PlanResult): object;
  request(result: PlanResult): Request;

  /** A request's tools as one list, web search among them. */
  readTools(request: JsonObject): readonly unknown[];
  /** The request with such a list in place of its own. */
  writeTools(request: JsonObject, tools: readonly unknown[], merge: Merge): JsonObject;
  /** The request with what it must take over from the last one of its conversation, which had these tools. */
  continued?(request: JsonObject, lastTools: readonly unknown[]): JsonObject;
  /** Leaves no name in the conversation that would fail the request. */
  mendHistory(request: JsonObject, merge: Merge): JsonObject;
  /** Leaves no `tool_choice`, or the like, that the request's tools cannot meet. */
  mendChoice(request: JsonObject, merge: Merge): JsonObject;

  /** The calls that the host is to run. Undefined if the response is not in this API's shape. */
  callsIn(response: JsonObject): readonly JsonObject[] | undefined;
  /** Undefined if the call is not in this API's shape. */
  readCall(item: JsonObject): Omit<ModelCall, "item"> | undefined;

  searchReply(call: ModelCall, findings: Findings, result: PlanResult): SearchReply;
  /** The items that answer one turn's calls, of which there is at least one. */
  replies(answers: readonly Answered[], wording: Wording): Reply[];
}

export function locationOf({ patch }: PlannedTool): UserLocation | undefined {
  const location = patch?.location;
  const known = ["country", "region", "city", "timezone"].filter((key) => typeof location?.[key] === "string");
  return location && Object.fromEntries(known.map((key) => [key, location[key]]));
}

/** The listed tools, in the order of the request: the registry's, then loaded ones that go last. */
export function listing(result: PlanResult): { called: PlannedTool[]; hosted: PlannedTool[] } {
  const [called, last, hosted]: [PlannedTool[], PlannedTool[], PlannedTool[]] = [[], [], []];
  for (const tool of result.tools)
    if (tool.listed) (tool.source === "hosted" ? hosted : tool.last ? last : called).push(tool);
  return { called: called.concat(last.sort((a, b) => a.loadedOrder - b.loadedOrder)), hosted };
}

/** A request that its caller may change. The schemas in it are frozen, and stay shared. */
export function copyRequest<T>(part: T): T {
  if (isArray(part)) return part.map(copyRequest) as T;
  if (!isObject(part)) return part;
  if (schemaOf(part)) return { ...part };
  // Chat's wrapper comes once for each tool, so it is worth copying by hand.
  if (part.function) return { type: part.type, function: { ...part.function } } as T;
  return mapValues(part, copyRequest) as T;
}
