// Names the servers' prompts as their tools are named, and lists those that a conversation may get.
import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import isEmpty from "lodash/isEmpty";
import mapValues from "lodash/mapValues";
import pickBy from "lodash/pickBy";
import uniqBy from "lodash/uniqBy";
import { GET_PROMPT } from "../../../core/step/access-tools";
import { canonicalNames } from "../../../core/tools/names/canonical-names";
import { assignWireNames, preferredWireName } from "../../../core/tools/names/wire-names";
import type { ToolResult } from "../../../providers/types";
import type { CallOptions } from "../../../runtime/mcp/types";
import type { Plan } from "../../../runtime/planner/plan";
import { compact, type JsonObject } from "../../../util/json";
import { quote } from "../../../util/text";
import type { CallTarget } from "../client-conversation";
import { cleanPrompt } from "../protocol/spec-fields";
import type { AccessView } from "./access-view";
import { objectsIn, resultOfPrompt } from "./results";
import { accessToolsOf, isServed, type AccessTool } from "./served-tools";

export interface NamedPrompt {
  readonly tool: AccessTool;
  /** The name that a client gets, such as `github__review`. */
  readonly wireName: string;
  readonly rawName: string;
  readonly definition: JsonObject;
}

/** Denied prompts get names too, so that a deny renames no other prompt. */
function namedPrompts(plan: Plan): NamedPrompt[] {
  const prompts = accessToolsOf(plan, GET_PROMPT).flatMap((tool) =>
    uniqBy(
      tool.offered.flatMap<JsonObject>((prompt) => cleanPrompt(prompt) ?? []),
      "name",
    ).map((definition) => ({ tool, rawName: definition.name as string, definition })),
  );
  const { maxNameLength: maxLength = Infinity, startsPlainly = false } = plan.result.encoding;
  const rules = { flatten: true, namesByServer: true, maxLength, startsPlainly };
  const preferred = prompts.map(({ tool: { server }, rawName }) =>
    preferredWireName({ ...canonicalNames(server, rawName), server, rawName }, rules),
  );
  const wireNames = assignWireNames(preferred, maxLength, new Map());
  return prompts.map((prompt, at) => ({ ...prompt, wireName: wireNames[at]!.name }));
}

export async function listPrompts(access: AccessView): Promise<JsonObject[]> {
  const all = namedPrompts(access.plan);
  const lists = access.served(GET_PROMPT).map(async (tool) => {
    const prompts = all.filter((prompt) => prompt.tool === tool);
    const calls = prompts.map(({ rawName }) => ({ name: rawName }));
    const decisions = await access.decide(tool, calls);
    return prompts.filter((_, at) => decisions[at] !== "deny");
  });
  return (await Promise.all(lists)).flat().map(({ definition, wireName }) => ({ ...definition, name: wireName }));
}

export const unknownPrompt = (name: string): ProtocolError =>
  new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no prompt named ${quote(name)}.`);

/** Like a tool, a prompt also goes by its server's own name for it, unless two servers use that name. */
export function findPrompt({ plan }: AccessView, name: string): NamedPrompt {
  const all = namedPrompts(plan);
  const byRawName = all.filter(({ rawName, tool }) => rawName === name && isServed(tool));
  const prompt = all.find(({ wireName }) => wireName === name) ?? (byRawName.length === 1 ? byRawName[0] : undefined);
  if (prompt) return prompt;
  throw unknownPrompt(name);
}

/**
 * The values that `bind` rules give to the prompt's own arguments: to those that it declares, and to those that are
 * sent. MCP allows only strings there.
 */
export function boundArguments(
  { plan }: AccessView,
  prompt: NamedPrompt,
  sent: JsonObject = {},
): Record<string, string> {
  const { boundIfSent } = plan.result.calls.constraints(prompt.tool.index, "model");
  const names = [...objectsIn(prompt.definition.arguments).map(({ name }) => name as string), ...Object.keys(sent)];
  const bound = pickBy(boundIfSent, (_, name) => names.includes(name));
  return mapValues(bound, (value) => (typeof value === "string" ? value : JSON.stringify(value)));
}

export function promptCall(access: AccessView, prompt: NamedPrompt, sent?: JsonObject): CallTarget {
  const { tool, rawName } = prompt;
  const bound = boundArguments(access, prompt, sent);
  const args = isEmpty(bound) ? sent : { ...sent, ...bound };
  const send = async (params: JsonObject, options: CallOptions): Promise<ToolResult> =>
    resultOfPrompt(await access.servers.request(tool.server, GET_PROMPT, params, options));
  const params = compact({ name: rawName, arguments: args });
  return { name: tool.entry.key, arguments: params, access: { entry: tool.entry, send } };
}
