// With an empty policy, an agent behaves as it does without the middleware.
import assert from "node:assert/strict";
import { test } from "node:test";
import { RunnableLambda } from "@langchain/core/runnables";
import { Command, MemorySaver } from "@langchain/langgraph";
import { tool, toolErrorMiddleware, ToolMessage, toolRetryMiddleware, toolStrategy } from "langchain";
import { z } from "zod";
import * as kit from "./langchain-support.mjs";

const { agentOf, changingRequests, get, input, Model, openPlain, plain, thread } = kit;

const withoutStack = (text) => text.replace(/\n +at [^\n]*/g, "");
const summaryOf = ({ type, name, content, status, artifact }) => ({
  ...{ type, name, status, artifact },
  content: typeof content === "string" ? withoutStack(content) : content,
});
const invoke = async (agent) => {
  const { messages, ...state } = await agent.invoke(input);
  return { ...state, messages: messages.map(summaryOf) };
};

/** Runs an agent with and without the policy, checks that nothing differs, and returns what came of it. */
async function compare(turns, optionsOf, drive = invoke) {
  const sides = [];
  for (const session of [undefined, (await openPlain()).session]) {
    const model = new Model(...turns);
    const outcome = await drive(agentOf(session, model, optionsOf())).catch(({ name, message }) => ({ name, message }));
    const requests = model.requests.map(({ tools, options }) => [kit.namesOf(tools), options]);
    sides.push({ ...outcome, requests });
  }
  assert.deepEqual(sides[1], sides[0]);
  return sides[0];
}

const fail = plain("fail", () => Promise.reject(new TypeError("The password is 1234.")));

test("the model gets the same tool objects, in the same order", async () => {
  const tools = [
    plain("zebra"),
    { type: "mcp", server_label: "wiki", server_url: "https://wiki.example" },
    { type: "file_search", vector_store_ids: ["a"] },
    { type: "file_search", vector_store_ids: ["b"] },
    { type: "function", function: { name: "defined", strict: true, parameters: { type: "object" } } },
    tool((text) => text, { name: "say" }),
    get,
  ];
  const model = new Model();
  await agentOf((await openPlain()).session, model, { tools }).invoke(input);
  assert.deepEqual(
    model.shown.map((each) => tools.indexOf(each)),
    [...tools.keys()],
  );
});

test("invalid arguments and unknown tools get LangChain's own errors", async () => {
  const schema = { type: "object", properties: { to: { type: "string", format: "email" } } };
  const tools = [
    get,
    tool(assert.fail, { name: "mail", schema, verboseParsingErrors: true }),
    RunnableLambda.from(assert.fail).asTool({ name: "chain", schema: z.object({ id: z.number() }) }),
  ];
  const turns = [["get", { id: "1" }], ["mail", { to: "nobody" }], ["chain"], ["nope"], ["functions.get"]];
  for (const before of [[], [toolRetryMiddleware({ maxRetries: 0 })]]) {
    const { messages } = await compare(turns, () => ({ tools, before }));
    assert.equal(messages.filter(({ status }) => status === "error").length, turns.length);
  }
});

test("a validator that rejects a call runs once", async () => {
  let count = 0;
  const schema = z.object({}).refine(() => ++count < 0, "Never.");
  const tools = [
    plain("tool", assert.fail, { schema }),
    RunnableLambda.from(assert.fail).asTool({ name: "chain", schema }),
  ];
  const { messages } = await compare([["tool"], ["chain"]], () => ({ tools }));
  assert.match(messages[2].content, /Never/);
  assert.equal(count, 4);
});

test("optional, defaulted and undeclared arguments reach the tool as LangChain parses them", async () => {
  const schema = z.object({ page: z.number().optional(), limit: z.number().default(5) });
  const tools = [tool((args) => args, { name: "find", schema }), tool((text) => `Said ${text}.`, { name: "say" })];
  const turns = [
    ["find", { other: 1 }],
    ["say", { input: "hello" }],
  ];
  const { messages } = await compare(turns, () => ({ tools }));
  assert.deepEqual([messages[2].content, messages[4].content], ['{"limit":5}', "Said hello."]);
});

test("a tool's error goes to the model, or ends the run if other middleware wraps tools", async () => {
  const { messages } = await compare([["fail"]], () => ({ tools: [fail] }));
  assert.match(messages[2].content, /^TypeError: The password/);
  for (const side of ["before", "after"]) {
    const { name } = await compare([["fail"]], () => ({ tools: [fail], [side]: [kit.changingCalls(() => ({}))] }));
    assert.equal(name, "TypeError");
  }
});

