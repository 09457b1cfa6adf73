// Handoffs, agents as tools, and the history of a conversation.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Agent, handoff, MemorySession, RunContext, RunState } from "@openai/agents";
import { withPolicy } from "specplan/openai-agents";
import { openStore } from "specplan/store";
import { z } from "zod";
import {
  call,
  finish,
  modelOf,
  noSendingAfter,
  plain,
  repliesIn,
  runNamed,
  runWith,
  sessionWith,
} from "./openai-agents-support.mjs";

const rules = [noSendingAfter("functions.read")];
const tools = [plain("read"), plain("send")];

for (const stream of [false, true]) {
  test(`stream ${stream}: every agent that a handoff reaches is under the policy`, async () => {
    const { session, log } = await sessionWith({ rules });
    const handoffs = ["B", "C", "A"].map((name) => call(`transfer_to_${name}`));
    const model = modelOf(call("read"), ...handoffs.flatMap((transfer) => [transfer, call("send")]));
    const [a, b, c] = ["A", "B", "C"].map((name) => new Agent({ name, model, tools }));
    let count = 0;
    const sessionOf = () => (count++, session);
    const agent = withPolicy(sessionOf, a);
    agent.handoffs.push(withPolicy(sessionOf, b));
    b.handoffs = [handoff(c, { onHandoff: () => log.push("to C") })];
    c.handoffs.push(a);
    const { lastAgent } = await finish(agent, "Go.", { stream });
    assert.deepEqual(log, ["read ran", "send refused", "to C", "send refused", "send refused"]);
    assert.equal(lastAgent, agent);
    assert.equal(count, 1);
  });
}

test("a toggle hides a handoff", async () => {
  const { session } = await sessionWith({ toggles: { deny: ["transfer_to_B"] } });
  const model = modelOf();
  const handoffs = ["B", "C"].map((name) => new Agent({ name }));
  await runWith(session, { model, handoffs, modelSettings: { toolChoice: "transfer_to_B" } });
  const [request] = model.requests;
  assert.deepEqual([request.handoffs[0].toolName, request.modelSettings.toolChoice], ["transfer_to_C", "none"]);
});

test("a toggle stops a handoff that the model has already been shown", async () => {
  const model = modelOf(call("transfer_to_B"));
  const { session } = await sessionWith({ toggles: () => ({ deny: model.requests.length ? ["transfer_to_B"] : [] }) });
  const handoffs = [handoff(new Agent({ name: "B", model }), { onHandoff: assert.fail, inputType: z.object({}) })];
  await assert.rejects(runWith(session, { model, handoffs }), /stopped the handoff "transfer_to_B"/);
});

test("a clone keeps the policy, the original has none, and a second policy is refused", async () => {
  const { session, log } = await sessionWith({ toggles: { deny: ["send"] } });
  const original = new Agent({ name: "A", model: modelOf(call("send")), tools });
  const agent = withPolicy(session, original);
  agent.instructions = "Be brief.";
  agent.model = modelOf(call("send"));
  await finish(agent.clone({ name: "B" }));
  assert.deepEqual([log, agent.model.requests[0].systemInstructions], [["send refused"], "Be brief."]);
  assert.deepEqual([repliesIn(await finish(original)), original.instructions], [["Ran."], ""]);
  assert.throws(() => withPolicy(() => session, agent), /already under a policy/);
});

test("an agent as a tool shares the conversation, and keeps its own plan", async () => {
  for (const options of [
    {},
    { includeInputSchema: true, inputBuilder: () => "Go." },
    { runOptions: { context: {} } },
  ]) {
    const logs = [];
    const sessionOf = async () => {
      const { session, log } = await sessionWith({ rules, toggles: { deny: ["drop"] } });
      logs.push(log);
      return session;
    };
    const inner = new Agent({ name: "reader", model: modelOf(call("read")), tools: [plain("read")] });
    const model = modelOf([call("reader", { input: "Go." }), call("drop")], call("send"));
    const own = [withPolicy(sessionOf, inner).asTool(options), plain("send"), plain("drop")];
    await runWith(sessionOf, { model, tools: own });
    assert.deepEqual(logs, [["read ran", "reader ran", "drop refused", "send refused"]]);
  }
});

test("an agent as a tool that has no policy is refused before the first request, unless it has no tools", async () => {
  const { session } = await sessionWith();
  const withTools = new Agent({ name: "inner", tools });
  for (const inner of [withTools, new Agent({ name: "triage", handoffs: [withTools] })]) {
    const handoffs = [new Agent({ name: "B", tools: [inner.asTool({})] })];
    await assert.rejects(runWith(session, { model: {}, handoffs }), /withPolicy\(session, agent\)\.asTool/);
  }
  const model = modelOf(call("translator", { input: "Hola." }));
  const translator = new Agent({ name: "translator", model }).asTool({});
  assert.deepEqual(repliesIn(await runWith(session, { model, tools: [translator] })), ["Done."]);
});

test("a run that a tool starts shares the session if it has the same context", async () => {
  const { session } = await sessionWith();
  const asked = [];
  const sessionOf = ({ chat }) => (asked.push(chat), session);
  const inner = withPolicy(sessionOf, new Agent({ name: "inner", model: modelOf() }));
  const consult = plain("consult", async (_args, runContext) => {
    for (const context of [runContext, runContext.context, { chat: 2 }]) await finish(inner, "Go.", { context });
  });
  await runWith(sessionOf, { model: modelOf(call("consult")), tools: [consult] }, { context: { chat: 1 } });
  assert.deepEqual(asked, [1, 2]);
});

