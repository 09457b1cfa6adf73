// One model request: plans its tools, sends it, and records the calls that the provider has run.
import type { BaseMessage } from "@langchain/core/messages";
import { listOf, requestToolName } from "../../../providers/request-tools";
import { isObject } from "../../../util/json";
import { withImagesAfter } from "../shared/images";
import type { AgentRun } from "./agent-run";
import { definitionOf, nameOf, withoutHints } from "./definitions";
import type { GraphTask } from "./graph-task";
import { checkSettingsIn, hostedCallsIn, isHostedServer, limitHostedServer } from "./hosted";
import { sendUnchanged } from "./later-middleware";
import { MESSAGE_FORMAT } from "./messages";
import type { ModelHandler, ModelRequest, ModelResponse, Plan } from "./types";

/** The planned tools, with each hosted MCP server that may be sent in its old place. */
async function listTools(given: readonly object[], plan: Plan): Promise<object[]> {
  const tools = plan.shown.flatMap((shown) =>
    shown.frameworkTool?.hostedAs === undefined
      ? definitionOf(shown)
      : // A hosted tool is known by its type, and a request may have several of one type.
        given.filter((tool) => nameOf(tool) === shown.name).map(withoutHints),
  );
  for (const [place, tool] of given.entries()) {
    const server = isHostedServer(tool) && (await limitHostedServer(tool, plan));
    if (server) tools.splice(place, 0, server);
  }
  return tools;
}

/** A choice of a hidden tool becomes "none", because "auto" would allow tools that were not chosen. */
function repairedChoice({ toolChoice, tools: given }: ModelRequest, tools: object[]): ModelRequest["toolChoice"] {
  const choice: unknown = toolChoice;
  if (tools.length === 0 && given.length > 0 && choice !== "none") return undefined;
  const forced = isObject(choice) ? (requestToolName(choice) ?? choice.type) : choice;
  const isForced = (tool: object): boolean => nameOf(tool) === forced;
  return given.some(isForced) && !tools.some(isForced) ? "none" : toolChoice;
}

/** A response with structured output is an object that has the messages. */
const messagesOf = (response: ModelResponse): readonly BaseMessage[] =>
  "messages" in response ? (listOf(response.messages) as BaseMessage[]) : [response];

export async function requestModel(
  run: AgentRun,
  task: GraphTask,
  request: ModelRequest,
  handler: ModelHandler,
): Promise<ModelResponse> {
  checkSettingsIn(request);
  // Other middleware may have trimmed the request's messages, or added to them.
  const history = [...request.state.messages, ...request.messages];
  const ownTools = request.tools.filter((tool) => !isHostedServer(tool));
  const plan = await run.planRequest(task, ownTools, history);
  // OpenAI can keep a conversation's earlier calls itself.
  if (request.modelSettings?.previous_response_id) plan.noteHiddenHistory();
  const tools = await listTools(request.tools, plan);
  const planned = {
    ...request,
    messages: withImagesAfter(request.messages, MESSAGE_FORMAT, plan.wording),
    tools: tools as ModelRequest["tools"],
    toolChoice: repairedChoice(request, tools),
  };
  const response = await sendUnchanged(task, handler, planned, () => run.noteGuard());
  await run.input.noteAfterRequest(await run.session, task, request.state.messages);
  for (const call of messagesOf(response).flatMap((message) => hostedCallsIn(message, tools)))
    await plan.recordHosted(call);
  return response;
}
