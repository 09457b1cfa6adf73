// Scenarios in which a rule reads a count, a sum or an earlier result.
import assert from "node:assert/strict";
import { z } from "zod";
import { callRule, serverOf } from "./server.mjs";
import { call, fail } from "./trial.mjs";

const facts = {
  paid: { type: "number", calls: "functions.pay", sum: "arguments.amount" },
  status: { type: "string", calls: "functions.get", from: "result.status" },
};
const overLimit = (type) => ({ facts, rules: [callRule("pay", { paid: { greaterThan: 100 } }, type)] });
const ONLY_IF_OPEN = { facts, rules: [callRule("cancel", { status: { notEqual: "open" } }, "deny")] };

const payer = (trial, more) => ({ tools: [trial.tool("pay", { shape: { amount: z.number() }, ...more })] });
const pay = (...amounts) => amounts.map((amount) => call("pay", { amount }));
const paidIn = (trial) => trial.ran.map(([, { amount }]) => amount);

export const HISTORY_FACTS = [
  {
    name: "parallel calls cannot pass a sum together",
    async play(trial) {
      const server = await serverOf(trial, payer(trial), overLimit("deny"));
      await server.request({ turns: [pay(60, 50, 40, 1)] });
      assert.deepEqual(paidIn(trial), [60, 40]);
    },
  },
  {
    name: "an approval is asked only for the call that passes a limit",
    async play(trial) {
      const asked = [];
      const approve = ({ arguments: { amount } }) => (asked.push(amount), false);
      const server = await serverOf(trial, payer(trial), { ...overLimit("ask"), approve });
      await server.request({ turns: [pay(60, 50, 40)] });
      assert.deepEqual([asked, paidIn(trial)], [[50], [60, 40]]);
    },
  },
  {
    name: "a run pauses only for the call that passes a limit, and each call counts once",
    async play(trial) {
      const rules = [...overLimit("ask").rules, callRule("pay", { paid: { greaterThan: 120 } }, "deny")];
      const server = await serverOf(trial, payer(trial), {
        facts,
        rules,
        hasStore: true,
        approve: "later",
        options: { userApproves: true },
      });
      const first = await server.request({ turns: [pay(60, 50)] });
      assert.deepEqual(first.paused, ["pay"]);
      const second = await server.request({ state: first.state, answer: true, turns: [pay(11), pay(10)] });
      assert.deepEqual([paidIn(trial), second.paused], [[60, 50], ["pay"]]);
    },
  },
  {
    name: "a call that the framework's own approval has paused counts once",
    async play(trial) {
      const agent = payer(trial, { needsApproval: ({ amount }) => amount > 50 });
      const server = await serverOf(trial, agent, { ...overLimit("deny"), hasStore: true });
      const { state } = await server.request({ turns: [pay(60)] });
      await server.request({ state, answer: true, turns: [pay(40), pay(1)] });
      assert.deepEqual(paidIn(trial), [60, 40]);
    },
  },
  {
    name: "a retry of the model's request books nothing",
    async play(trial) {
      const server = await serverOf(trial, { ...payer(trial), retriesModel: true }, overLimit("deny"));
      await server.request({ turns: [pay(60), new Error("Busy."), pay(40), pay(1)] });
      assert.deepEqual(paidIn(trial), [60, 40]);
    },
  },
  ...[true, false].map((hasStore) => ({
    name: `on the next request a sum is ${hasStore ? "exact with" : "unknown without"} a store`,
    async play(trial) {
      const server = await serverOf(trial, payer(trial), { ...overLimit("deny"), hasStore });
      const { state } = await server.request({ turns: [pay(60)] });
      await server.request({ state, turns: [pay(41), pay(40)] });
      assert.deepEqual(paidIn(trial), hasStore ? [60, 40] : [60]);
    },
  })),
  {
    name: "a fact reads the latest result, and a failure is no result",
    async play(trial) {
      const outputs = [{ status: "closed" }, undefined, { status: "open" }];
      const get = trial.tool("get", { execute: () => outputs.shift() ?? fail(), onError: () => '{"status":"open"}' });
      const server = await serverOf(trial, { tools: [get, trial.tool("cancel")] }, ONLY_IF_OPEN);
      await server.request({ turns: outputs.flatMap(() => [call("get"), call("cancel")]) });
      assert.deepEqual(trial.namesRun, ["get", "get", "get", "cancel"]);
    },
  },
];
