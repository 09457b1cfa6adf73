// Tools that the provider runs: which tools of a hosted MCP server may be sent, and which hosted calls a message shows.
import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { listOf } from "../../../providers/request-tools";
import { SpecplanError } from "../../../util/errors";
import { isObject, type JsonObject } from "../../../util/json";
import { quote } from "../../../util/text";
import { limitOpenAiServer } from "../shared/openai-mcp";
import type { HostedCall } from "../shared/types";
import { hostedTypeOf, nameOf } from "./definitions";
import type { ModelRequest, Plan } from "./types";

/** True for OpenAI's and Anthropic's definitions of an MCP server that the provider calls. */
export const isHostedServer = (tool: object): boolean =>
  "type" in tool && (tool.type === "mcp" || tool.type === "mcp_toolset");

/** Anthropic requires a toolset for each of the request's `mcp_servers`, so a denied server keeps a disabled one. */
async function limitAnthropicServer(toolset: JsonObject, plan: Plan): Promise<object> {
  const defaults = isObject(toolset.default_config) ? toolset.default_config : {};
  const configs = (isObject(toolset.configs) ? toolset.configs : {}) as Record<string, JsonObject | undefined>;
  const isEnabled = (name: string): boolean => (configs[name]?.enabled ?? defaults.enabled) !== false;
  const given = defaults.enabled === false ? Object.keys(configs).filter(isEnabled) : undefined;
  const allowed = await plan.hostedServerTools(String(toolset.mcp_server_name), given);
  if (allowed === "all" || allowed.length === given?.length) return toolset;
  const enabled = allowed.filter(isEnabled).map((name) => [name, { ...configs[name], enabled: true }] as const);
  return { ...toolset, default_config: { ...defaults, enabled: false }, configs: Object.fromEntries(enabled) };
}

/** The server's definition with only the tools that the policy allows. Undefined if the server must be left out. */
export function limitHostedServer(server: object, plan: Plan): Promise<object | undefined> {
  const definition = server as JsonObject;
  return definition.type === "mcp" ? limitOpenAiServer(definition, plan) : limitAnthropicServer(definition, plan);
}

/** The settings that a model, or a binding around a model, adds to each request. */
function settingsOf(model: unknown): unknown[] {
  if (!isObject(model)) return [];
  const { config, kwargs, invocationKwargs, modelKwargs, bound } = model;
  return [config, kwargs, invocationKwargs, modelKwargs, ...settingsOf(bound)];
}

/** @throws SpecplanError if settings have tools, or name a server with no toolset through which to limit it. */
export function checkSettingsIn({ model, modelSettings, tools }: ModelRequest): void {
  const settings = [modelSettings, ...settingsOf(model)].filter(isObject);
  if (settings.some((each) => listOf(each.tools).length > 0))
    throw new SpecplanError(
      "invalid_call",
      `The policy cannot limit the "tools" in a model's settings. Move them to the agent's tools.`,
    );
  const named = (tools as JsonObject[]).map(({ mcp_server_name: name }) => name);
  const servers = settings.flatMap((each) => listOf(each.mcp_servers));
  const server = servers.find((each) => isObject(each) && !named.includes(each.name));
  if (!isObject(server)) return;
  throw new SpecplanError(
    "invalid_call",
    `The policy cannot limit the MCP server ${quote(String(server.name))}. Add an "mcp_toolset" for it to the agent's tools.`,
  );
}

/** The types that end in `_call`, but that ask the agent to run a tool. */
const CLIENT_CALLS = ["tool_call", "invalid_tool_call", "function_call", "custom_tool_call"];

/** Reads an Anthropic block, an OpenAI item, a Gemini part, or LangChain's standard block. */
function hostedCallOf(block: JsonObject): HostedCall | undefined {
  const { type, name, extras, value } = block;
  if (type === "non_standard") return isObject(value) ? hostedCallOf(value) : undefined;
  if (type === "executableCode") return { name: "codeExecution" };
  if (typeof type !== "string" || CLIENT_CALLS.includes(type)) return undefined;
  const details = isObject(extras) ? { name, ...block, ...extras } : block;
  const server = details.server_name ?? details.server_label;
  if (["mcp_tool_use", "mcp_call", "server_tool_call"].includes(type) && typeof server === "string")
    return { name: String(details.tool_name ?? details.name), server };
  if (type === "server_tool_use" || type === "server_tool_call") return { name: String(name) };
  return type.endsWith("_call") ? { name: type.slice(0, -"_call".length) } : undefined;
}

/**
 * The calls that the provider ran while it wrote the message.
 *
 * @param tools The items of the request's `tools`.
 */
export function hostedCallsIn(message: BaseMessage, tools: readonly object[]): HostedCall[] {
  if (!AIMessage.isInstance(message)) return [];
  const { content, additional_kwargs: extras } = message;
  const metadata: JsonObject = message.response_metadata;
  const blocks = [...listOf(content), ...listOf(extras.tool_outputs ?? metadata.output)].filter(isObject);
  const isGrounded = isObject(metadata.groundingMetadata ?? extras.groundingMetadata);
  const calls = [...blocks.flatMap((block) => hostedCallOf(block) ?? []), ...(isGrounded ? [{ name: "google" }] : [])];
  return calls.flatMap((call) => {
    const hostedNames = tools.filter((tool) => hostedTypeOf(tool) !== undefined).map(nameOf);
    if ("server" in call || hostedNames.includes(call.name)) return call;
    // A provider may report `web_search_preview` as `web_search`, and `code_execution` as `bash_code_execution`.
    const variants = hostedNames.filter((name) => name.startsWith(call.name) || call.name.endsWith(name));
    return variants.length > 0 ? variants.map((name) => ({ name })) : call;
  });
}
