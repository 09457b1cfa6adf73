// Codex CLI. It runs a call if its hook answers `ask`, so this client has no `ask`, and approvals wait in the store.
import { existsSync } from "node:fs";
import { join } from "node:path";
import attempt from "lodash/attempt";
import { sanitiseMcpName } from "../../../core/tools/names/mcp-names";
import { textResult } from "../../../providers/tool-output";
import { readServerList, type ServerList } from "../../../runtime/mcp/config/server-list";
import { outputFromValue } from "../../../runtime/session/results";
import { withoutKeys } from "../../../util/json";
import type { ToolEvent } from "../event";
import { codexFolder } from "../install/settings-files";
import { blocking, specificTo, splitMcpName, type Client } from "./client";

/** The argument that says where a built-in tool runs. The event has the model's choice only as its `cwd`. */
const WORKDIR = "workdir";

const isMcp = ({ tool_name }: ToolEvent): boolean => tool_name.startsWith("mcp__");

function configuredServers(project: string): ServerList {
  const folders = [codexFolder(), join(project, ".codex")];
  const lists = folders.map((folder) => attempt(readServerList, join(folder, "config.toml")));
  return Object.assign({}, ...lists.filter((list) => !(list instanceof Error))) as ServerList;
}

export const codex: Client = {
  // The model chooses a call's `cwd`, but Codex starts each hook in the session's own folder. An event whose transcript
  // is not on this machine is a recording that someone is trying, so the hook's folder says nothing about it.
  projectOf: ({ cwd, transcript_path: transcript }, caller) =>
    transcript === null || (typeof transcript === "string" && existsSync(transcript)) ? caller.cwd : cwd,

  // The prompt of a sub-agent is the model's text.
  userWordsOf: ({ prompt, agent_id }) => (agent_id ? "" : (prompt as string)),

  mcpNameOf: (event, project) =>
    isMcp(event) ? splitMcpName(event.tool_name, configuredServers(project), sanitiseMcpName) : undefined,

  // An approval is tied to the arguments, and must not hold for the same command in another folder.
  argumentsOf: (event, project) =>
    isMcp(event) || event.cwd === project ? event.tool_input : { ...event.tool_input, [WORKDIR]: event.cwd },

  resultOf: ({ tool_response: output }) =>
    typeof output === "string" ? textResult(output, false) : outputFromValue(output).result,

  // Codex ignores `updatedInput` without `allow`. Its own prompts apply all the same.
  withArguments: (event, args) =>
    specificTo(event, {
      permissionDecision: "allow",
      updatedInput: isMcp(event) ? args : withoutKeys(args, [WORKDIR]),
    }),

  replaceOutput: (_, { text }) => blocking(text),
};
