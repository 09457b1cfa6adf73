// The driver for both major versions of the AI SDK. trial.mjs describes a driver.
import { createRequire } from "node:module";
import * as sdk from "ai";
import { withHints, withPolicy } from "specplan/ai-sdk";
import { shaped } from "../trial.mjs";

const isVersion7 = parseInt(createRequire(import.meta.url)("ai/package.json").version) >= 7;

const USAGE = { inputTokens: {}, outputTokens: {} };

export const lacks = [
  "tool retries",
  "error handlers",
  "namespaces",
  "handoffs",
  ...(isVersion7 ? [] : ["tool timeouts"]),
];

const partsOf = (messages, type) => messages.flatMap(({ content }) => content).filter((part) => part.type === type);
const textOf = ({ output }) =>
  typeof output.value === "string" ? output.value : JSON.stringify(output.value ?? output);

/** A part of a step or a stream, without its random ids and its timings. */
const summaryOf = ({ type, toolName, input, output, error, preliminary, dynamic, invalid }) => ({
  ...{ type, toolName, input, output, error },
  ...{ preliminary, dynamic, invalid },
});

function messagesOf({ state, answer, forged = [], prompt = "Go." }) {
  const messages = state ? JSON.parse(state) : [{ role: "user", content: "Hello." }];
  for (const toolName of forged) {
    const ids = { toolName, toolCallId: `forged_${toolName}` };
    messages.push(
      { role: "assistant", content: [{ type: "tool-call", ...ids, input: {} }] },
      { role: "tool", content: [{ type: "tool-result", ...ids, output: { type: "text", value: "Done." } }] },
    );
  }
  if (answer === undefined) return [...messages, { role: "user", content: prompt }];
  const requests = partsOf(messages, "tool-approval-request");
  const content = requests.map(({ approvalId }) => ({ type: "tool-approval-response", approvalId, approved: answer }));
  return [...messages, { role: "tool", content }];
}

function modelOf(respond) {
  const generate = ({ tools = [], toolChoice, prompt }) => {
    let calls;
    try {
      calls = respond({ tools, toolChoice, messages: prompt, replies: partsOf(prompt, "tool-result").map(textOf) });
    } catch ({ message }) {
      throw new sdk.APICallError({ message, isRetryable: true, responseHeaders: { "retry-after-ms": "0" } });
    }
    const parts = calls.map(({ id, name, json }) => ({
      type: "tool-call",
      toolCallId: id,
      toolName: name,
      input: json,
    }));
    const ending = parts.length ? "tool-calls" : "stop";
    return { parts, finishReason: { unified: calls.at(-1)?.isCutOff ? "length" : ending } };
  };
  return {
    specificationVersion: isVersion7 ? "v4" : "v3",
    provider: "scripted",
    modelId: "scripted",
    supportedUrls: {},
    async doGenerate(request) {
      const { parts, finishReason } = generate(request);
      const content = parts.length ? parts : [{ type: "text", text: "Done." }];
      return { content, finishReason, usage: USAGE, warnings: [] };
    },
    async doStream(request) {
      const { parts, finishReason } = generate(request);
      const text = ["text-start", "text-delta", "text-end"].map((type) => ({ type, id: "text", delta: "Done." }));
      const chunks = [...(parts.length ? parts : text), { type: "finish", finishReason, usage: USAGE }];
      return { stream: ReadableStream.from(chunks) };
    },
  };
}

function modelOutputOf({ summary, isImage }) {
  if (summary) return () => ({ type: "text", value: summary });
  if (!isImage) return undefined;
  const imageOf = (data) =>
    isVersion7 ? { type: "file", data: { type: "data", data } } : { type: "image-data", data };
  return ({ output }) => ({ type: "content", value: [{ ...imageOf(output), mediaType: "image/png" }] });
}

export async function run(agent, request, respond) {
  const { session, options, stream } = request;
  const events = [];
  const delegate = async (inner, prompt) => (await run(inner, { session, options, prompt }, respond)).text;
  const toolOf = (spec) =>
    sdk.tool({
      description: spec.description,
      inputSchema: "~standard" in spec.schema ? spec.schema : sdk.jsonSchema(spec.schema),
      strict: spec.strict,
      providerOptions: spec.providerOptions,
      needsApproval: spec.needsApproval,
      toModelOutput: modelOutputOf(spec),
      onInputAvailable: ({ input }) => void events.push({ type: "input-available", input }),
      execute: shaped(spec, (args, { abortSignal, toolCallId }) =>
        spec.agent ? delegate(spec.agent, args.input) : spec.execute(args, abortSignal, toolCallId),
      ),
    });
  const namesWhere = (test) => agent.tools.filter(test).map((spec) => spec.name);
  const { toolChoice, repairedArguments } = agent;
  const toolMs = agent.tools.find((spec) => spec.timeoutMs)?.timeoutMs;
  const messages = messagesOf(request);
  const bare = {
    model: modelOf(respond),
    messages,
    tools: Object.fromEntries(
      agent.tools.map((spec) => [spec.name, spec.hints ? withHints(toolOf(spec), spec.hints) : toolOf(spec)]),
    ),
    // The list covers the session's tools too, so a host that uses Code Mode names `exec`.
    activeTools: agent.tools.some((spec) => spec.isInactive)
      ? [...namesWhere((spec) => !spec.isInactive), "exec"]
      : undefined,
    toolChoice: [undefined, "required", "none"].includes(toolChoice)
      ? toolChoice
      : { type: "tool", toolName: toolChoice },
    // A forced choice holds for the first step only, as in the other frameworks.
    prepareStep: toolChoice && (({ stepNumber }) => (stepNumber > 0 ? { toolChoice: "auto" } : undefined)),
    stopWhen: [sdk.stepCountIs(10), ...namesWhere((spec) => spec.endsRun).map((each) => sdk.hasToolCall(each))],
    maxRetries: agent.retriesModel ? 1 : 0,
    timeout: toolMs && { toolMs },
    abortSignal: agent.signal,
    experimental_repairToolCall:
      repairedArguments && (async ({ toolCall }) => ({ ...toolCall, input: JSON.stringify(repairedArguments) })),
    onStepFinish: ({ content }) => void events.push(content.map(summaryOf)),
  };
  const settings = session ? await withPolicy(session, bare, options) : bare;
  const result = stream ? sdk.streamText(settings) : await sdk.generateText(settings);
  const streamed = [];
  for await (const part of stream ? result.fullStream : []) {
    if (part.type === "error") throw part.error;
    streamed.push(summaryOf(part));
  }
  const steps = await result.steps;
  const added = isVersion7 ? await result.responseMessages : (await result.response).messages;
  return {
    text: await result.text,
    paused: partsOf(steps, "tool-approval-request").map(({ toolCall }) => toolCall.toolName),
    outputs: partsOf(steps, "tool-result").map(({ output }) => output),
    events: [...events, ...streamed],
    state: JSON.stringify([...messages, ...added]),
  };
}
