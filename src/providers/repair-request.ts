// What the formats share in mending a caller's request.
import { SpecplanError } from "../util/errors";
import { isArray, isObject, withoutKeys, type JsonObject } from "../util/json";
import { quote } from "../util/text";
import { asIdentifier, sanitise } from "../core/tools/wire-names";
import type { Merge } from "./format";
import { flattened, nameOf } from "./request-tools";

const LONGEST_NAME = 64;

/** The holder with each object under its key changed. It is the same holder if none is, and `[]` removes one. */
export function mapAt(holder: JsonObject, key: string, change: (item: JsonObject) => JsonObject | []): JsonObject {
  const given = holder[key];
  if (!isArray(given)) return holder;
  const items = given.flatMap((item) => (isObject(item) ? change(item) : [item]));
  const isSame = items.length === given.length && items.every((item, index) => item === given[index]);
  return isSame ? holder : { ...holder, [key]: items };
}

/**
 * A name from the history, as a provider takes it. A model can make any name up, and it then stays in the conversation.
 * The new name does not follow from the plan's tools, so the history is the same on every turn.
 */
export function validName(name: string, { result, earlier }: Merge): string {
  const { maxNameLength = LONGEST_NAME, startsPlainly } = result.encoding;
  const plain = sanitise(name) || "_";
  const valid = (startsPlainly ? asIdentifier(plain) : plain).slice(0, maxNameLength);
  if (valid === name || earlier.has(name)) return name;
  const isPlansOwn = plain === name && result.tools.some(({ wire }) => wire.name === name || wire.namespace === name);
  return isPlansOwn ? name : valid;
}

/** The holder with the text at this path changed, if it has one there. It is the same holder if nothing changes. */
export function mapName(
  holder: JsonObject,
  [key, ...rest]: readonly string[],
  change: (name: string) => string,
): JsonObject {
  const given = holder[key!];
  let next = given;
  if (rest.length === 0 && typeof given === "string") next = change(given);
  if (rest.length > 0 && isObject(given)) next = mapName(given, rest, change);
  return next === given ? holder : { ...holder, [key!]: next };
}

/** @param paths Where a call or reply may have a name. */
export function withValidNames(holder: JsonObject, paths: readonly (readonly string[])[], merge: Merge): JsonObject {
  return paths.reduce((mended, path) => mapName(mended, path, (name) => validName(name, merge)), holder);
}

/**
 * Gives a test of whether a name may be one of these tools.
 *
 * @param hasUnnamed Some of them are sets whose members the request does not name.
 */
export function definedBy(tools: readonly unknown[], { known }: Merge, hasUnnamed = false): (name: unknown) => boolean {
  const names = new Set<unknown>(flattened(tools).flatMap(({ tool, namespace }) => [nameOf(tool), nameOf(namespace)]));
  return (name) =>
    typeof name === "string" && (names.has(name) || (hasUnnamed && !name.startsWith("mcp__") && !known.hasName(name)));
}

/** The request without the keys that need tools. */
export function withoutChoice(request: JsonObject, keys: readonly string[], merge: Merge): JsonObject {
  const choice = request[keys[0]!];
  const mode = isObject(choice) ? (choice.mode ?? choice.type) : choice;
  if (typeof mode === "string" && !/^(auto|none)$/i.test(mode))
    merge.warn(`${keys[0]} was left out, since the request has no tools.`);
  return withoutKeys(request, keys);
}

/**
 * Those of the chosen tools that the request has. If none is left, the caller is to let the model call no tool, since
 * any other would be more than was chosen.
 *
 * @param key What the API calls the choice.
 * @throws SpecplanError if all that is chosen is a tool of which nothing is known.
 */
export function stillChosen<T>(chosen: readonly T[], has: (tool: T) => boolean, key: string, merge: Merge): T[] {
  const label = (tool: T): unknown => (isObject(tool) ? (nameOf(tool) ?? tool.type) : tool);
  const [kept, lost] = [chosen.filter(has), chosen.filter((tool) => !has(tool)).map(label)];
  if (lost.length === 0) return kept;
  // A choice names a tool without its namespace.
  const bare = new Set<unknown>([...merge.result.tools, ...merge.known.unoffered].map(({ wire }) => wire.name));
  const isKnown = (name: unknown): boolean =>
    bare.has(name) ||
    merge.earlier.has(name) ||
    String(name).startsWith("web_search") ||
    merge.known.hasName(String(name));
  const what = `${key} names ${lost.slice(0, 8).map(quote).join(", ")}`;
  const isComplete = merge.result.servers.every(({ status }) => status === "ready");
  if (kept.length === 0 && isComplete && !lost.some(isKnown))
    throw new SpecplanError("invalid_call", `${what}, which neither the request nor the plan has.`);
  merge.warn(
    `${what}, which the plan does not list. ${kept.length > 0 ? "The others stay." : "The model may now call no tool."}`,
  );
  return kept;
}

/** The caller's own deferred tools, for a request in which nothing could load them. */
export function undeferred(tools: readonly unknown[], merge: Merge): unknown[] {
  const load = (tool: JsonObject): JsonObject =>
    tool.defer_loading ? withoutKeys(tool, ["defer_loading"]) : mapAt(tool, "tools", load);
  merge.warn("The request's own deferred tools are listed, since it has no search that could find them.");
  return mapAt({ tools }, "tools", load).tools as unknown[];
}
