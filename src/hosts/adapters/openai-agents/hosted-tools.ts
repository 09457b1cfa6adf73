// Tools that the provider runs. The policy can only leave them out, and count the calls that a response reports.
import type { AgentInputItem, HostedTool, ModelSettings, Tool } from "@openai/agents";
import { SpecplanError } from "../../../util/errors";
import { isArray, isObject } from "../../../util/json";
import { allowedToolsOf, limitOpenAiServer } from "../shared/openai-mcp";
import { hostedTypeOf } from "./describe";
import type { Plan } from "./types";

export const isHostedServer = (tool: Tool): tool is HostedTool => hostedTypeOf(tool) === "mcp";

/** The SDK's tool search. It only loads tools, and each of those passes the policy. */
export const isSearch = (tool: Tool): tool is HostedTool => hostedTypeOf(tool) === "tool_search";

/** For a model whose responses the adapter cannot watch: any hosted tool that is sent may run. */
export function noteUnwatched(plan: Plan, tools: readonly Tool[]): void {
  for (const tool of tools) {
    if (isHostedServer(tool))
      plan.noteUnwatched(allowedToolsOf(tool.providerData!), String(tool.providerData!.server_label));
    else if (hostedTypeOf(tool) !== undefined && !isSearch(tool)) plan.noteUnwatched([tool.name]);
  }
}

/** @throws SpecplanError if the settings would replace the request's tools with a raw list of their own. */
export function checkNoRawTools({ providerData = {} }: ModelSettings): void {
  const bodies: unknown[] = [providerData, providerData.extra_body, providerData.extraBody];
  if (!bodies.some((body) => isObject(body) && isArray(body.tools) && body.tools.length > 0)) return;
  throw new SpecplanError(
    "invalid_call",
    'The tools in "modelSettings.providerData" would pass no policy. Put them in the agent\'s "tools".',
  );
}

/** The server with only the tools that the policy allows. Undefined if it allows none. */
export async function narrowedServer(plan: Plan, tool: HostedTool): Promise<HostedTool | undefined> {
  const providerData = await limitOpenAiServer(tool.providerData!, plan);
  return providerData === tool.providerData ? tool : providerData && { ...tool, providerData };
}

/** The calls of hosted tools that an item reports. The item names a tool's type, and not the name that rules use. */
export function hostedCallsIn(item: AgentInputItem, tools: readonly Tool[]): { name: string; server?: string }[] {
  const ofType = (type: string): { name: string }[] =>
    tools.filter((tool) => hostedTypeOf(tool)?.startsWith(type)).map(({ name }) => ({ name }));
  if (item.type === "shell_call") return ofType("shell");
  if (item.type === "program") return ofType("programmatic_tool_calling");
  if (item.type !== "hosted_tool_call") return [];

  const { type = item.name, name, server_label: server } = (item.providerData ?? {}) as Record<string, string>;
  if (type === "mcp_call") return [{ name: name ?? item.name, server }];
  if (type.startsWith("mcp_")) return [];
  const toolType = type.replace(/_call$/, "");
  const known = ofType(toolType);
  return known.length > 0 ? known : [{ name: toolType }];
}
