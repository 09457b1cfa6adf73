// Approvals that pause the graph. Each request has a new agent and session, and shares only the store and checkpointer.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Command, interrupt, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { humanInTheLoopMiddleware, tool, toolRetryMiddleware } from "langchain";
import { openStore } from "specplan/store";
import { z } from "zod";
import { agentOf, input, mailServer, Model, openPlain, plain, textsIn, thread } from "./langchain-support.mjs";

const YES = { decisions: [{ type: "approve" }] };
const schema = z.object({ amount: z.number(), account: z.string() });
const bindAccount = {
  name: "t/account",
  phase: "override",
  when: { "tool.key": "functions.refund" },
  event: { type: "bind", params: { name: "account", value: { fact: "attributes.account" } } },
};

/** A backend whose `refund` needs approval. `ran` lists the arguments that the tool has got. */
async function backend({ turns = [["refund", { amount: 5 }]], approve = "later", run, ...options } = {}) {
  const [store, checkpointer, ran] = [await openStore("memory:"), new MemorySaver(), []];
  const refund = tool(run ?? ((args) => (ran.push(args), "Refunded.")), { name: "refund", schema });
  const send = async (given, { account = "a", config = thread, ask = ["refund", "mail/send"] } = {}) => {
    const { session } = await openPlain({
      ...{ store, id: "chat", approve, servers: mailServer(ran), step: { attributes: { account } } },
      ...{ rules: [bindAccount], toggles: { ask } },
    });
    return agentOf(session, new Model(...turns), { tools: [refund], checkpointer, ...options }).invoke(given, config);
  };
  return {
    store,
    ran,
    checkpointer,
    start: async () => (await send(input)).__interrupt__,
    send,
    resume: (resume, request) => send(new Command({ resume }), request),
    decide: ({ value }, approved = true) => store.decide(value.approvalId, { approved, by: "a manager" }),
  };
}

test("a call pauses the run until the store has approved it, whatever the user says", async () => {
  const { start, resume, decide, ran } = await backend();
  const [pause] = await start();
  const [{ name, args }] = pause.value.actionRequests;
  assert.deepEqual([name, args], ["refund", { amount: 5, account: "a" }]);
  assert.deepEqual(pause.value.reviewConfigs, [{ actionName: "refund", allowedDecisions: ["approve", "reject"] }]);
  for (const value of [true, YES]) assert.deepEqual((await resume(value)).__interrupt__[0].value, pause.value);
  assert.deepEqual(ran, []);
  await decide(pause);
  assert.deepEqual([textsIn(await resume(YES)), ran], [["Refunded."], [args]]);
});

test("a session's tool pauses too", async () => {
  const { start, resume, decide, ran } = await backend({ turns: [["mcp__mail__send"]] });
  await decide((await start())[0]);
  assert.deepEqual([textsIn(await resume(true)), ran], [["Sent."], ["mail/send"]]);
});

test("a paused call resumes once", async () => {
  const { start, resume, decide, ran, checkpointer } = await backend();
  await decide((await start())[0]);
  const { config } = await checkpointer.getTuple(thread);
  await Promise.all([resume(true), resume(true)]);
  await resume(true, { config });
  assert.equal(ran.length, 1);
});

test("a call does not resume with other arguments, or after a rejection", async () => {
  for (const [approved, account] of [
    [true, "b"],
    [false, "a"],
  ]) {
    const { start, resume, decide, ran } = await backend();
    await decide((await start())[0], approved);
    assert.match(textsIn(await resume(true, { account }))[0], /^Error/);
    assert.deepEqual(ran, []);
  }
});

test("a no cancels the approval", async () => {
  for (const [no, pattern] of [
    [false, /approv/],
    [{ decisions: [{ type: "reject", message: "Too much." }] }, /Too much/],
  ]) {
    const { start, resume, store, ran } = await backend();
    await start();
    assert.match(textsIn(await resume(no))[0], pattern);
    assert.deepEqual([await store.approvals(), ran], [[], []]);
  }
});

