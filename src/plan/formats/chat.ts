import omit from "lodash/omit";
import { compact, isObject } from "../../common/json";
import type { Tool } from "../../engine/tool";
import { describe } from "../describe";
import type { View } from "../view";
import { listing, locationOf, markApplied, parametersOf, wasApplied, withTools, type Format } from "./format";
import type { ChatRequest, ChatTool } from "./types";

function asFunction(tool: Tool, view: View): ChatTool {
  return {
    type: "function",
    function: { name: tool.wire.name, description: describe(tool, view), parameters: parametersOf(tool) },
  };
}

function webSearch(tool: Tool): NonNullable<ChatRequest["web_search_options"]> {
  const approximate = locationOf(tool);
  return compact({
    search_context_size: tool.state.patch?.contextSize,
    user_location: approximate && { type: "approximate", approximate },
  });
}

export const chat: Format<ChatRequest> = {
  define: (tool, view) => (tool.offer.kind === "webSearch" ? webSearch(tool) : asFunction(tool, view)),

  request(view) {
    const { called, hosted } = listing(view);
    return {
      ...(called.length > 0 && { tools: called.map((tool) => asFunction(tool, view)) }),
      ...(hosted[0] && { web_search_options: webSearch(hosted[0]) }),
    };
  },

  applyTo(given, { tools, web_search_options }, view) {
    const isDecided =
      wasApplied(given.web_search_options) || view.tools.some(({ offer }) => offer.kind === "webSearch");
    const merged = withTools(isDecided ? omit(given, "web_search_options") : given, tools, view);
    return web_search_options ? { ...merged, web_search_options: markApplied([web_search_options])[0] } : merged;
  },

  readSearch: ({ id, function: called }) =>
    typeof id === "string" && isObject(called) ? { id, arguments: called.arguments } : undefined,

  searchReply: (_, tool_call_id, { text }) => ({ role: "tool", tool_call_id, content: text }),
};
