import assert from "node:assert/strict";
import { afterEach } from "node:test";
import * as ai from "ai";
import { convertArrayToReadableStream, MockLanguageModelV3 } from "ai/test";
import { createPlanner, createSession } from "specplan";
import { z } from "zod";

/** The options of a test that needs ai 7. */
export const AI_7 = { skip: !("toolSearch" in ai) };

const usage = { inputTokens: {}, outputTokens: {} };

export const callPart = (toolCallId, toolName, input = {}, more = {}) => ({
  type: "tool-call",
  toolCallId,
  toolName,
  input: JSON.stringify(input),
  ...more,
});

const inputPartsOf = ({ toolCallId: id, toolName, input, providerExecuted, dynamic }) => [
  { type: "tool-input-start", id, toolName, providerExecuted, dynamic },
  { type: "tool-input-delta", id, delta: input },
  { type: "tool-input-end", id },
];

/**
 * A mock model that gives one of `answers` in each step: a call as `[name, input]`, or `{ content, reason }`. It
 * records its requests, the names of the tools that it is shown, and the replies in its last prompt.
 */
export function modelOf(...answers) {
  const [requests, shown, replies] = [[], [], []];
  const next = (request) => {
    const { tools = [], prompt } = request;
    const results = prompt.flatMap(({ role, content }) => (role === "tool" ? content : []));
    replies.splice(0, Infinity, ...results.flatMap(({ output }) => output ?? []));
    shown.push(tools.map(({ name }) => name));
    const answer = answers[requests.push(request) - 1] ?? { content: [], reason: "stop" };
    const { content = [callPart(`c${requests.length}`, ...answer)], reason = "tool-calls" } = answer;
    return { content, finishReason: { unified: reason }, usage, warnings: [] };
  };
  const model = new MockLanguageModelV3({
    doGenerate: async (request) => next(request),
    async doStream(request) {
      const { content, finishReason } = next(request);
      const parts = content.flatMap((part) => (part.type === "tool-call" ? [...inputPartsOf(part), part] : part));
      return { stream: convertArrayToReadableStream([...parts, { type: "finish", finishReason, usage }]) };
    },
  });
  return { requests, shown, replies, base: { model, prompt: "Go.", stopWhen: ai.stepCountIs(10) } };
}

const forbiddenCalls = [];
afterEach(() => assert.deepEqual(forbiddenCalls.splice(0), []));

/** A function that fails the test if it is called. To throw would not do, since the SDK catches a tool's errors. */
export const never = (input) => void forbiddenCalls.push(input);

/** A tool with no parameters. */
export const plain = (execute, more) => ai.tool({ inputSchema: z.object({}), execute, ...more });

export async function sessionWith({ rules = [], toggles, ...options } = {}) {
  return createSession({ planner: await createPlanner({ rules: ["portable", { rules }], toggles }), ...options });
}

/** The server `mail`, with the tools `read` and `send`. `ran` lists its calls. */
export function mailServer() {
  const ran = [];
  const call = async ({ key }) => (ran.push(key), { content: [{ type: "text", text: "Done." }] });
  return { ran, servers: { catalogs: { mail: [{ name: "read" }, { name: "send" }] }, call } };
}

/** A rule that denies `functions.send` once the tool `key` has been called. */
export const noSendingAfter = (key) => ({
  name: "t/no-sending",
  phase: "call",
  when: { "tool.key": "functions.send", calledTools: { contains: key } },
  event: { type: "deny" },
});

async function finished(result, parts = []) {
  const error = parts.find(({ type }) => type === "error")?.error;
  if (error) throw error;
  const messages = (await result.responseMessages) ?? (await result.response).messages;
  return { steps: await result.steps, messages, parts };
}

async function streamed(result) {
  const parts = [];
  for await (const part of result.fullStream) parts.push(part);
  return finished(result, parts);
}

/** The ways to run options. Each resolves to the run's `steps`, its new `messages`, and the `parts` of its stream. */
export const DRIVERS = {
  generateText: async (options) => finished(await ai.generateText(options)),
  streamText: (options) => streamed(ai.streamText({ ...options, onError() {} })),
  "ToolLoopAgent.generate": async ({ prompt, ...options }) =>
    finished(await new ai.ToolLoopAgent(options).generate({ prompt })),
  "ToolLoopAgent.stream": async ({ prompt, ...options }) =>
    streamed(await new ai.ToolLoopAgent({ ...options, onError() {} }).stream({ prompt })),
};