test("each run gets its own session, even with the same RunContext", async () => {
  const sessions = [await sessionWith(), await sessionWith()];
  const agent = withPolicy(({ at }) => sessions[at].session, new Agent({ name: "A", tools }));
  const context = new RunContext({});
  for (const at of [0, 1]) {
    [context.context.at, agent.model] = [at, modelOf(call("read"))];
    await finish(agent, "Go.", { context });
  }
  assert.deepEqual(
    sessions.map(({ log }) => log),
    [["read ran"], ["read ran"]],
  );
});

/** Tries to send in a new session, and returns the reply. */
async function sendAfter(input, options, sessionOptions = {}) {
  const { session } = await sessionWith({ rules, ...sessionOptions });
  const agent = withPolicy(session, new Agent({ name: "A", model: modelOf(call("send")), tools }));
  return repliesIn(await finish(agent, input, options))[0];
}

test("a call that only the input or the SDK's session shows still stops a later call", async () => {
  const memory = new MemorySession();
  const { session } = await sessionWith({ rules });
  const { history } = await runWith(session, { model: modelOf(call("read")), tools }, { session: memory });
  assert.match(await sendAfter(history), /^Error: .*`store`/);
  assert.match(await sendAfter("Go on.", { session: memory }), /^Error: .*`store`/);
  assert.equal(await sendAfter("Go."), "Ran.");
});

test("a history that the provider keeps counts as unknown, unless the session has a store", async () => {
  for (const options of [{ previousResponseId: "r1" }, { conversationId: "c1" }]) {
    assert.match(await sendAfter("Go on.", options), /^Error: .*`store`/);
    assert.equal(await sendAfter("Go on.", options, { store: await openStore("memory:"), id: "chat" }), "Ran.");
  }
});

test("a history that the provider keeps is noticed with a named model, and only in its own run", async () => {
  const send = async (options) => {
    const { session, log } = await sessionWith({ rules });
    await runNamed(session, { model: modelOf(call("send")), tools }, options);
    return log[0];
  };
  for (const stream of [false, true]) {
    const runs = [{ previousResponseId: "r1" }, {}, { conversationId: "c1" }].map((kept) => send({ ...kept, stream }));
    assert.deepEqual(await Promise.all(runs), ["send refused", "send ran", "send refused"]);
  }
});

test("the history of a restored run counts as unknown in a new session", async () => {
  const guarded = [plain("read"), plain("send", undefined, { needsApproval: true })];
  const model = modelOf(call("transfer_to_B"), call("read"), call("send"));
  const original = new Agent({ name: "A", model, handoffs: [new Agent({ name: "B", model, tools: guarded })] });
  const paused = await finish(withPolicy((await sessionWith()).session, original));
  for (const [policy, pattern] of [
    [{ rules }, /^Error: .*`store`/],
    [{}, /^Ran/],
  ]) {
    const agent = withPolicy((await sessionWith(policy)).session, original);
    const state = await RunState.fromString(agent, paused.state.toString());
    state.approve(state.getInterruptions()[0]);
    assert.match(repliesIn(await finish(agent, state)).at(-1), pattern);
  }
});

test("an earlier call or a compaction makes the history of a new session unknown, and a handoff does not", async () => {
  const answered = (name, output) => [
    call(name, {}, { callId: "c" }),
    { type: "function_call_result", callId: "c", name, status: "completed", output },
  ];
  const sendAfterFiles = (input) => sendAfter(input, {}, { rules: [noSendingAfter("files/open")] });
  assert.match(await sendAfterFiles(answered("open", "Text.")), /`store`/);
  assert.match(await sendAfterFiles([{ type: "compaction", encrypted_content: "x" }]), /`store`/);
  assert.equal(await sendAfterFiles(answered("transfer_to_A", '{"assistant":"A"}')), "Ran.");
});

test("with a store, a rule on history holds in a run that is restored after a handoff", async () => {
  const stored = { rules, store: await openStore("memory:"), id: "chat" };
  const model = modelOf(call("read"), call("transfer_to_B"), call("send"));
  const agentOf = async () => {
    const b = new Agent({ name: "B", model, tools: [plain("send", assert.fail, { needsApproval: true })] });
    return withPolicy((await sessionWith(stored)).session, new Agent({ name: "A", model, tools, handoffs: [b] }));
  };
  const paused = await finish(await agentOf());
  const agent = await agentOf();
  const state = await RunState.fromString(agent, paused.state.toString());
  state.approve(state.getInterruptions()[0]);
  assert.match(repliesIn(await finish(agent, state)).at(-1), /^Error: Policy does not allow .* repeat it\.$/);
});

test("after a hand-back, the calls of an agent with another session still stop a later call", async () => {
  const [one, other] = [await sessionWith({ rules }), await sessionWith({ rules })];
  const model = modelOf(...["transfer_to_B", "read", "transfer_to_A", "send"].map((name) => call(name)));
  const [a, b] = [one, other].map(({ session }, at) =>
    withPolicy(session, new Agent({ name: "AB"[at], model, tools })),
  );
  a.handoffs.push(b);
  b.handoffs.push(a);
  await finish(a);
  assert.deepEqual([one.log, other.log], [["send refused"], ["read ran"]]);
});

test("listing an agent's tools does not make a new session's history count as known", async () => {
  const { session } = await sessionWith({ rules });
  const agent = withPolicy(session, new Agent({ name: "A", model: modelOf(call("send")), tools }));
  await agent.getAllTools(new RunContext());
  assert.match(repliesIn(await finish(agent, "Go on.", { previousResponseId: "r1" }))[0], /`store`/);
});
