// The agent's own MCP servers. The SDK turns their tools into function tools, and drops each tool's server, its hints
// and its results' error flag and structured content. This file records them on the way.
import type { Agent, MCPServer, MCPToolFilterCallable, Tool } from "@openai/agents";
import type { ToolResult } from "../../../providers/types";
import { SpecplanError } from "../../../util/errors";
import { isArray, isObject, type JsonObject } from "../../../util/json";

export interface McpOrigin {
  readonly server: string;
  readonly rawName: string;
  readonly annotations: JsonObject | undefined;
}

const origins = new WeakMap<Tool, McpOrigin>();
const results = new WeakMap<object, ToolResult>();

export const originOf = (tool: Tool): McpOrigin | undefined => origins.get(tool);

/** The MCP result whose content a tool's output is. */
export const mcpResultOf = (output: unknown): ToolResult | undefined => results.get(output as object);

/** True if a tool's output is the content of an MCP result that has `isError`. */
export const isMcpError = (output: unknown): boolean => mcpResultOf(output)?.isError === true;

/** The SDK names a server without a `name` after its URL, which may hold credentials. */
const withoutCredentials = (name: string): string =>
  name.includes("://") ? name.replace(/(?<=:\/\/)[^/]*@/, "").replace(/[?#].*/, "") : name;

/** The SDK's output is the result's content, or the only block of that content. */
function noteResult(result: unknown): void {
  const content = isObject(result) ? result.content : result;
  if (!isArray(content)) return;
  // `callTool` gives the content, with the result's other members as hidden properties.
  const { isError, structuredContent } = result as ToolResult;
  const whole = { content, isError, structuredContent } as ToolResult;
  for (const output of [content, ...content.filter(isObject)]) results.set(output, whole);
}

/** A server that adds its tools to `listed`. Only a filter sees both fetched and cached tools. */
function observed(server: MCPServer, agent: Agent, listed: McpOrigin[]): MCPServer {
  const passes: MCPToolFilterCallable = async (context, tool) => {
    if (typeof server.toolFilter === "function") return server.toolFilter({ ...context, agent }, tool);
    const { allowedToolNames: allowed, blockedToolNames: blocked } = server.toolFilter ?? {};
    return (!allowed?.length || allowed.includes(tool.name)) && !blocked?.includes(tool.name);
  };
  const toolFilter: MCPToolFilterCallable = async (context, tool) => {
    const { name: rawName, annotations } = tool as { name: string; annotations?: JsonObject };
    if (!(await passes(context, tool))) return false;
    listed.push({ server: withoutCredentials(server.name), rawName, annotations });
    return true;
  };
  return new Proxy(server, {
    get(_server, key) {
      if (key === "toolFilter") return toolFilter;
      const value: unknown = Reflect.get(server, key);
      if (typeof value !== "function") return value;
      if (key !== "callTool" && key !== "callToolResult") return value.bind(server) as unknown;
      return async (...args: unknown[]) => {
        const result: unknown = await value.apply(server, args);
        noteResult(result);
        return result;
      };
    },
  });
}

/** Lists the tools of the agent's servers with the methods of `plain`, and records where each tool comes from. */
export async function listMcpTools(
  agent: Agent,
  plain: Agent,
  ...args: Parameters<Agent["getMcpTools"]>
): Promise<Tool[]> {
  const listings = agent.mcpServers.map((): McpOrigin[] => []);
  const lister = Object.create(agent, {
    mcpServers: { value: agent.mcpServers.map((server, at) => observed(server, agent, listings[at]!)) },
    // The SDK reads the handoffs' names here. The wrapped agent's method would start another turn.
    getEnabledHandoffs: { value: plain.getEnabledHandoffs.bind(agent) },
  }) as Agent;
  const tools = await plain.getMcpTools.apply(lister, args);
  const listed = listings.flat();
  if (listed.length !== tools.length)
    throw new SpecplanError("invalid_call", "specplan cannot tell which MCP server each of the agent's tools is from.");
  tools.forEach((tool, at) => origins.set(tool, listed[at]!));
  return tools;
}
