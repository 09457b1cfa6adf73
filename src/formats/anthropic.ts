import { compact, isArray, isObject } from "../common/json";
import { toolsOn, type PlannedTool, type Result } from "../engine";
import { describe } from "./describe";
import { listing, locationOf, withTools, type Format } from "./format";
import type { AnthropicFunction, AnthropicRequest, AnthropicWebSearch, ObjectSchema } from "./types";

function asFunction(tool: PlannedTool, result: Result): AnthropicFunction {
  return { name: tool.wire.name, description: describe(tool, result), input_schema: tool.parameters as ObjectSchema };
}

function webSearch(tool: PlannedTool): AnthropicWebSearch {
  const domains = tool.patch?.allowedDomains;
  const location = locationOf(tool);
  return compact({
    type: "web_search_20250305",
    name: "web_search",
    allowed_domains: domains && [...domains],
    user_location: location && { type: "approximate", ...location },
  });
}

/** A reference to a tool that the request does not define fails the whole request, on every later turn. */
function withoutStaleReferences(message: unknown, defined: ReadonlySet<unknown>, text: string): unknown {
  const isStale = (part: unknown): boolean =>
    isObject(part) && part.type === "tool_reference" && !defined.has(part.tool_name);
  const mend = (block: unknown): unknown => {
    if (!isObject(block) || block.type !== "tool_result" || !isArray(block.content) || !block.content.some(isStale))
      return block;
    const content = block.content.filter((part) => !isStale(part));
    return {
      ...block,
      content: content.length > 0 ? content : [{ type: "text", text }],
    };
  };
  return isObject(message) && isArray(message.content) ? { ...message, content: message.content.map(mend) } : message;
}

export const anthropic: Format<AnthropicRequest> = {
  define: (tool, result) => (tool.kind === "webSearch" ? webSearch(tool) : asFunction(tool, result)),

  request(result) {
    const { called, hosted } = listing(result);
    const deferred = result.encoding.deferredDefinitions
      ? toolsOn(result, "searchable").filter((tool) => !tool.listed)
      : [];
    return {
      tools: [
        ...called.map((tool) => asFunction(tool, result)),
        ...hosted.map(webSearch),
        ...deferred.map((tool) => ({ ...asFunction(tool, result), defer_loading: true })),
      ],
    };
  },

  applyTo(given, ours, result) {
    const merged = withTools(given, ours.tools, result);
    if (!isArray(given.messages)) return merged;
    const defined = new Set((merged.tools as unknown[]).filter(isObject).map((tool) => tool.name));
    return {
      ...merged,
      messages: given.messages.map((message) => withoutStaleReferences(message, defined, result.wording.resultsGone)),
    };
  },

  readSearch: (call) =>
    typeof call.id === "string" && "input" in call ? { id: call.id, arguments: call.input } : undefined,

  searchReply(_, tool_use_id, { hits, text, isError }, result) {
    const references = result.encoding.deferredDefinitions
      ? hits.map((tool) => ({ type: "tool_reference" as const, tool_name: tool.wire.name }))
      : [];
    return {
      type: "tool_result",
      tool_use_id,
      content: references.length > 0 ? references : [{ type: "text", text }],
      ...(isError && { is_error: true }),
    };
  },
};