test("with userApproves a yes decides, and any other value pauses the run again", async () => {
  const { start, resume, ran } = await backend({ adapterOptions: { userApproves: true } });
  await start();
  const edit = { type: "edit", editedAction: { name: "refund", args: { amount: 9 } } };
  for (const value of ["yes", { decisions: [edit] }, { decisions: [{ type: "approve" }, { type: "reject" }] }])
    assert.equal((await resume(value)).__interrupt__.length, 1);
  assert.deepEqual(ran, []);
  assert.deepEqual(textsIn(await resume(YES)), ["Refunded."]);
});

test("each of a response's calls has its own approval and answer", async () => {
  const turns = [{ calls: [5, 5, 7].map((amount) => ["refund", { amount }]) }];
  const { start, resume, ran } = await backend({ turns, adapterOptions: { userApproves: true } });
  const pauses = await start();
  assert.equal(new Set(pauses.map(({ value }) => value.approvalId)).size, 3);
  const { __interrupt__: left } = await resume({ [pauses[1].id]: true });
  assert.deepEqual([left.length, ran.length], [2, 1]);
  const texts = textsIn(await resume({ [pauses[0].id]: true, [pauses[2].id]: false }));
  assert.deepEqual([texts.slice(0, 2), ran.map(({ amount }) => amount)], [Array(2).fill("Refunded."), [5, 5]]);
});

for (const side of ["before", "after"]) {
  test(`a yes to middleware ${side} the policy's does not approve a call`, async () => {
    const { start, resume, ran } = await backend({
      turns: [{ calls: [5, 7].map((amount) => ["refund", { amount }]) }],
      adapterOptions: { userApproves: true },
      [side]: [humanInTheLoopMiddleware({ interruptOn: { refund: true }, interruptMode: "per_call" })],
    });
    await start();
    const { __interrupt__: pauses } = await resume({ type: "approve" });
    assert.deepEqual([pauses.map(({ value }) => value.actionRequests[0].args.amount), ran], [[5, 7], []]);
    await resume({ [pauses[1].id]: YES });
    assert.deepEqual(ran, [{ amount: 7, account: "a" }]);
  });
}

test("where the graph cannot pause one call, the model gets the approval's id", async () => {
  for (const options of [{ checkpointer: undefined }, { version: "v1" }]) {
    const { send, store } = await backend(options);
    const [text] = textsIn(await send(input));
    assert.ok(text.includes((await store.approvals())[0].id));
  }
});

test("approve can call interrupt, and its answer holds only for the arguments that were shown", async () => {
  for (const [account, expected] of [
    ["a", [{ amount: 5, account: "a" }]],
    ["b", []],
  ]) {
    const { start, resume, ran } = await backend({ approve: ({ entry }) => interrupt(entry.key) });
    assert.equal((await start())[0].value, "functions.refund");
    assert.equal(textsIn(await resume(true, { account })).length, 1);
    assert.deepEqual(ran, expected);
  }
});

test("a no holds, though the policy has stopped asking meanwhile", async () => {
  for (const approve of ["later", () => interrupt("May I?")]) {
    const { start, resume, ran } = await backend({ approve });
    await start();
    assert.match(textsIn(await resume(false, { ask: [] }))[0], /^Error/);
    assert.deepEqual(ran, []);
  }
});

test("approve can pause more than once, also for a session's tool", async () => {
  const approve = () => interrupt("First?") && interrupt("Second?");
  const { start, resume, ran } = await backend({ approve, turns: [["mcp__mail__send"]] });
  await start();
  assert.deepEqual([(await resume(true)).__interrupt__[0].value, ran], ["Second?", []]);
  assert.deepEqual(textsIn(await resume(true)), ["Sent."]);
});

for (const [mode, options] of Object.entries({
  later: { adapterOptions: { userApproves: true } },
  interrupt: { approve: () => interrupt("May I?") },
})) {
  test(`${mode}: an approved tool that pauses goes on, with the same arguments only`, async () => {
    for (const [account, pattern] of [
      ["a", /^Code 42/],
      ["b", /^Error/],
    ]) {
      const { start, resume } = await backend({ ...options, run: () => `Code ${interrupt("Which code?")}` });
      await start();
      assert.equal((await resume(true)).__interrupt__[0].value, "Which code?");
      assert.match(textsIn(await resume(42, { account }))[0], pattern);
    }
  });

  test(`${mode}: each attempt of a retry needs its own approval`, async () => {
    let tries = 0;
    const run = () => (++tries === 1 ? assert.fail() : "Refunded.");
    const { start, resume } = await backend({ ...options, run, before: [toolRetryMiddleware({ initialDelayMs: 0 })] });
    await start();
    const { __interrupt__: pauses } = await resume(true);
    assert.deepEqual([pauses.length, tries], [1, 1]);
    assert.deepEqual([textsIn(await resume({ [pauses[0].id]: true })), tries], [["Refunded."], 2]);
  });
}

