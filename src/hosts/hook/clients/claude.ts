// Claude Code.
import { homedir } from "node:os";
import { join } from "node:path";
import attempt from "lodash/attempt";
import get from "lodash/get";
import type { ServerList } from "../../../runtime/mcp/config/server-list";
import { readText } from "../../../util/io/files";
import { isObject } from "../../../util/json";
import { LIMITS } from "../../../util/limits";
import { changedOutput, resultOf, savedOutputOf } from "./claude-outputs";
import { specificTo, splitMcpName, type Client } from "./client";

/** Claude Code sends its own notices as prompts, inside a tag such as `<task-notification>`. They quote tools. */
const NOTICE = /^\s*<([a-z]+(-[a-z]+)+|channel)[\s>]/;

const sanitise = (server: string): string => server.replace(/[^\w-]/g, "_");

/** The user's servers, the project's, and the user's own for this project. The later list wins, as in the client. */
function configuredServers(project: string): ServerList {
  const read = (file: string): unknown => attempt(() => JSON.parse(readText(file, LIMITS.inputBytes)) as unknown);
  const ofUser = read(join(process.env.CLAUDE_CONFIG_DIR || homedir(), ".claude.json"));
  const scopes = [ofUser, read(join(project, ".mcp.json")), get(ofUser, ["projects", project])];
  return Object.assign(
    {},
    ...scopes.map((scope) => get(scope, "mcpServers") as unknown).filter(isObject),
  ) as ServerList;
}

export const claude: Client = {
  // `cwd` follows each `cd` of the agent's shell.
  projectOf: ({ cwd }, { env }) => env.CLAUDE_PROJECT_DIR || cwd,

  userWordsOf: ({ prompt, agent_id }) => (agent_id || NOTICE.test(prompt as string) ? "" : (prompt as string)),

  mcpNameOf({ tool_name, mcp_server }, project) {
    const server: unknown = get(mcp_server, "name");
    const name = splitMcpName(tool_name, typeof server === "string" ? { [server]: {} } : {}, sanitise);
    return (
      name && {
        server: name.server,
        tool: name.tool,
        // The user's file can be large, so it is read only if it is needed.
        get config() {
          return configuredServers(project)[name.server];
        },
      }
    );
  },

  argumentsOf: ({ tool_input }) => tool_input,
  resultOf,
  savedOutputOf,

  // With `permissionDecision: "allow"`, the client would skip its own prompt.
  withArguments: (event, updatedInput) => specificTo(event, { updatedInput }),

  ask: (question) => ({
    hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "ask", permissionDecisionReason: question },
  }),

  replaceOutput(event, change) {
    if (event.hook_event_name === "PostToolUseFailure") return undefined;
    if (event.tool_name.startsWith("mcp__"))
      return specificTo(event, { updatedMCPToolOutput: changedOutput(event.tool_response, change) });
    const updatedToolOutput = changedOutput(event.tool_response, change);
    // Some outputs have no place for a message.
    return specificTo(event, { updatedToolOutput, ...(!change.redactor && { additionalContext: change.text }) });
  },
};
