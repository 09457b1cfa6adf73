// Sessions, plans and history across runs, agents and checkpoints.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Command, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { createAgent, humanInTheLoopMiddleware, summarizationMiddleware } from "langchain";
import { SpecplanError } from "specplan";
import { policyMiddleware } from "specplan/langchain";
import { openStore } from "specplan/store";
import { z } from "zod";
import * as kit from "./langchain-support.mjs";
import { open, trying } from "./support.mjs";

const { agentOf, denyAfter, get, input, Model, openPlain, plain, textsIn, thread } = kit;
const rules = [denyAfter("send", "functions.read")];
const tools = [plain("read"), plain("send")];

/** A session function that opens a new session at each call, and lists what it has opened. */
function opener() {
  const opened = [];
  const source = async ({ context }) => {
    const { session, log } = await openPlain({ rules });
    opened.push({ context, log });
    return session;
  };
  return { opened, middleware: [policyMiddleware(source)] };
}

test("one agent serves many conversations, each under its own session", async () => {
  const sessions = { a: await open(), b: await open({ deny: ["get"] }) };
  const source = ({ configurable }) => sessions[configurable.thread_id].session;
  const agent = agentOf(source, new Model(["get", { id: 1 }]), { tools: [get] });
  await Promise.all(["a", "b"].map((thread_id) => agent.invoke(input, { configurable: { thread_id } })));
  assert.deepEqual([sessions.a.log, sessions.b.log], [["get ran"], ["get refused"]]);
});

test("the session function is called once for each run, though the runs share their config", async () => {
  const { opened, middleware } = opener();
  const agent = createAgent({ model: new Model(["read"], { calls: [["send"], ["send"]] }), tools, middleware });
  const config = { ...thread, context: { user: "a" }, signal: new AbortController().signal };
  await Promise.all([agent.invoke(input, config), agent.invoke(input, config)]);
  for await (const event of agent.streamEvents(input, config)) assert.ok(event);
  await (
    await agent.streamEvents(input, { ...config, version: "v3" })
  ).output;
  const expected = { context: { user: "a" }, log: ["read ran", "send refused", "send refused"] };
  assert.deepEqual(opened, Array(4).fill(expected));
});

test("a sub-agent shares its parent's session, unless it is run for another context", async () => {
  const { opened, middleware } = opener();
  const reader = createAgent({ model: new Model(["read"]), tools, middleware });
  const delegate = plain("delegate", async () => {
    await reader.invoke(input, { context: { user: "b" } });
    return textsIn(await reader.invoke(input))[0];
  });
  const parent = createAgent({ model: new Model(["delegate"], ["send"]), tools: [delegate, tools[1]], middleware });
  await parent.invoke(input, { context: { user: "a" } });
  assert.deepEqual(opened, [
    { context: { user: "a" }, log: ["read ran", "delegate ran", "send refused"] },
    { context: { user: "b" }, log: ["read ran"] },
  ]);
});

test("the agents of one graph share a session", async () => {
  const { opened, middleware } = opener();
  const nodeOf = (name) => async () => {
    await createAgent({ model: new Model([name]), tools, middleware }).invoke(input);
    return {};
  };
  const nodes = ["read", "send"].map((name) => [name, nodeOf(name)]);
  await new StateGraph(MessagesAnnotation).addSequence(nodes).addEdge(START, "read").compile().invoke(input);
  assert.deepEqual(
    opened.map(({ log }) => log),
    [["read ran", "send refused"]],
  );
});

test("agents that share a middleware keep their own tools, in calls and in scripts", async () => {
  const { session, log } = await open();
  const middleware = [policyMiddleware(session)];
  const billing = createAgent({ model: new Model(), tools: [plain("refund")], middleware });
  const model = new Model(["refund"], ["exec", trying("tools.refund({})")], ["exec", trying("tools.lookup({})")]);
  model.beforeAnswer = () => billing.invoke(input);
  await createAgent({ model, tools: [plain("lookup")], middleware }).invoke(input);
  assert.deepEqual(
    log.filter((line) => /^(?!exec).* ran/.test(line)),
    ["lookup ran"],
  );
});

test("the policy holds for the calls at which a checkpoint resumes", async () => {
  const checkpointer = new MemorySaver();
  const before = [humanInTheLoopMiddleware({ interruptOn: { get: true } })];
  const invoke = async (given) => {
    const { session } = await open({ deny: ["drop"] }, { servers: kit.mailServer([]) });
    const model = new Model({ calls: [["drop"], ["mcp__mail__send"], ["get", { id: 1 }], ["get", { id: 13 }]] });
    return agentOf(session, model, { tools: [get, plain("drop")], before, checkpointer }).invoke(given, thread);
  };
  await invoke(input);
  const texts = textsIn(await invoke(new Command({ resume: { decisions: Array(2).fill({ type: "approve" }) } })));
  [/not available/, /^Sent/, /"acme"/, /Not that one/].forEach((pattern, at) => assert.match(texts[at], pattern));
});

test("with no store, a call in the messages can stop a call, and cannot permit a call", async () => {
  const { messages } = await agentOf((await openPlain()).session, new Model(["read"]), { tools }).invoke(input);
  const needsRead = {
    ...rules[0],
    when: { "tool.key": "functions.send", calledTools: { doesNotContain: "functions.read" } },
  };
  const trimming = kit.changingRequests((request) => ({
    messages: request.messages.filter(({ type }) => type !== "tool"),
  }));
  for (const rule of [rules[0], needsRead]) {
    const { session, log } = await openPlain({ rules: [rule] });
    const agent = agentOf(session, new Model({}, {}, ["send"]), { tools, before: [trimming] });
    const texts = textsIn(await agent.invoke({ messages: [...messages, ...input.messages] }));
    assert.deepEqual(log, ["send refused"]);
    assert.match(texts[1], /not allow/);
  }
});

test("a store keeps the history across requests, and its error keeps its code", async () => {
  const store = await openStore("memory:");
  const invoke = async (name, options) => {
    const { session } = await openPlain({ rules, store, id: "chat" });
    return textsIn(await agentOf(session, new Model([name]), { tools, ...options }).invoke(input));
  };
  await invoke("read");
  assert.match((await invoke("send"))[0], /not allow/);
  await store.close();
  const passing = kit.changingRequests(() => ({}));
  for (const options of [{}, { before: [passing] }, { after: [passing] }]) {
    const error = await invoke("read", options).catch((thrown) => thrown);
    assert.deepEqual([error instanceof SpecplanError, error.code], [true, "store_unavailable"]);
  }
});

test("with no store, a summary of earlier messages does not give an empty history", async () => {
  const { messages } = await agentOf(undefined, new Model(["read"]), { tools }).invoke(input);
  const before = [summarizationMiddleware({ model: new Model(), trigger: { messages: 5 }, keep: { messages: 1 } })];
  const { session, log } = await openPlain({ rules });
  const agent = agentOf(session, new Model(["send"]), { tools, before });
  const result = await agent.invoke({ messages: [...messages, ...input.messages] });
  assert.deepEqual([log, textsIn(result).length], [["send refused"], 1]);
});

test("a response's calls are judged in their order, however long a validator takes", async () => {
  const { session, log } = await openPlain({ rules });
  const slow = plain("read", undefined, { schema: z.object({}).refine(() => setTimeout(20, true)) });
  await agentOf(session, new Model({ calls: [["read"], ["send"]] }), { tools: [slow, tools[1]] }).invoke(input);
  assert.deepEqual(log.toSorted(), ["read ran", "send refused"]);
});
