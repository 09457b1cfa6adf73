// Writes a plan's tools in the format of OpenAI's Responses API.
import type { PlannedTool, PlanResult } from "../core/engine";
import { capDescription, renderDescription, takesText } from "../core/plan/describe";
import { PLAIN_NAMESPACE } from "../core/tools/names/canonical-names";
import { digest } from "../util/hash";
import { compact } from "../util/json";
import { compareUtf8 } from "../util/text";
import { listedInOrder, locationOf } from "./format";
import type {
  ResponsesCustom,
  ResponsesFunction,
  ResponsesNamespace,
  ResponsesRequest,
  ResponsesTool,
  ResponsesWebSearch,
} from "./types";

type NamespaceMember = ResponsesFunction | ResponsesCustom;

function defineMember(tool: PlannedTool, result: PlanResult, deferred = false): NamespaceMember {
  const { name } = tool.wire;
  const description = renderDescription(tool, result);
  if (takesText(tool, result)) {
    return {
      type: "custom",
      name,
      description,
      ...(deferred && { defer_loading: true }),
      format: { type: "grammar", syntax: "lark", definition: tool.grammar! },
    };
  }
  const { parameters } = tool;
  if (deferred) return { type: "function", name, description, strict: false, defer_loading: true, parameters };
  return { type: "function", name, description, strict: false, parameters };
}

function webSearch(tool: PlannedTool): ResponsesWebSearch {
  const { externalAccess, indexedAccess, allowedDomains, contextSize, contentTypes } = tool.patch ?? {};
  const location = locationOf(tool);
  return compact({
    type: "web_search",
    external_web_access: externalAccess,
    indexed_web_access: indexedAccess,
    filters: allowedDomains && { allowed_domains: [...allowedDomains] },
    user_location: location && { type: "approximate", ...location },
    search_context_size: contextSize,
    search_content_types: contentTypes && [...contentTypes],
  });
}

export function define(tool: PlannedTool, result: PlanResult): ResponsesTool {
  if (tool.kind === "webSearch") return webSearch(tool);
  if (tool.kind !== "search" || result.encoding.nativeSearch === false) return defineMember(tool, result);
  return {
    type: "tool_search",
    execution: "client",
    description: renderDescription(tool, result),
    parameters: tool.parameters,
  };
}

/**
 * Groups tools by namespace. A namespace is placed where its first tool is, and takes the first non-blank description.
 */
function groupByNamespace<T>(
  tools: readonly PlannedTool[],
  result: PlanResult,
  namespaceOf: (tool: PlannedTool) => string | undefined,
  plain: (tool: PlannedTool) => T,
  deferred: boolean,
): (T | ResponsesNamespace)[] {
  const list: (T | ResponsesNamespace)[] = [];
  const namespaces = new Map<string, ResponsesNamespace>();
  let namespace: ResponsesNamespace | undefined;
  for (const tool of tools) {
    const name = namespaceOf(tool);
    if (name === undefined) {
      list.push(plain(tool));
      continue;
    }
    if (namespace?.name !== name) namespace = namespaces.get(name);
    if (!namespace) {
      namespaces.set(name, (namespace = { type: "namespace", name, description: "", tools: [] }));
      list.push(namespace);
    }
    if (namespace.description === "" && tool.namespaceDescription.trim() !== "")
      namespace.description = capDescription(tool.namespaceDescription, result);
    namespace.tools.push(defineMember(tool, result, deferred));
  }
  for (const namespace of namespaces.values()) {
    if (!deferred) namespace.tools.sort((a, b) => compareUtf8(a.name, b.name));
    if (namespace.name !== PLAIN_NAMESPACE)
      namespace.description ||= result.encoding.blankNamespace?.split("NAME").join(namespace.name) ?? "";
  }
  return list;
}

/** Moves all tools without a namespace into one `functions` namespace, placed where the first of them was. */
function foldPlainTools(list: readonly ResponsesTool[]): ResponsesTool[] {
  const plain: ResponsesNamespace = { type: "namespace", name: PLAIN_NAMESPACE, description: "", tools: [] };
  return list.flatMap((item): ResponsesTool[] => {
    const isFirst = plain.tools.length === 0;
    if (item.type === "function" || item.type === "custom") {
      plain.tools.push(item);
    } else if (item.type === "namespace" && item.name === PLAIN_NAMESPACE) {
      plain.tools = plain.tools.concat(item.tools);
      plain.description = item.description;
    } else {
      return [item];
    }
    return isFirst ? [plain] : [];
  });
}

/** The id of an `additional_tools` item: a hash of its tools in the form of a UUID. */
export function itemId(tools: unknown): string {
  return `at_${digest(JSON.stringify(tools), 32).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-")}`;
}

export function request(result: PlanResult): ResponsesRequest {
  const { called, hosted } = listedInOrder(result);
  const { delivery, fold } = result.encoding;
  const merged = groupByNamespace(
    called,
    result,
    (tool) => tool.wire.namespace,
    (tool) => define(tool, result),
    false,
  );
  const tools = fold ? foldPlainTools(merged) : merged;
  if (delivery !== "input") return { tools: tools.concat(hosted.map(webSearch)) };
  return {
    ...(hosted.length > 0 && { tools: hosted.map(webSearch) }),
    input: [
      { type: "additional_tools", ...(result.encoding.itemId && { id: itemId(tools) }), role: "developer", tools },
    ],
  };
}

/** The definitions of a search's hits, for a `tool_search_output` item. */
export function defineSearchHits(
  hits: readonly PlannedTool[],
  result: PlanResult,
): (NamespaceMember | ResponsesNamespace)[] {
  const namespaceOf = (tool: PlannedTool): string | undefined =>
    result.encoding.flatten ? undefined : (tool.wire.namespace ?? PLAIN_NAMESPACE);
  return groupByNamespace(hits, result, namespaceOf, (tool) => defineMember(tool, result, true), true);
}
