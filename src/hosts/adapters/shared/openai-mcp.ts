// The Responses API's definition of an MCP server that OpenAI connects to. Several frameworks pass it on unchanged.
import { isArray, isObject, type JsonObject } from "../../../util/json";
import type { AdapterPlan } from "./adapter-plan";

/** `allowed_tools` is a list of names, or a filter that may have such a list. An empty list limits nothing. */
export function allowedToolsOf({ allowed_tools: allowed }: JsonObject): string[] | undefined {
  const names = isObject(allowed) ? allowed.tool_names : allowed;
  return isArray(names) && names.length > 0 ? names.map(String) : undefined;
}

/** The definition with only the tools that the policy allows. Undefined if the policy allows none. */
export async function limitOpenAiServer(
  server: JsonObject,
  plan: Pick<AdapterPlan<unknown>, "hostedServerTools">,
): Promise<JsonObject | undefined> {
  const given = allowedToolsOf(server);
  const allowed = await plan.hostedServerTools(String(server.server_label), given);
  if (allowed === "all" || allowed.length === given?.length) return server;
  if (allowed.length === 0) return undefined;
  const { allowed_tools: filter } = server;
  return { ...server, allowed_tools: isObject(filter) ? { ...filter, tool_names: allowed } : allowed };
}