for (const side of ["before", "after"]) {
  test(`a tool's error reaches error and retry middleware ${side} the policy's`, async () => {
    const masking = toolErrorMiddleware({ onError: ({ name }) => `A ${name}.` });
    const masked = await compare([["fail"]], () => ({ tools: [fail], [side]: [masking] }));
    assert.equal(masked.messages[2].content, "A TypeError.");
    const retried = await compare([["flaky"]], () => {
      let tries = 0;
      const flaky = plain("flaky", () => (++tries < 3 ? assert.fail() : `Try ${tries}.`));
      return { tools: [flaky], [side]: [toolRetryMiddleware({ initialDelayMs: 0 })] };
    });
    assert.equal(retried.messages[2].content, "Try 3.");
  });
}

test("artifacts, content blocks, Commands and returnDirect are kept", async () => {
  const blocks = [{ type: "image", mimeType: "image/png", data: "AAAA" }];
  const command = (_, { toolCallId: tool_call_id, state }) =>
    new Command({ update: { count: state.count + 1, messages: [new ToolMessage({ content: "Set.", tool_call_id })] } });
  const tools = [
    plain("report", () => ["Two rows.", { rows: [1, 2] }], { responseFormat: "content_and_artifact" }),
    plain("photo", () => blocks),
    plain("count", command),
    RunnableLambda.from(() => ({ done: true })).asTool({ name: "chain", schema: z.object({}) }),
    plain("finish", undefined, { returnDirect: true }),
  ];
  const stateSchema = z.object({ count: z.number().default(4) });
  const { messages, count } = await compare(
    tools.map(({ name }) => [name]),
    () => ({ tools, stateSchema }),
  );
  assert.deepEqual([messages[2].artifact, messages[4].content, count], [{ rows: [1, 2] }, blocks, 5]);
  assert.equal(messages.at(-1).content, "finish ran.");
});

test("responseFormat's tool works, with its retry", async () => {
  const responseFormat = toolStrategy(z.object({ total: z.number() }).meta({ title: "Answer" }));
  const turns = [["read"], ["Answer", { total: "many" }], ["Answer", { total: 3 }]];
  for (const after of [[], [changingRequests(() => ({}))]]) {
    const { structuredResponse } = await compare(turns, () => ({ tools: [plain("read")], responseFormat, after }));
    assert.deepEqual(structuredResponse, { total: 3 });
  }
});

test("the tool choice is kept, and a tool that middleware has kept out of the request still runs", async () => {
  const toolChoice = { type: "function", function: { name: "read" } };
  const before = [changingRequests(({ tools }) => ({ toolChoice, tools: tools.slice(0, 1) }))];
  const { requests, messages } = await compare([["write"]], () => ({ tools: [plain("read"), plain("write")], before }));
  assert.deepEqual(requests[0], [["read"], { tool_choice: toolChoice }]);
  assert.equal(messages[2].content, "write ran.");
});

test("a tool's streamed outputs and events are kept", async () => {
  const slow = plain("slow", async function* (_, { writer }) {
    writer("Working.");
    yield "Half.";
    return "Done.";
  });
  const { chunks } = await compare(
    [["slow"]],
    () => ({ tools: [slow] }),
    async (agent) => {
      const seen = [];
      for await (const [, chunk] of await agent.stream(input, { streamMode: ["custom", "tools"] }))
        seen.push(chunk.output ? { ...chunk, output: summaryOf(chunk.output) } : chunk);
      return { chunks: seen };
    },
  );
  assert.deepEqual(
    chunks.map((chunk) => chunk.event ?? chunk),
    ["on_tool_start", "Working.", "on_tool_event", "on_tool_end"],
  );
});

test("a headless tool pauses the run, and gets its result", async () => {
  const tools = [tool({ name: "locate", description: "", schema: z.object({}) })];
  const { text } = await compare(
    [["locate"]],
    () => ({ tools, checkpointer: new MemorySaver() }),
    async (agent) => {
      const { id, ...pause } = (await agent.invoke(input, thread)).__interrupt__[0];
      return { pause, text: kit.textsIn(await agent.invoke(new Command({ resume: { [id]: "Oslo." } }), thread))[0] };
    },
  );
  assert.equal(text, "Oslo.");
});
