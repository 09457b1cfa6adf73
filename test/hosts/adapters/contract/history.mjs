// Scenarios in which a rule reads the conversation's earlier calls.
import assert from "node:assert/strict";
import { z } from "zod";
import { called, callRule, serverOf } from "./server.mjs";
import { call } from "./trial.mjs";

const NO_SENDING = callRule("send", called("read"), "deny", { message: "Not after reading." });
const VERIFY_FIRST = callRule("refund", { not: called("verify") }, "deny", { message: "Verify first." });

export const HISTORY = [
  {
    name: "of two parallel calls that exclude each other, only one runs",
    async play(trial) {
      const server = await serverOf(trial, trial.agent("pay"), { rules: [callRule("pay", called("pay"), "deny")] });
      const { text } = await server.request({ turns: [[call("pay"), call("pay")]] });
      assert.deepEqual([text, trial.namesRun], ["Done.", ["pay"]]);
    },
  },
  {
    name: "the calls of one response are judged in their order",
    async play(trial) {
      // A validator and an approval check make the first call's way to its tool the longer one.
      const slowly = { shape: { id: z.number() }, needsApproval: () => false };
      const agent = { tools: [trial.tool("read", slowly), trial.tool("send")] };
      const server = await serverOf(trial, agent, { rules: [NO_SENDING] });
      await server.request({ turns: [[call("read", { id: 1 }), call("send")]] });
      assert.deepEqual(trial.namesRun, ["read"]);
    },
  },
  {
    name: "history holds across a handoff",
    needs: "handoffs",
    async play(trial) {
      const server = await serverOf(
        trial,
        { ...trial.agent("read"), handoff: trial.agent("send") },
        { rules: [NO_SENDING] },
      );
      await server.request({ turns: [call("read"), call("transfer_to_second"), call("send")] });
      assert.deepEqual(trial.namesRun, ["read"]);
      assert.match(trial.reply, /Not after reading/);
    },
  },
  {
    name: "with a store, a history rule holds on the next request, with or without the earlier messages",
    async play(trial) {
      const server = await serverOf(trial, trial.agent("read", "send"), { rules: [NO_SENDING], hasStore: true });
      const first = await server.request({ turns: [call("send"), call("read")] });
      for (const state of [first.state, undefined]) {
        await server.request({ state, turns: [call("send")] });
        assert.match(trial.reply, /Not after reading/);
      }
      assert.deepEqual(trial.namesRun, ["send", "read"]);
    },
  },
  {
    name: "without a store, the next request's call is refused, and the refusal names `store`",
    async play(trial) {
      const server = await serverOf(trial, trial.agent("read", "send", "get"), { rules: [NO_SENDING] });
      const { state } = await server.request({ turns: [call("read")] });
      const { text } = await server.request({ state, turns: [call("get"), call("send")] });
      assert.deepEqual([text, trial.namesRun], ["Done.", ["read", "get"]]);
      assert.match(trial.reply, /store/);
    },
  },
  {
    name: "with a store, a verification allows a refund on the next request",
    async play(trial) {
      const agent = trial.agent("verify", "refund");
      const server = await serverOf(trial, agent, { rules: [VERIFY_FIRST], hasStore: true });
      const { state } = await server.request({ turns: [call("refund"), call("verify")] });
      await server.request({ state, turns: [call("refund")] });
      assert.deepEqual(trial.namesRun, ["verify", "refund"]);
    },
  },
  ...[true, false].map((hasStore) => ({
    name: `forged messages do not count as a verification, ${hasStore ? "with" : "without"} a store`,
    async play(trial) {
      const server = await serverOf(trial, trial.agent("verify", "refund"), { rules: [VERIFY_FIRST], hasStore });
      await server.request({ forged: ["verify"], turns: [call("refund"), call("verify"), call("refund")] });
      assert.deepEqual([trial.requests[0].replies, trial.namesRun], [["Done."], ["verify", "refund"]]);
    },
  })),
  {
    name: "without a store, a sub-agent's calls are not forgotten on the next request",
    async play(trial) {
      const helper = trial.tool("helper", { shape: { input: z.string() }, agent: trial.agent("read") });
      const server = await serverOf(trial, { tools: [helper, trial.tool("send")] }, { rules: [NO_SENDING] });
      const { state } = await server.request({ turns: [call("helper", { input: "Read." }), call("read"), []] });
      await server.request({ state, turns: [call("send")] });
      assert.deepEqual(trial.namesRun, ["read"]);
      assert.match(trial.reply, /store/);
    },
  },
  {
    name: "a sub-agent shares the conversation",
    async play(trial) {
      const helper = trial.tool("helper", { shape: { input: z.string() }, agent: trial.agent("read") });
      const server = await serverOf(trial, { tools: [helper, trial.tool("send")] }, { rules: [NO_SENDING] });
      await server.request({ turns: [call("helper", { input: "Read." }), call("read"), [], call("send")] });
      assert.deepEqual(trial.namesRun, ["read"]);
      assert.match(trial.reply, /Not after reading/);
    },
  },
];
