// Anthropic binds each thinking block to the tools and messages before it, and newer models reject the block if those
// change. This module keeps a request's tools unchanged where the policy allows that, and warns where it does not.
import get from "lodash/get";
import isEqual from "lodash/isEqual";
import { toolsOn, type PlannedTool } from "../core/engine";
import { isObject, withoutKeys, type JsonObject } from "../util/json";
import { quote } from "../util/text";
import type { MergeContext } from "./format";
import { listOf, requestToolName, wasApplied } from "./request-tools";

const REMEDY =
  'Set thinking.block_binding.prefix_mismatch_behavior to "drop_block" (beta thinking-binding-controls-2026-08-01), or start a new conversation.';
const MAX_NAMES_SHOWN = 5;

export const blocksOf = (messages: unknown): JsonObject[] =>
  listOf(messages).flatMap((message) => (isObject(message) ? listOf(message.content).filter(isObject) : []));

/** The index of the last message with a thinking block that binds what precedes it, or -1. */
function lastThinkingIndex(request: JsonObject): number {
  if (get(request, ["thinking", "block_binding", "prefix_mismatch_behavior"]) === "drop_block") return -1;
  return listOf(request.messages).findLastIndex((message) =>
    blocksOf([message]).some(({ type }) => type === "thinking" || type === "redacted_thinking"),
  );
}

function formatNames(tools: readonly unknown[]): string {
  const more = tools.length > MAX_NAMES_SHOWN ? ` and ${tools.length - MAX_NAMES_SHOWN} more` : "";
  return (
    tools
      .slice(0, MAX_NAMES_SHOWN)
      .map((tool) => quote(requestToolName(tool)))
      .join(", ") + more
  );
}

function warnOfBrokenBinding(cause: string, merge: MergeContext): void {
  merge.warn(`${cause}, so the provider may reject the thinking blocks in the history. ${REMEDY}`);
}

/**
 * True if `earlier` is the search tool with an outdated list of sources in its description. The old definition may
 * stay, unless it names a server that the policy has since removed.
 */
function isOlderSearch(earlier: JsonObject, search: PlannedTool | undefined, { result }: MergeContext): boolean {
  if (!search || search.wire.name !== earlier.name) return false;
  if (result.tools.includes(search) ? !search.listed : result.wouldStop(search)) return false;
  const description = String(earlier.description);
  const availableServers = new Set([
    ...toolsOn(result, "searchable").map(({ names }) => names.server),
    ...result.unavailable.map(({ name }) => name),
  ]);
  return (
    description.startsWith(search.description) &&
    isEqual(earlier.input_schema, search.parameters) &&
    result.servers.every(({ name }) => availableServers.has(name) || !description.includes(`\n- ${name}`))
  );
}

/**
 * The names of the tools that the request needs: those that search has found, and the one that `tool_choice` forces.
 */
function neededBy(request: JsonObject, { result }: MergeContext): Set<unknown> {
  const found = blocksOf(request.messages).flatMap(({ content }) => listOf(content).filter(isObject));
  return new Set([
    ...result.tools.filter(({ loadedOrder }) => loadedOrder > 0).map(({ wire }) => wire.name),
    ...found.map((part) => part.tool_name),
    get(request, ["tool_choice", "name"]),
  ]);
}

/** If the history has bound thinking, adds the tools that a plan put into the previous request. */
export function withLastTools(request: JsonObject, lastTools: readonly unknown[]): JsonObject {
  if (lastThinkingIndex(request) < 0) return request;
  const given = listOf(request.tools);
  const names = new Set(given.map(requestToolName));
  return {
    ...request,
    tools: [...given, ...lastTools.filter((tool) => wasApplied(tool) && !names.has(requestToolName(tool)))],
  };
}

/**
 * Chooses the request's tools. If the history has bound thinking and the policy still allows every earlier tool, the
 * earlier tools are kept, and new tools wait for the next conversation unless they are needed. Otherwise returns
 * `wanted`.
 */
export function keptForThinking(
  request: JsonObject,
  wanted: readonly unknown[],
  merge: MergeContext,
): readonly unknown[] {
  if (lastThinkingIndex(request) < 0) return wanted;
  const earlier = listOf(request.tools).filter(isObject);
  const now = new Map(wanted.filter(isObject).map((tool) => [tool.name ?? tool, tool]));
  if (!earlier.some((tool) => merge.known.has({ tool, namespace: undefined }))) {
    // The request does not include its earlier tools, but the calls in its history may show that one is gone.
    const calls = blocksOf(request.messages).filter(({ type }) => type === "tool_use");
    const gone = calls.find(({ name }) => !now.has(name as string) && merge.known.hasName(String(name)));
    if (gone) warnOfBrokenBinding(`The request no longer has ${formatNames([gone])}`, merge);
    return wanted;
  }

  const isSame = (a: JsonObject, b: JsonObject = {}): boolean =>
    isEqual(withoutKeys(a, ["cache_control"]), withoutKeys(b, ["cache_control"]));
  const search = [...merge.result.tools, ...merge.known.unoffered].find(({ kind }) => kind === "search");
  const changed = earlier.filter(
    (tool) =>
      !isSame(tool, now.get(tool.name ?? tool)) &&
      !isOlderSearch(tool, search, merge) &&
      (now.has(tool.name as string) || !merge.known.isAwaited(String(tool.name))),
  );
  if (changed.length > 0) {
    warnOfBrokenBinding(`The plan removes or changes ${formatNames(changed)}`, merge);
    return wanted;
  }

  const needed = neededBy(request, merge);
  const added = [...now.values()].filter(({ name }) => name !== undefined && !merge.earlierNames.has(name));
  const [sent, postponed] = [
    added.filter(({ name }) => needed.has(name)),
    added.filter(({ name }) => !needed.has(name)),
  ];
  if (sent.length > 0) warnOfBrokenBinding(`The conversation needs ${formatNames(sent)}, which is new`, merge);
  if (postponed.length > 0)
    merge.warn(
      `${formatNames(postponed)} must wait, since the thinking blocks in the history are bound to the earlier tools. ${REMEDY}`,
    );
  return [...earlier, ...sent];
}

/** Warns if a repair removed a tool reference from a message that a thinking block is bound to. */
export function warnOfChangedHistory(given: JsonObject, repaired: JsonObject, merge: MergeContext): void {
  if (given === repaired) return;
  const [before, after] = [listOf(given.messages), listOf(repaired.messages)];
  const isStale = (message: unknown, index: number): boolean =>
    message !== after[index] && JSON.stringify(message).includes('"tool_reference"');
  if (before.slice(0, Math.max(0, lastThinkingIndex(given) + 1)).some(isStale))
    warnOfBrokenBinding("An earlier search found a tool that is gone", merge);
}
