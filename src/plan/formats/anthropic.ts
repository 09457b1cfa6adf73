import { compact, isArray, isObject } from "../../common/json";
import type { Tool } from "../../engine/tool";
import { describe } from "../describe";
import type { View } from "../view";
import { listing, locationOf, parametersOf, withTools, type Format } from "./format";
import type { AnthropicFunction, AnthropicRequest, AnthropicWebSearch, ObjectSchema } from "./types";

function asFunction(tool: Tool, view: View): AnthropicFunction {
  return { name: tool.wire.name, description: describe(tool, view), input_schema: parametersOf(tool) as ObjectSchema };
}

function webSearch(tool: Tool): AnthropicWebSearch {
  const domains = tool.state.patch?.allowedDomains;
  const location = locationOf(tool);
  return compact({
    type: "web_search_20250305",
    name: "web_search",
    allowed_domains: domains && [...domains],
    user_location: location && { type: "approximate", ...location },
  });
}

/** A reference to a tool that the request does not define fails the whole request, on every later turn. */
function withoutStaleReferences(message: unknown, defined: ReadonlySet<unknown>): unknown {
  const isStale = (part: unknown): boolean =>
    isObject(part) && part.type === "tool_reference" && !defined.has(part.tool_name);
  const mend = (block: unknown): unknown => {
    if (!isObject(block) || block.type !== "tool_result" || !isArray(block.content) || !block.content.some(isStale))
      return block;
    const content = block.content.filter((part) => !isStale(part));
    return {
      ...block,
      content: content.length > 0 ? content : [{ type: "text", text: "The tools found here are no longer available." }],
    };
  };
  return isObject(message) && isArray(message.content) ? { ...message, content: message.content.map(mend) } : message;
}

export const anthropic: Format<AnthropicRequest> = {
  define: (tool, view) => (tool.offer.kind === "webSearch" ? webSearch(tool) : asFunction(tool, view)),

  request(view) {
    const { called, hosted } = listing(view);
    const deferred = view.encoding.deferredDefinitions
      ? view.on("searchable").filter((tool) => !tool.state.listed)
      : [];
    return {
      tools: [
        ...called.map((tool) => asFunction(tool, view)),
        ...hosted.map(webSearch),
        ...deferred.map((tool) => ({ ...asFunction(tool, view), defer_loading: true })),
      ],
    };
  },

  applyTo(given, ours, view) {
    const merged = withTools(given, ours.tools, view);
    if (!isArray(given.messages)) return merged;
    const defined = new Set((merged.tools as unknown[]).filter(isObject).map((tool) => tool.name));
    return { ...merged, messages: given.messages.map((message) => withoutStaleReferences(message, defined)) };
  },

  readSearch: (call) =>
    typeof call.id === "string" && "input" in call ? { id: call.id, arguments: call.input } : undefined,

  searchReply(_, tool_use_id, { hits, text, isError }, view) {
    const references = view.encoding.deferredDefinitions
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
