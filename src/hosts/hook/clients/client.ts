// What differs between coding agents: how each names a tool, shapes an output, and takes the hook's answer.
import type { Redactor } from "../../../core/redaction/redactor";
import type { ToolResult } from "../../../providers/types";
import type { ServerConfig, ServerList } from "../../../runtime/mcp/config/server-list";
import type { JsonObject } from "../../../util/json";
import type { HookEvent, ToolEvent } from "../event";
import type { HookCaller } from "../reply";

/** An MCP tool, as far as the event tells. A client may have replaced characters in either name with `_`. */
export interface McpName {
  readonly server: string;
  readonly tool: string;
  /** The server's entry in the client's settings, if the hook can find it. */
  readonly config?: ServerConfig;
}

/** What the result rules want instead of a tool's output. */
export interface OutputChange {
  /** The whole output as the model may see it, or the message that replaces it. */
  readonly text: string;
  /** Undefined if the output is withheld. */
  readonly redactor?: Redactor;
}

/** Each answer is the JSON that the hook prints. */
export interface Client {
  /** The folder that the conversation started in, for a conversation whose start the hook has not seen. */
  projectOf(event: HookEvent, caller: HookCaller): string;
  /** The text in a prompt that the user has written, or "" if the client or the model has written it. */
  userWordsOf(event: HookEvent): string;
  /** Undefined for a built-in tool. */
  mcpNameOf(event: ToolEvent, project: string): McpName | undefined;
  /** The call's arguments as rules see them. */
  argumentsOf(event: ToolEvent, project: string): JsonObject;
  /** The call's output as rules see it. */
  resultOf(event: ToolEvent): ToolResult;
  /** The file in which the client has saved a large output, for the model to read with other tools. */
  savedOutputOf?(event: ToolEvent): string | undefined;

  /** Lets a call run with other arguments. */
  withArguments(event: ToolEvent, args: JsonObject): JsonObject;
  /** Makes the client ask its user. Unset if the client would run the call without asking. */
  ask?(question: string): JsonObject;
  /** Undefined if the client lets no hook replace this output. */
  replaceOutput(event: ToolEvent, change: OutputChange): JsonObject | undefined;
}

/** The one form of refusal that every client honours. After a call, Codex and Gemini CLI show `reason` as the output. */
export const blocking = (reason: string): JsonObject => ({ decision: "block", reason });

export const specificTo = ({ hook_event_name }: HookEvent, output: JsonObject): JsonObject => ({
  hookSpecificOutput: { hookEventName: hook_event_name, ...output },
});

/** Splits `mcp__SERVER__TOOL`. A server's name may itself hold `__`, so the known servers are tried first. */
export function splitMcpName(
  name: string,
  servers: ServerList,
  sanitise: (server: string) => string,
): McpName | undefined {
  const [, rest] = /^mcp__(.+__.+)$/s.exec(name) ?? [];
  if (rest === undefined) return undefined;
  const [known] = Object.keys(servers)
    .filter((server) => rest.startsWith(`${sanitise(server)}__`))
    .sort((a, b) => b.length - a.length);
  const prefix = known === undefined ? rest.slice(0, rest.indexOf("__", 1)) : sanitise(known);
  return { server: known ?? prefix, tool: rest.slice(prefix.length + 2), config: known ? servers[known] : undefined };
}
