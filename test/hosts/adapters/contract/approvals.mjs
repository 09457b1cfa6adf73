// Scenarios for `approve: "later"`. Every request has a new session, store connection and agent, and gets the
// framework's state as JSON.
import assert from "node:assert/strict";
import { z } from "zod";
import { bindRule, called, callRule, serverOf } from "./server.mjs";
import { call } from "./trial.mjs";

const REFUND = call("refund", { order: "order-7", amount: 500 });
const REFUNDED = ["refund", { order: "order-7", amount: 500, unit: "EUR" }];
const SHAPE = { order: z.string(), amount: z.number(), unit: z.string().default("EUR") };
const LATER = { toggles: { ask: ["refund"] }, hasStore: true, approve: "later" };
const USER_APPROVES = { options: { userApproves: true } };

const approveFirst = async (store) =>
  store.decide((await store.approvals())[0].id, { approved: true, by: "a manager" });

/** Runs a conversation until its refund waits for approval. */
async function pause(trial, { turns = [REFUND], spec, ...policy } = {}) {
  const agent = { tools: [trial.tool("refund", { shape: SHAPE, ...spec }), trial.tool("get")] };
  const { request, withStore } = await serverOf(trial, agent, { ...LATER, ...policy });
  const { error, paused, state } = await request({ turns });
  assert.deepEqual([error, paused, trial.requests.length], [undefined, ["refund"], 1]);
  const waiting = () => withStore((store) => store.approvals());
  const [approval, ...others] = await waiting();
  assert.deepEqual([approval.tool, others], ["functions.refund", []]);
  return {
    request,
    state,
    approval,
    waiting,
    decide: (approved) => withStore((store) => store.decide(approval.id, { approved, by: "a manager" })),
    async resume(answer, from = state) {
      const result = await request({ state: from, answer });
      assert.equal(result.error, undefined);
      return result;
    },
  };
}

