// Helpers that the formats share to repair the history and the tool choice of a caller's request.
import { withValidStart, sanitiseWireName } from "../core/tools/names/wire-names";
import { SpecplanError } from "../util/errors";
import { isArray, isObject, withoutKeys, type JsonObject } from "../util/json";
import { quote } from "../util/text";
import type { MergeContext } from "./format";
import { flattenNamespaces, requestToolName } from "./request-tools";

const DEFAULT_MAX_NAME_LENGTH = 64;

/**
 * Maps the objects in the list `parent[key]`. `change` returns `[]` to remove an item. Returns `parent` itself if
 * nothing changed, and otherwise a copy.
 */
export function mapAt(parent: JsonObject, key: string, change: (item: JsonObject) => JsonObject | []): JsonObject {
  const given = parent[key];
  if (!isArray(given)) return parent;
  const items = given.flatMap((item) => (isObject(item) ? change(item) : [item]));
  const isSame = items.length === given.length && items.every((item, index) => item === given[index]);
  return isSame ? parent : { ...parent, [key]: items };
}

/**
 * Makes a tool name from the history acceptable to the provider. A model can invent any name, which then stays in the
 * conversation. The replacement does not depend on the plan's tools, so the history is the same on every turn.
 */
export function validName(name: string, { result, earlierNames: earlier }: MergeContext): string {
  const { maxNameLength = DEFAULT_MAX_NAME_LENGTH, startsPlainly } = result.encoding;
  const plain = sanitiseWireName(name) || "_";
  const valid = (startsPlainly ? withValidStart(plain) : plain).slice(0, maxNameLength);
  if (valid === name || earlier.has(name)) return name;
  const isInPlan = plain === name && result.tools.some(({ wire }) => wire.name === name || wire.namespace === name);
  return isInPlan ? name : valid;
}

/** Applies `change` to the string at a path, if there is one. Returns `parent` itself if nothing changed. */
export function mapName(
  parent: JsonObject,
  [key, ...rest]: readonly string[],
  change: (name: string) => string,
): JsonObject {
  const given = parent[key!];
  let next = given;
  if (rest.length === 0 && typeof given === "string") next = change(given);
  if (rest.length > 0 && isObject(given)) next = mapName(given, rest, change);
  return next === given ? parent : { ...parent, [key!]: next };
}

/** @param paths The paths at which a call or reply may have a tool name. */
export function withValidNames(
  parent: JsonObject,
  paths: readonly (readonly string[])[],
  merge: MergeContext,
): JsonObject {
  return paths.reduce((repaired, path) => mapName(repaired, path, (name) => validName(name, merge)), parent);
}

/**
 * Returns a test of whether a name may refer to one of these tools.
 *
 * @param hasUnnamed True if the list includes a toolset whose members the request does not name.
 */
export function definedBy(
  tools: readonly unknown[],
  { known }: MergeContext,
  hasUnnamed = false,
): (name: unknown) => boolean {
  const names = new Set<unknown>(
    flattenNamespaces(tools).flatMap(({ tool, namespace }) => [requestToolName(tool), requestToolName(namespace)]),
  );
  return (name) =>
    typeof name === "string" && (names.has(name) || (hasUnnamed && !name.startsWith("mcp__") && !known.hasName(name)));
}

/** Removes keys that are invalid in a request without tools. Warns if the first key was forcing a tool call. */
export function withoutChoice(request: JsonObject, keys: readonly string[], merge: MergeContext): JsonObject {
  const choice = request[keys[0]!];
  const mode = isObject(choice) ? (choice.mode ?? choice.type) : choice;
  if (typeof mode === "string" && !/^(auto|none)$/i.test(mode))
    merge.warn(`${keys[0]} was left out, since the request has no tools.`);
  return withoutKeys(request, keys);
}

/**
 * The chosen tools that the request still has. If none is left, the caller must forbid tool calls altogether, because
 * falling back to "auto" would allow tools that were not chosen.
 *
 * @param key The API's name for the choice, for messages.
 * @throws SpecplanError if none of the chosen tools is known to the request or the plan.
 */
export function stillChosen<T>(
  chosen: readonly T[],
  isDefined: (tool: T) => boolean,
  key: string,
  merge: MergeContext,
): T[] {
  const label = (tool: T): unknown => (isObject(tool) ? (requestToolName(tool) ?? tool.type) : tool);
  const [kept, lost] = [chosen.filter(isDefined), chosen.filter((tool) => !isDefined(tool)).map(label)];
  if (lost.length === 0) return kept;
  // A choice names a tool without its namespace.
  const bare = new Set<unknown>([...merge.result.tools, ...merge.known.unoffered].map(({ wire }) => wire.name));
  const isKnown = (name: unknown): boolean =>
    bare.has(name) ||
    merge.earlierNames.has(name) ||
    String(name).startsWith("web_search") ||
    merge.known.hasName(String(name));
  const what = `${key} names ${lost.slice(0, 8).map(quote).join(", ")}`;
  const allServersReady = merge.result.servers.every(({ status }) => status === "ready");
  if (kept.length === 0 && allServersReady && !lost.some(isKnown))
    throw new SpecplanError("invalid_call", `${what}, which neither the request nor the plan has.`);
  merge.warn(
    `${what}, which the plan does not list. ${kept.length > 0 ? "The others stay." : "The model may now call no tool."}`,
  );
  return kept;
}

/** Lists the caller's own deferred tools directly, for a request that has no search to load them. */
export function withoutDeferral(tools: readonly unknown[], merge: MergeContext): unknown[] {
  const load = (tool: JsonObject): JsonObject =>
    tool.defer_loading ? withoutKeys(tool, ["defer_loading"]) : mapAt(tool, "tools", load);
  merge.warn("The request's own deferred tools are listed, since it has no search that could find them.");
  return mapAt({ tools }, "tools", load).tools as unknown[];
}