test("a yes that LangGraph has kept does not approve a retry", async () => {
  let tries = 0;
  const { start, resume, send } = await backend({
    run: () => assert.fail(`Try ${++tries}`),
    before: [toolRetryMiddleware({ initialDelayMs: 0 })],
    adapterOptions: { userApproves: true },
  });
  await start();
  await resume(YES);
  assert.deepEqual([(await send(null)).__interrupt__.length, tries], [1, 1]);
});

for (const durability of ["async", "exit"])
  test(`${durability}: a yes that an outer graph has kept does not approve the agent's next call`, async () => {
    const store = await openStore("memory:");
    const { session, log } = await openPlain({ store, id: "chat", approve: "later", toggles: { ask: ["refund"] } });
    const model = new Model(["refund"], ["refund"]);
    const { graph } = agentOf(session, model, { tools: [plain("refund")], adapterOptions: { userApproves: true } });
    const outer = new StateGraph(MessagesAnnotation)
      .addNode("agent", graph)
      .addEdge(START, "agent")
      .compile({ checkpointer: new MemorySaver() });
    const send = (given) => outer.invoke(given, { ...thread, durability });
    const runs = () => log.filter((line) => line === "refund ran").length;
    await send(input);
    await send(new Command({ resume: true }));
    const [pause] = (await send(null)).__interrupt__;
    assert.equal(runs(), 1);
    await send(new Command({ resume: { [pause.id]: true } }));
    assert.equal(runs(), 2);
  });

test("a sub-agent's call pauses the parent's run, after the parent's call has been approved", async () => {
  const [store, checkpointer] = [await openStore("memory:"), new MemorySaver()];
  const send = async (given) => {
    const { session } = await openPlain({
      store,
      id: "chat",
      approve: "later",
      toggles: { ask: ["refund", "billing"] },
    });
    const adapterOptions = { userApproves: true };
    const inner = agentOf(session, new Model(["refund"]), { tools: [plain("refund")], adapterOptions });
    const billing = plain("billing", async () => textsIn(await inner.invoke(input))[0]);
    return agentOf(session, new Model(["billing"]), { tools: [billing], checkpointer, adapterOptions }).invoke(
      given,
      thread,
    );
  };
  let result = await send(input);
  for (const name of ["billing", "refund"]) {
    assert.equal(result.__interrupt__[0].value.actionRequests[0].name, name);
    result = await send(new Command({ resume: { [result.__interrupt__[0].id]: true } }));
  }
  assert.deepEqual(textsIn(result), ["refund ran."]);
});

test("sub-agents whose calls have the id of their parent's call each pause and resume", async () => {
  const store = await openStore("memory:");
  const { session } = await openPlain({ store, id: "chat", approve: "later", toggles: { ask: ["refund"] } });
  const adapterOptions = { userApproves: true };
  const delegating = (name, amount) => {
    const refund = plain("refund", (args) => `${args.amount}`, { schema: z.object({ amount: z.number() }) });
    const inner = agentOf(session, new Model(["refund", { amount }]), { tools: [refund], adapterOptions });
    return plain(name, async () => textsIn(await inner.invoke(input))[0]);
  };
  const tools = [delegating("billing", 5), delegating("returns", 7)];
  const model = new Model({ calls: [["billing"], ["returns"]] });
  const agent = agentOf(session, model, { tools, checkpointer: new MemorySaver(), adapterOptions });
  const { __interrupt__: pauses } = await agent.invoke(input, thread);
  const resume = Object.fromEntries(pauses.map(({ id }) => [id, true]));
  assert.deepEqual(textsIn(await agent.invoke(new Command({ resume }), thread)), ["5", "7"]);
});
