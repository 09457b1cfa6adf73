// Pausing a run for a stored approval.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Agent, RunState } from "@openai/agents";
import { withPolicy } from "specplan/openai-agents";
import { openStore } from "specplan/store";
import { z } from "zod";
import { call, finish, modelOf, plain, repliesIn, sessionWith } from "./openai-agents-support.mjs";

const YES = { approved: true, by: "a manager" };

/** A backend on one store. Each request builds its own session and agents, as another process would. */
async function backend({ adapterOptions, isSessionTool, isNested, stream } = {}) {
  const store = await openStore("memory:");
  const paid = [];
  const execute = ({ amount }) => `Paid ${paid.push(amount)}.`;
  async function agentWith(steps, toggles) {
    const { session } = await sessionWith({
      ...{ store, id: "chat", approve: "later", tools: isSessionTool ? { pay: { execute } } : {} },
      toggles: { ask: ["pay", "cashier"], ...toggles },
    });
    const tools = isSessionTool ? [] : [plain("pay", execute, { parameters: z.object({ amount: z.number() }) })];
    const model = modelOf(...steps);
    const agent = withPolicy(session, new Agent({ name: "cashier", model, tools }), adapterOptions);
    return isNested
      ? withPolicy(session, new Agent({ name: "A", model, tools: [agent.asTool({})] }), adapterOptions)
      : agent;
  }
  return {
    store,
    paid,
    start: async (...steps) => finish(await agentWith(steps), "Go.", { stream }),
    async resume(paused, { decide = (state, item) => state.approve(item), steps = [], toggles, edit = String } = {}) {
      const agent = await agentWith(steps, toggles);
      const state = await RunState.fromString(agent, edit(paused.state.toString()));
      for (const item of state.getInterruptions()) decide(state, item);
      return finish(agent, state, { stream });
    },
  };
}

const pay = (amount = 5) => call("pay", { amount });

for (const options of [{}, { stream: true }, { isSessionTool: true }]) {
  test(`${JSON.stringify(options)}: a paused call resumes once, after the store has approved it`, async () => {
    const { store, paid, start, resume } = await backend(options);
    const paused = await start(pay());
    const [approval] = await store.approvals();
    assert.equal(approval.callId, paused.interruptions[0].rawItem.callId);
    assert.match(repliesIn(await resume(paused))[0], new RegExp(approval.id));

    await store.decide(approval.id, YES);
    const replies = (await Promise.all([resume(paused), resume(paused)])).flatMap(repliesIn).toSorted();
    assert.match(replies[0], /already handled/);
    assert.deepEqual([replies[1], paid], ["Paid 1.", [5]]);
  });
}

test("with userApproves the SDK's yes decides, but not for later calls or other arguments", async () => {
  const { store, paid, start, resume } = await backend({ adapterOptions: { userApproves: true } });
  const paused = await start(pay());
  await resume(paused, { edit: (text) => text.replaceAll(/(amount\\*":)5/g, "$1500") });
  assert.deepEqual(paid, []);

  const decide = (state, item) => state.approve(item, { alwaysApprove: true });
  await resume(paused, { decide, steps: [pay(6)] });
  assert.deepEqual([paid, (await store.approvals()).map((each) => each.arguments)], [[5], [{ amount: 6 }]]);
});

test("a rejection cancels the stored approval", async () => {
  for (const options of [{}, { message: "No." }, { alwaysReject: true }, { alwaysReject: true, message: "No." }]) {
    const { store, paid, start, resume } = await backend();
    await resume(await start(pay()), { decide: (state, item) => state.reject(item, options) });
    assert.deepEqual([paid, await store.approvals()], [[], []]);
  }
});

test("a tool that is denied during the pause is refused, and the run goes on", async () => {
  for (const isSessionTool of [false, true]) {
    const { paid, start, resume } = await backend({ isSessionTool, adapterOptions: { userApproves: true } });
    const result = await resume(await start(pay()), { toggles: { deny: ["pay"] } });
    assert.match(repliesIn(result)[0], /not available/);
    assert.deepEqual([paid, result.finalOutput], [[], "Done."]);
  }
});

test("a call inside an agent as a tool pauses the outer run, whose own approval is needed only once", async () => {
  const { store, paid, start, resume } = await backend({ isNested: true, adapterOptions: { userApproves: true } });
  const atInner = await resume(await start(call("cashier", { input: "Pay." })), { steps: [pay()] });
  assert.equal(atInner.interruptions[0].name, "pay");
  assert.deepEqual([repliesIn(await resume(atInner)), paid, await store.approvals()], [["Done."], [5], []]);
});

test("invalid arguments pause nothing", async () => {
  for (const args of ["{", { amount: "five" }]) {
    const { store, start } = await backend();
    const { finalOutput } = await start(call("pay", args));
    assert.deepEqual([finalOutput, await store.approvals()], ["Done.", []]);
  }
});

test("a run that resumes without the SDK's yes pauses again, until the store has approved the call", async () => {
  const { store, paid, start, resume } = await backend();
  const paused = await resume(await start(pay()), { decide() {} });
  const approvals = await store.approvals();
  assert.deepEqual([paused.interruptions.length, approvals.length], [1, 1]);
  await store.decide(approvals[0].id, YES);
  for (let times = 0; times < 2; times++) await resume(paused, { decide() {} });
  assert.deepEqual(paid, [5]);
});

test("the store's no beats the SDK's yes", async () => {
  const { store, paid, start, resume } = await backend({ adapterOptions: { userApproves: true } });
  const paused = await start(pay());
  await store.decide((await store.approvals())[0].id, { ...YES, approved: false });
  assert.match(repliesIn(await resume(paused))[0], /^Error: /);
  assert.deepEqual(paid, []);
});

test("two equal calls of one response need two approvals", async () => {
  const { store, paid, start, resume } = await backend();
  const paused = await start([pay(), pay()]);
  const approvals = await store.approvals();
  for (const { id } of approvals) await store.decide(id, YES);
  await resume(paused);
  assert.deepEqual([approvals.length, paid], [2, [5, 5]]);
});

test("a tool's own check can still stop an approved call in a restored run", async () => {
  const { session } = await sessionWith();
  const agentWith = (needsApproval) =>
    withPolicy(
      session,
      new Agent({ name: "A", model: modelOf(pay()), tools: [plain("pay", assert.fail, { needsApproval })] }),
    );
  const paused = await finish(agentWith(() => true));
  const agent = agentWith(() => Promise.reject(new Error("The account is closed.")));
  const state = await RunState.fromString(agent, paused.state.toString());
  state.approve(state.getInterruptions()[0]);
  await assert.rejects(finish(agent, state), /The account is closed/);
});
