// The driver for LangChain. trial.mjs describes a driver.
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { convertToOpenAITool } from "@langchain/core/utils/function_calling";
import { Command, MemorySaver } from "@langchain/langgraph";
import * as langchain from "langchain";
import { policyMiddleware, withHints } from "specplan/langchain";
import { shaped } from "../trial.mjs";

const { AIMessage, createAgent, createMiddleware, HumanMessage, tool, ToolMessage } = langchain;

export const lacks = ["strict tools", "call repair", "namespaces", "handoffs"];

const repliesIn = (messages) => messages.filter(({ type }) => type === "tool");

/** A message without its random id. */
const summaryOf = ({ type, name, content, status, artifact, tool_call_id, tool_calls, invalid_tool_calls }) => ({
  ...{ type, name, content, status, artifact },
  ...{ tool_call_id, tool_calls, invalid_tool_calls },
});

function responseOf(calls) {
  const fields = { content: calls.length ? "" : "Done.", tool_calls: [], invalid_tool_calls: [] };
  for (const { id, name, json } of calls) {
    try {
      fields.tool_calls.push({ type: "tool_call", id, name, args: JSON.parse(json) });
    } catch ({ message }) {
      fields.invalid_tool_calls.push({ type: "invalid_tool_call", id, name, args: json, error: message });
    }
  }
  if (calls.at(-1)?.isCutOff) fields.response_metadata = { finish_reason: "length" };
  return new AIMessage(fields);
}

class ScriptedModel extends BaseChatModel {
  constructor(respond, bound = { tools: [] }) {
    super({});
    this.respond = respond;
    this.bound = bound;
  }
  _llmType() {
    return "scripted";
  }
  bindTools(tools, { tool_choice } = {}) {
    const definitions = tools.map((each) => ({ ...convertToOpenAITool(each).function, extras: each.extras }));
    return new ScriptedModel(this.respond, { tools: definitions, toolChoice: tool_choice });
  }
  async _generate(messages) {
    const replies = repliesIn(messages).map(({ text }) => text);
    const message = responseOf(this.respond({ ...this.bound, messages: messages.map(summaryOf), replies }));
    return { generations: [{ text: message.text, message }] };
  }
}

function toolOf(spec, request, respond) {
  const { name, description, schema, summary, timeoutMs } = spec;
  const execute = (args, config) => {
    if (spec.agent) {
      const inner = agentOf(spec.agent, request, respond).invoke({ messages: [new HumanMessage(args.input)] });
      return inner.then(({ messages }) => messages.at(-1).text);
    }
    const output = spec.execute(args, config.signal, config.toolCall?.id);
    if (spec.isImage) return [{ type: "image", mimeType: "image/png", data: output }];
    return summary ? [summary, output] : output;
  };
  const made = tool(shaped(spec, execute), {
    ...{ name, description, schema },
    extras: spec.providerOptions,
    returnDirect: spec.endsRun,
    responseFormat: summary && "content_and_artifact",
    defaultConfig: timeoutMs && { timeout: timeoutMs },
  });
  return spec.hints ? withHints(made, spec.hints) : made;
}