export const APPROVALS = [
  {
    name: "an approved call resumes with the arguments that the approver saw, and a replay runs nothing",
    async play(trial) {
      const { approval, decide, resume } = await pause(trial);
      assert.deepEqual([approval.arguments, trial.ran], [REFUNDED[1], []]);
      await decide(true);
      assert.equal((await resume(true)).text, "Done.");
      assert.deepEqual([trial.ran, trial.reply], [[REFUNDED], "refund is done."]);
      await resume(true);
      assert.deepEqual(trial.ran, [REFUNDED]);
    },
  },
  {
    name: "the framework's yes alone runs nothing, and the call can still be approved",
    async play(trial) {
      const { approval, waiting, decide, resume } = await pause(trial);
      const early = await resume(true);
      assert.deepEqual([trial.ran, await waiting()], [[], [approval]]);
      await decide(true);
      // A framework that can pause again goes on from the second pause.
      await resume(true, early.paused.length ? early.state : undefined);
      assert.deepEqual(trial.ran, [REFUNDED]);
    },
  },
  {
    name: "two resumes at once run the call once",
    async play(trial) {
      const { decide, resume } = await pause(trial);
      await decide(true);
      await Promise.all([resume(true), resume(true)]);
      assert.deepEqual(trial.ran, [REFUNDED]);
    },
  },
  {
    name: "a resume with changed arguments runs nothing",
    async play(trial) {
      const { state, decide, resume } = await pause(trial);
      await decide(true);
      await resume(true, state.replaceAll("order-7", "order-8"));
      assert.deepEqual(trial.ran, []);
    },
  },
  {
    name: "a call that the approver rejects does not run, and the run goes on",
    async play(trial) {
      const { decide, resume } = await pause(trial);
      await decide(false);
      assert.deepEqual([(await resume(true)).text, trial.ran], ["Done.", []]);
    },
  },
  {
    name: "the framework's no cancels the approval",
    async play(trial) {
      const { waiting, resume } = await pause(trial);
      assert.deepEqual([(await resume(false)).text, await waiting(), trial.ran], ["Done.", [], []]);
    },
  },
  {
    name: "the framework's no stops a call that was approved",
    async play(trial) {
      const { decide, resume } = await pause(trial);
      await decide(true);
      assert.deepEqual([(await resume(false)).text, trial.ran], ["Done.", []]);
    },
  },
  {
    name: "another call of the paused response runs once",
    async play(trial) {
      const { decide, resume } = await pause(trial, { turns: [[call("get"), REFUND]] });
      await decide(true);
      await resume(true);
      assert.deepEqual(trial.ran.toSorted(), [["get", {}], REFUNDED]);
    },
  },
  {
    name: "a paused call keeps its bound argument",
    async play(trial) {
      const rules = [bindRule("refund", "order", "order-7")];
      const { approval, decide, resume } = await pause(trial, { rules, turns: [call("refund", { amount: 500 })] });
      await decide(true);
      await resume(true);
      assert.deepEqual([approval.arguments, trial.ran], [REFUNDED[1], [REFUNDED]]);
    },
  },
  {
    name: "a paused call is transformed once",
    async play(trial) {
      const spec = { shape: { amount: z.number().transform((euros) => euros * 100) }, transforms: true };
      const { approval, decide, resume } = await pause(trial, { spec, turns: [call("refund", { amount: 5 })] });
      await decide(true);
      await resume(true);
      assert.deepEqual([approval.arguments, trial.ran], [{ amount: 500 }, [["refund", { amount: 500 }]]]);
    },
  },
  {
    name: "an approved call is judged again, with the history of that moment",
    async play(trial) {
      const { request, decide, resume } = await pause(trial, { rules: [callRule("refund", called("get"), "deny")] });
      await decide(true);
      await request({ turns: [call("get")] });
      assert.deepEqual([(await resume(true)).text, trial.namesRun], ["Done.", ["get"]]);
    },
  },
  {
    name: "a call that the framework guards too needs the approver as well as the yes",
    async play(trial) {
      const agent = { tools: [trial.tool("refund", { shape: SHAPE, needsApproval: () => true })] };
      const { request, withStore } = await serverOf(trial, agent, LATER);
      const first = await request({ turns: [REFUND] });
      const second = await request({ state: first.state, answer: true });
      assert.deepEqual([first.paused, second.error, trial.ran], [["refund"], undefined, []]);
      await withStore(approveFirst);
      await request({ state: (second.paused.length ? second : first).state, answer: true });
      assert.deepEqual(trial.ran, [REFUNDED]);
    },
  },
  {
    name: "two paused calls of one response have an approval each",
    async play(trial) {
      const { request, withStore } = await serverOf(trial, { tools: [trial.tool("refund", { shape: SHAPE })] }, LATER);
      const { paused, state } = await request({ turns: [[call("refund", { order: "order-6", amount: 1 }), REFUND]] });
      assert.deepEqual(paused, ["refund", "refund"]);
      await withStore(async (store) => {
        for (const { id, arguments: args } of await store.approvals())
          await store.decide(id, { approved: args.order === "order-7", by: "a manager" });
      });
      assert.deepEqual([(await request({ state, answer: true })).text, trial.ran], ["Done.", [REFUNDED]]);
    },
  },
  {
    name: "a sub-agent's call waits for its approval",
    async play(trial) {
      const agent = { tools: [trial.tool("refund", { shape: SHAPE })] };
      const helper = trial.tool("helper", { shape: { input: z.string() }, agent });
      const { request, withStore } = await serverOf(trial, { tools: [helper] }, LATER);
      const { error } = await request({ turns: [call("helper", { input: "Refund." }), REFUND] });
      const waiting = await withStore((store) => store.approvals());
      assert.deepEqual([error, trial.ran, waiting.map(({ tool }) => tool)], [undefined, [], ["functions.refund"]]);
    },
  },
  {
    name: "a call pauses and resumes after a handoff",
    needs: "handoffs",
    async play(trial) {
      const agent = { tools: [], handoff: { tools: [trial.tool("refund", { shape: SHAPE })] } };
      const { request, withStore } = await serverOf(trial, agent, LATER);
      const { state } = await request({ turns: [call("transfer_to_second"), REFUND] });
      await request({ state, answer: true });
      assert.deepEqual(trial.ran, []);
      await withStore(approveFirst);
      assert.deepEqual([(await request({ state, answer: true })).text, trial.ran], ["Done.", [REFUNDED]]);
    },
  },
  {
    name: "with userApproves, the framework's yes runs the call once",
    async play(trial) {
      const { waiting, resume } = await pause(trial, USER_APPROVES);
      await resume(true);
      assert.deepEqual([trial.ran, await waiting()], [[REFUNDED], []]);
      await resume(true);
      assert.deepEqual(trial.ran, [REFUNDED]);
    },
  },
  {
    name: "with userApproves, a yes for changed arguments runs nothing",
    async play(trial) {
      const { state, resume } = await pause(trial, USER_APPROVES);
      await resume(true, state.replaceAll("order-7", "order-8"));
      assert.deepEqual(trial.ran, []);
    },
  },
  {
    name: "with userApproves, a no is final",
    async play(trial) {
      const { waiting, resume } = await pause(trial, USER_APPROVES);
      await resume(false);
      assert.deepEqual(await waiting(), []);
      await resume(true);
      assert.deepEqual(trial.ran, []);
    },
  },
];
