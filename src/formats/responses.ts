import { digest } from "../common/hash";
import { compact, isArray, isObject, type JsonObject } from "../common/json";
import { compareUtf8 } from "../common/text";
import { toolsOn, type PlannedTool, type Result } from "../engine";
import { PLAIN_NAMESPACE } from "../specs/names";
import { describe } from "./describe";
import { listing, locationOf, markApplied, takesText, wasApplied, withTools, type Format } from "./format";
import type {
  ResponsesCustom,
  ResponsesFunction,
  ResponsesNamespace,
  ResponsesRequest,
  ResponsesTool,
  ResponsesWebSearch,
} from "./types";

type Member = ResponsesFunction | ResponsesCustom;

function member(tool: PlannedTool, result: Result, deferred = false): Member {
  const { name } = tool.wire;
  const description = describe(tool, result);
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

function define(tool: PlannedTool, result: Result): ResponsesTool {
  if (tool.kind === "webSearch") return webSearch(tool);
  if (tool.kind !== "search" || result.encoding.nativeSearch === false) return member(tool, result);
  return {
    type: "tool_search",
    execution: "client",
    description: describe(tool, result),
    parameters: tool.parameters,
  };
}

/** Namespaces of one name merge where the first stands, and keep the first description that is not blank. */
function grouped<T>(
  tools: readonly PlannedTool[],
  result: Result,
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
      namespace.description = tool.namespaceDescription;
    namespace.tools.push(member(tool, result, deferred));
  }
  for (const namespace of namespaces.values()) {
    if (!deferred) namespace.tools.sort((a, b) => compareUtf8(a.name, b.name));
    if (namespace.name !== PLAIN_NAMESPACE)
      namespace.description ||= result.encoding.blankNamespace?.split("NAME").join(namespace.name) ?? "";
  }
  return list;
}

function folded(list: readonly ResponsesTool[]): ResponsesTool[] {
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

/** In the form of a UUID, and the same for the same tools. */
function itemId(tools: readonly ResponsesTool[]): string {
  return `at_${digest(JSON.stringify(tools), 32).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-")}`;
}

function request(result: Result): ResponsesRequest {
  const { called, hosted } = listing(result);
  const { delivery, fold } = result.encoding;
  const merged = grouped(
    called,
    result,
    (tool) => tool.wire.namespace,
    (tool) => define(tool, result),
    false,
  );
  const tools = fold ? folded(merged) : merged;
  if (delivery !== "input") return { tools: tools.concat(hosted.map(webSearch)) };
  return {
    ...(hosted.length > 0 && { tools: hosted.map(webSearch) }),
    input: [
      { type: "additional_tools", ...(result.encoding.itemId && { id: itemId(tools) }), role: "developer", tools },
    ],
  };
}

/** An earlier search's results stay callable for as long as they are in the conversation, so the stale ones must go. */
function withoutStaleResults(items: readonly unknown[], result: Result): unknown[] {
  const slot = (namespace: unknown, name: unknown): string => JSON.stringify([namespace ?? PLAIN_NAMESPACE, name]);
  const current = new Set(toolsOn(result, "searchable").map(({ wire }) => slot(wire.namespace, wire.name)));
  const fresh = (tools: unknown, namespace?: unknown): unknown[] =>
    (isArray(tools) ? tools : []).filter(isObject).flatMap((tool): JsonObject[] => {
      if (tool.type !== "namespace") return current.has(slot(namespace, tool.name)) ? [tool] : [];
      const members = fresh(tool.tools, tool.name);
      return members.length > 0 ? [{ ...tool, tools: members }] : [];
    });
  return items.map((item) =>
    isObject(item) && item.type === "tool_search_output" && item.execution !== "server"
      ? { ...item, tools: fresh(item.tools) }
      : item,
  );
}

export const responses: Format<ResponsesRequest> = {
  define,
  request,

  applyTo(given, ours, result) {
    const merged = withTools(given, ours.tools, result);
    if (!ours.input && !isArray(given.input)) return merged;
    const items =
      typeof given.input === "string"
        ? [{ role: "user", content: given.input }]
        : isArray(given.input)
          ? given.input
          : [];
    return {
      ...merged,
      input: [
        ...markApplied(ours.input),
        ...withoutStaleResults(
          items.filter((item) => !wasApplied(item)),
          result,
        ),
      ],
    };
  },

  readSearch: (call) =>
    typeof call.call_id === "string" ? { id: call.call_id, arguments: call.arguments } : undefined,

  searchReply(call, call_id, { hits, text }, result) {
    if (call.type === "function_call") return { type: "function_call_output", call_id, output: text };
    const namespaceOf = (tool: PlannedTool): string | undefined =>
      result.encoding.flatten ? undefined : (tool.wire.namespace ?? PLAIN_NAMESPACE);
    const tools = grouped(hits, result, namespaceOf, (tool) => member(tool, result, true), true);
    return { type: "tool_search_output", call_id, execution: "client", status: "completed", tools };
  },
};