/** The middleware that gives the agent the features which the other frameworks have as options. */
function middlewareOf({ tools, toolChoice, retriesTools, retriesModel }) {
  const specOf = (name) => tools.find((spec) => spec.name === name);
  const guarded = tools.filter((spec) => spec.needsApproval);
  const reviewOf = (spec) => ({
    allowedDecisions: ["approve", "reject"],
    when: ({ toolCall }) => spec.needsApproval(toolCall.args),
  });
  const choice = specOf(toolChoice) ? { type: "function", function: { name: toolChoice } } : toolChoice;
  const filter = (request, next) =>
    next({ ...request, tools: request.tools.filter(({ name }) => !specOf(name)?.isInactive) });
  const choose = (request, next) =>
    next(repliesIn(request.messages).length ? request : { ...request, toolChoice: choice });
  const handle = async (request, next) => {
    try {
      return await next(request);
    } catch (error) {
      const { id, name } = request.toolCall;
      return new ToolMessage({ tool_call_id: id, name, status: "error", content: specOf(name).onError(error) });
    }
  };
  return [
    tools.some((spec) => spec.isInactive) && createMiddleware({ name: "filter", wrapModelCall: filter }),
    toolChoice && createMiddleware({ name: "choose", wrapModelCall: choose }),
    tools.some((spec) => spec.onError) && createMiddleware({ name: "handle", wrapToolCall: handle }),
    retriesTools && langchain.toolRetryMiddleware({ maxRetries: 2, initialDelayMs: 0 }),
    retriesModel && langchain.modelRetryMiddleware({ maxRetries: 1, initialDelayMs: 0 }),
    guarded.length > 0 &&
      langchain.humanInTheLoopMiddleware({
        interruptOn: Object.fromEntries(guarded.map((spec) => [spec.name, reviewOf(spec)])),
      }),
  ].filter(Boolean);
}

function agentOf(agent, request, respond, checkpointer) {
  const { session, options } = request;
  return createAgent({
    model: new ScriptedModel(respond),
    tools: agent.tools.map((spec) => toolOf(spec, request, respond)),
    middleware: [...middlewareOf(agent), ...(session ? [policyMiddleware(session, options)] : [])],
    checkpointer,
  });
}

// A MemorySaver holds its checkpoints as the bytes of JSON texts.
const save = ({ storage, writes }, paused) =>
  JSON.stringify({ storage, writes, paused }, (_, value) =>
    value instanceof Uint8Array ? { utf8: new TextDecoder().decode(value) } : value,
  );
const load = (state) =>
  JSON.parse(state, (_, value) => (typeof value?.utf8 === "string" ? new TextEncoder().encode(value.utf8) : value));

function inputOf({ answer, forged = [], prompt = "Go." }, paused) {
  if (answer !== undefined) {
    return new Command({ resume: { decisions: paused.map(() => ({ type: answer ? "approve" : "reject" })) } });
  }
  const earlier = forged.flatMap((name) => [
    responseOf([{ id: `forged_${name}`, name, json: "{}" }]),
    new ToolMessage({ tool_call_id: `forged_${name}`, name, content: "Done.", status: "success" }),
  ]);
  return { messages: [...earlier, new HumanMessage(prompt)] };
}

export async function run(agent, request, respond) {
  const { paused: waiting, ...saved } = load(request.state ?? "{}");
  const checkpointer = Object.assign(new MemorySaver(), saved);
  const graph = agentOf(agent, request, respond, checkpointer);
  const [events, streamed] = [[], []];
  const handler = {
    awaitHandlers: true,
    handleToolStart: (_, input) => void events.push({ type: "start", input }),
    handleToolEvent: (chunk) => void events.push({ type: "progress", chunk }),
    handleToolEnd: (output) => void events.push({ type: "end", output: summaryOf(output) }),
    handleToolError: (error) => void events.push({ type: "error", error }),
  };
  const config = { configurable: { thread_id: "thread" }, callbacks: [handler], signal: agent.signal };
  const input = inputOf(request, waiting);
  if (request.stream) {
    for await (const update of await graph.stream(input, { ...config, streamMode: "updates" })) {
      streamed.push(...((update.model_request ?? update.tools)?.messages ?? []).map(summaryOf));
    }
  } else {
    await graph.invoke(input, config);
  }
  const { values, tasks } = await graph.graph.getState(config);
  const interrupts = tasks.flatMap((task) => task.interrupts);
  const paused = interrupts.flatMap(({ value }) => value.actionRequests).map(({ name }) => name);
  return {
    text: values.messages.at(-1).text,
    paused,
    outputs: repliesIn(values.messages).map(({ artifact, content }) => artifact ?? content),
    events: [...events, ...streamed],
    state: save(checkpointer, paused),
  };
}
