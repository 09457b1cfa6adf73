import omit from "lodash/omit";
import { compact, isObject } from "../common/json";
import type { PlannedTool, Result } from "../engine";
import { describe } from "./describe";
import { listing, locationOf, markApplied, wasApplied, withTools, type Format } from "./format";
import type { ChatRequest, ChatTool } from "./types";

function asFunction(tool: PlannedTool, result: Result): ChatTool {
  return {
    type: "function",
    function: { name: tool.wire.name, description: describe(tool, result), parameters: tool.parameters },
  };
}

function webSearch(tool: PlannedTool): NonNullable<ChatRequest["web_search_options"]> {
  const approximate = locationOf(tool);
  return compact({
    search_context_size: tool.patch?.contextSize,
    user_location: approximate && { type: "approximate", approximate },
  });
}

export const chat: Format<ChatRequest> = {
  define: (tool, result) => (tool.kind === "webSearch" ? webSearch(tool) : asFunction(tool, result)),

  request(result) {
    const { called, hosted } = listing(result);
    return {
      ...(called.length > 0 && { tools: called.map((tool) => asFunction(tool, result)) }),
      ...(hosted[0] && { web_search_options: webSearch(hosted[0]) }),
    };
  },

  applyTo(given, { tools, web_search_options }, result) {
    const isDecided = wasApplied(given.web_search_options) || result.tools.some(({ kind }) => kind === "webSearch");
    const merged = withTools(isDecided ? omit(given, "web_search_options") : given, tools, result);
    return web_search_options ? { ...merged, web_search_options: markApplied([web_search_options])[0] } : merged;
  },

  readSearch: ({ id, function: called }) =>
    typeof id === "string" && isObject(called) ? { id, arguments: called.arguments } : undefined,

  searchReply: (_, tool_call_id, { text }) => ({ role: "tool", tool_call_id, content: text }),
};
