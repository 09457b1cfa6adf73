// MCP servers that the provider connects to. Their calls cannot be intercepted, so the request limits their tools.
import { isArray, isObject, isStringArray, type JsonObject } from "../../../util/json";
import type { Plan, SdkTool } from "./sdk-types";

/** The label of the server behind a provider's MCP tool, such as `openai.tools.mcp`. Undefined for any other tool. */
export function serverLabelOf(name: string, { type, id, args }: SdkTool): string | undefined {
  if (type !== "provider" || !id?.endsWith(".mcp")) return undefined;
  return typeof args?.serverLabel === "string" ? args.serverLabel : name;
}

/** The `args` of a provider's MCP tool, limited to what the policy allows. Undefined if the policy allows nothing. */
export async function limitedServerArgs(plan: Plan, label: string, args: JsonObject): Promise<JsonObject | undefined> {
  const filter = isObject(args.allowedTools) ? args.allowedTools : undefined;
  const given = filter ? filter.toolNames : args.allowedTools;
  const names = await plan.hostedServerTools(label, isStringArray(given) ? given : undefined);
  if (names === "all") return args;
  if (names.length === 0) return undefined;
  return { ...args, allowedTools: filter ? { ...filter, toolNames: names } : names };
}

/** One provider's options, with the servers in Anthropic's `mcpServers` limited to what the policy allows. */
export async function withLimitedServers(plan: Plan, options: JsonObject): Promise<JsonObject> {
  if (!isArray(options.mcpServers)) return options;
  const mcpServers: JsonObject[] = [];
  for (const server of options.mcpServers.filter(isObject)) {
    const given = isObject(server.toolConfiguration) ? server.toolConfiguration : {};
    const limited = await limitedServerArgs(plan, String(server.name), given);
    if (limited) mcpServers.push(limited === given ? server : { ...server, toolConfiguration: limited });
  }
  return { ...options, mcpServers };
}

/**
 * The server and the tool of a call to a hosted server. Undefined for any other call. Anthropic names the server in the
 * call's metadata, and OpenAI in its result.
 */
export function hostedServerCallOf(
  toolName: string,
  metadata: JsonObject | undefined,
  result: unknown,
): { name: string; server: string } | undefined {
  const use = Object.values(metadata ?? {}).find((each) => isObject(each) && each.type === "mcp-tool-use");
  if (isObject(use) && typeof use.serverName === "string") return { name: toolName, server: use.serverName };
  if (toolName.startsWith("mcp.") && isObject(result) && typeof result.serverLabel === "string")
    return { name: toolName.slice("mcp.".length), server: result.serverLabel };
  return undefined;
}
