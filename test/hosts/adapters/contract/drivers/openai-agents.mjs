// The driver for OpenAI Agents. trial.mjs describes a driver.
import { Agent, Runner, RunState, tool, toolNamespace, Usage } from "@openai/agents";
import { runOptions, withHints, withPolicy } from "specplan/openai-agents";

export const lacks = ["tool retries", "call repair", "streamed outputs"];

// The SDK validates a rejected call once more, and discards the result. It finds the validator through the tool's
// `invoke`, which an adapter must replace. So that validation does not happen under the adapter.
export const unusedValidations = ({ next }) => (next?.answer === false ? 1 : 0);

const DONE = {
  type: "message",
  role: "assistant",
  status: "completed",
  content: [{ type: "output_text", text: "Done." }],
};
const RETRY = { maxRetries: 1, policy: () => true, backoff: { initialDelayMs: 0 } };

const itemOf = ({ id, name, namespace, json, isCutOff }) => ({
  ...{ type: "function_call", status: isCutOff ? "incomplete" : "completed", callId: id, name, arguments: json },
  ...(namespace && { namespace }),
});

function modelOf(respond) {
  const outputOf = ({ tools, handoffs, input, modelSettings }) => {
    const results = [input].flat().filter(({ type }) => type === "function_call_result");
    const calls = respond({
      tools: [...tools, ...handoffs.map((handoff) => ({ name: handoff.toolName, ...handoff }))],
      toolChoice: modelSettings.toolChoice,
      messages: input,
      replies: results.map(({ output }) => output.text ?? JSON.stringify(output)),
    });
    return calls.length ? calls.map(itemOf) : [DONE];
  };
  return {
    getResponse: async (request) => ({ usage: new Usage(), output: outputOf(request) }),
    async *getStreamedResponse(request) {
      const usage = { inputTokens: 0, outputTokens: 0, totalTokens: 0 };
      yield { type: "response_done", response: { id: "response", usage, output: outputOf(request) } };
    },
  };
}

function toolOf(spec) {
  const { name, description, schema, strict, timeoutMs, needsApproval, onError, summary, namespace } = spec;
  let kept;
  const made = tool({
    ...{ name, description, strict, timeoutMs },
    // The SDK takes transforms only from a Standard Schema that is not zod's own object.
    parameters: spec.transforms ? { "~standard": schema["~standard"] } : schema,
    providerData: spec.providerOptions,
    isEnabled: !spec.isInactive,
    needsApproval: needsApproval && (async (_, args) => needsApproval(args)),
    errorFunction: onError && ((_, error) => onError(error)),
    customDataExtractor: summary && (() => kept),
    async execute(args, _, details) {
      kept = await spec.execute(args, details?.signal, details?.toolCall?.callId);
      return spec.isImage ? { type: "image", image: `data:image/png;base64,${kept}` } : (summary ?? kept);
    },
  });
  if (spec.hints) withHints(made, spec.hints);
  return namespace
    ? toolNamespace({ name: namespace, description: `The ${namespace} tools.`, tools: [made] })[0]
    : made;
}

/** Builds an agent. `govern` wraps each sub-agent, and the adapter itself must cover the target of a handoff. */
function agentOf(name, { tools, toolChoice, handoff, retriesModel }, model, govern) {
  const subAgentOf = (spec) =>
    govern(agentOf(spec.name, spec.agent, model, govern)).asTool({
      toolName: spec.name,
      toolDescription: spec.description,
    });
  return new Agent({
    name,
    model,
    tools: tools.map((spec) => (spec.agent ? subAgentOf(spec) : toolOf(spec))),
    handoffs: handoff ? [agentOf("second", handoff, model, govern)] : [],
    modelSettings: { toolChoice, retry: retriesModel && RETRY },
    toolUseBehavior: { stopAtToolNames: tools.filter((spec) => spec.endsRun).map((spec) => spec.name) },
  });
}

async function inputOf(agent, { state, answer, forged = [], prompt = "Go." }) {
  if (answer === undefined) {
    const earlier = forged.flatMap((name) => {
      const item = itemOf({ id: `forged_${name}`, name, json: "{}" });
      const output = { type: "text", text: "Done." };
      return [item, { type: "function_call_result", status: "completed", callId: item.callId, name, output }];
    });
    return [...(state ? JSON.parse(state).history : earlier), { role: "user", content: prompt }];
  }
  const resumed = await RunState.fromString(agent, JSON.parse(state).run);
  for (const interruption of resumed.getInterruptions()) resumed[answer ? "approve" : "reject"](interruption);
  return resumed;
}

export async function run(spec, request, respond) {
  const { session, options, stream } = request;
  const govern = (agent) => (session ? withPolicy(session, agent, options) : agent);
  const agent = govern(agentOf("first", spec, modelOf(respond), govern));
  const [events, streamed] = [[], []];
  const runner = new Runner({ tracingDisabled: true });
  runner.on("agent_tool_start", (_, owner, { name }) => events.push({ type: "start", agent: owner.name, name }));
  runner.on("agent_tool_end", (_, owner, { name }, output) => events.push({ type: "end", name, output }));
  runner.on("agent_handoff", (_, from, to) => events.push({ type: "handoff", from: from.name, to: to.name }));
  const base = session ? runOptions : { toolNotFoundBehavior: "return_error_to_model" };
  const settings = { ...base, stream, signal: spec.signal };
  const result = await runner.run(agent, await inputOf(agent, request), settings);
  for await (const { type, name, item } of stream ? result : []) streamed.push({ type, name, item: item?.rawItem });
  await result.completed;
  const paused = result.interruptions.map(({ name }) => name);
  const outputs = result.newItems.filter(({ type }) => type === "tool_call_output_item");
  return {
    text: paused.length ? undefined : result.finalOutput,
    paused,
    outputs: outputs.map(({ customData, output }) => customData ?? output),
    events: [...events, ...streamed],
    state: JSON.stringify({ history: result.history, run: result.state.toString() }),
  };
}
