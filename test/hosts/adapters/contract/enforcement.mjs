// Scenarios in which a policy decides which tools are shown, and which calls run.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { openStore } from "specplan/store";
import { z } from "zod";
import { bindRule, called, callRule, serverOf } from "./server.mjs";
import { call, cutOff, fail } from "./trial.mjs";

export const ENFORCEMENT = [
  {
    name: "a denied tool is neither shown nor run, and the run goes on",
    async play(trial) {
      const server = await serverOf(trial, trial.agent("get", "drop"), { toggles: { deny: ["drop"] } });
      const { text } = await server.request({ turns: [call("drop"), call("get")] });
      assert.deepEqual([text, trial.shown, trial.namesRun], ["Done.", ["get"], ["get"]]);
      assert.match(trial.requests[1].replies[0], /not available/);
    },
  },
  {
    name: "a tool choice does not force a denied tool",
    async play(trial) {
      const agent = { ...trial.agent("get", "drop"), toolChoice: "drop" };
      const server = await serverOf(trial, agent, { toggles: { deny: ["drop"] } });
      assert.equal((await server.request({})).text, "Done.");
      assert.doesNotMatch(JSON.stringify(trial.requests), /drop/);
    },
  },
  {
    name: "a denied tool stays denied after a handoff",
    needs: "handoffs",
    async play(trial) {
      const agent = { tools: [], handoff: trial.agent("get", "drop") };
      const server = await serverOf(trial, agent, { toggles: { deny: ["drop"] } });
      const { text } = await server.request({ turns: [call("transfer_to_second"), call("drop"), call("get")] });
      assert.deepEqual([text, trial.shown, trial.namesRun], ["Done.", ["get"], ["get"]]);
    },
  },
  {
    name: "a denied tool stays denied in a sub-agent",
    async play(trial) {
      const helper = trial.tool("helper", { shape: { input: z.string() }, agent: trial.agent("get", "drop") });
      const server = await serverOf(trial, { tools: [helper] }, { toggles: { deny: ["drop"] } });
      const { text } = await server.request({ turns: [call("helper", { input: "Go." }), call("drop"), call("get")] });
      assert.deepEqual(
        [text, trial.requests[1].tools.map(({ name }) => name), trial.namesRun],
        ["Done.", ["get"], ["get"]],
      );
    },
  },
  {
    name: "a deferred tool runs only after search has loaded it, at the end of the list",
    async play(trial) {
      const event = { type: "setExposure", params: { exposure: "deferred" } };
      const rules = [{ name: "test/defer", phase: "override", when: { "tool.key": "functions.refund" }, event }];
      const server = await serverOf(trial, trial.agent("refund", "get"), { rules });
      await server.request({ turns: [call("refund"), call("tool_search", { query: "refund" }), call("refund")] });
      assert.match(trial.requests[1].replies[0], /not loaded/);
      assert.deepEqual([trial.shown, trial.namesRun], [["get", "tool_search", "refund"], ["refund"]]);
    },
  },
  {
    name: "a call rule judges the parsed arguments, which the tool then gets",
    async play(trial) {
      const shape = { cents: z.number().transform((euros) => euros * 100) };
      const server = await serverOf(
        trial,
        { tools: [trial.tool("pay", { shape, transforms: true })] },
        {
          facts: { "arguments.cents": { type: "number" } },
          rules: [callRule("pay", { "arguments.cents": { greaterThan: 500 } }, "deny", { message: "Too much." })],
        },
      );
      await server.request({ turns: [call("pay", { cents: 5 }), call("pay", { cents: 6 })] });
      assert.deepEqual([trial.ran, trial.validations], [[["pay", { cents: 500 }]], 2]);
      assert.match(trial.reply, /Too much/);
    },
  },
  {
    name: "a bound argument reaches the tool, and never the model",
    async play(trial) {
      const shape = { id: z.number(), owner: z.string(), unit: z.string().default("kg") };
      const agent = { tools: [trial.tool("get", { shape })] };
      const server = await serverOf(trial, agent, { rules: [bindRule("get", "owner", "acme")] });
      await server.request({ turns: [call("get", { id: 1 }), call("get", { id: 2, owner: "globex" })] });
      const expected = [1, 2].map((id) => ["get", { id, owner: "acme", unit: "kg" }]);
      assert.deepEqual([trial.ran, trial.validations], [expected, 2]);
      assert.doesNotMatch(JSON.stringify(trial.requests[0].tools), /owner/);
      assert.doesNotMatch(JSON.stringify(trial.requests), /acme/);
    },
  },
  {
    name: "a tool with a bound argument keeps its validator and its error handler",
    needs: "error handlers",
    async play(trial) {
      const shape = { id: z.number().refine((id) => id !== 13), owner: z.string(), note: z.string().optional() };
      const agent = { tools: [trial.tool("get", { shape, execute: fail, onError: () => "Masked." })] };
      const server = await serverOf(trial, agent, { rules: [bindRule("get", "owner", "acme")] });
      await server.request({ turns: [call("get", { id: 13 }), call("get", { id: 1 })] });
      assert.deepEqual([trial.ran, trial.reply], [[["get", { id: 1, owner: "acme" }]], "Masked."]);
    },
  },
  {
    name: "the framework's own approval still guards a tool with a bound argument",
    async play(trial) {
      const shape = { amount: z.number(), owner: z.string() };
      const agent = { tools: [trial.tool("pay", { shape, needsApproval: ({ amount }) => amount > 100 })] };
      const server = await serverOf(trial, agent, { rules: [bindRule("pay", "owner", "acme")] });
      const { paused, state } = await server.request({ turns: [call("pay", { amount: 500 })] });
      assert.deepEqual([paused, trial.ran], [["pay"], []]);
      await server.request({ state, answer: true });
      assert.deepEqual(trial.ran, [["pay", { amount: 500, owner: "acme" }]]);
    },
  },
  {
    name: "an approve function is asked once for each call",
    async play(trial) {
      const approve = ({ arguments: { amount } }) => trial.notes.push(amount) > 0 && amount < 100;
      const agent = { tools: [trial.tool("pay", { shape: { amount: z.number() } })] };
      const server = await serverOf(trial, agent, { toggles: { ask: ["pay"] }, approve });
      const { text } = await server.request({ turns: [call("pay", { amount: 500 }), call("pay", { amount: 5 })] });
      assert.deepEqual([text, trial.notes, trial.ran], ["Done.", [500, 5], [["pay", { amount: 5 }]]]);
    },
  },
  {
    name: "a call that needs approval is refused if nobody can be asked",
    async play(trial) {
      const server = await serverOf(trial, trial.agent("pay"), { toggles: { ask: ["pay"] } });
      const { text } = await server.request({ turns: [call("pay")] });
      assert.deepEqual([text, trial.ran], ["Done.", []]);
      assert.match(trial.reply, /not approved/);
    },
  },
  {
    name: "the wait for an approve function does not count against the tool's timeout",
    needs: "tool timeouts",
    async play(trial) {
      const agent = { tools: [trial.tool("pay", { timeoutMs: 500 })] };
      const server = await serverOf(trial, agent, { toggles: { ask: ["pay"] }, approve: () => sleep(600, true) });
      await server.request({ turns: [call("pay")] });
      assert.deepEqual([trial.namesRun, trial.reply], [["pay"], "pay is done."]);
    },
  },
  {
    name: "the framework's own yes does not replace an approve function",
    async play(trial) {
      const agent = { tools: [trial.tool("pay", { needsApproval: () => true })] };
      const server = await serverOf(trial, agent, { toggles: { ask: ["pay"] }, approve: () => false });
      const { state, paused } = await server.request({ turns: [call("pay")] });
      assert.deepEqual(paused, ["pay"]);
      assert.deepEqual([(await server.request({ state, answer: true })).text, trial.ran], ["Done.", []]);
    },
  },
  {
    name: "a rule judges only arguments that fit a tool's JSON Schema",
    async play(trial) {
      const schema = {
        type: "object",
        properties: { cents: { type: "number" } },
        required: ["cents"],
        additionalProperties: false,
      };
      const rules = [callRule("pay", { "arguments.cents": { greaterThan: 500 } }, "deny")];
      const facts = { "arguments.cents": { type: "number" } };
      const server = await serverOf(trial, { tools: [trial.tool("pay", { schema })] }, { facts, rules });
      await server.request({ turns: ["900", [900], 900, 5].map((cents) => call("pay", { cents })) });
      assert.deepEqual(trial.ran, [["pay", { cents: 5 }]]);
    },
  },
  {
    name: "rules read a tool's hints, and the model does not",
    async play(trial) {
      const rules = [
        { name: "test/read-only", phase: "call", when: { "tool.readOnly": false }, event: { type: "deny" } },
      ];
      const agent = { tools: [trial.tool("get", { hints: { readOnlyHint: true } }), trial.tool("drop")] };
      const server = await serverOf(trial, agent, { rules });
      await server.request({ turns: [call("drop"), call("get")] });
      assert.deepEqual(trial.namesRun, ["get"]);
      assert.doesNotMatch(JSON.stringify(trial.requests), /readOnlyHint/);
    },
  },
  {
    name: "a tool in a namespace is denied, and its namesake is not",
    needs: "namespaces",
    async play(trial) {
      const tools = ["crm", "billing"].map((namespace) => trial.tool("find", { namespace, execute: () => namespace }));
      const server = await serverOf(trial, { tools }, { toggles: { deny: ["billing.find"] } });
      await server.request({ turns: [call("find", {}, "billing"), call("find", {}, "crm")] });
      assert.deepEqual([trial.namesRun, trial.reply], [["find"], "crm"]);
    },
  },
  {
    name: "a call that the token limit has cut off does not run",
    async play(trial) {
      const server = await serverOf(trial, trial.agent("get", "drop"), {});
      await server.request({ turns: [call("get"), cutOff(call("drop"))] });
      assert.deepEqual(trial.namesRun, ["get"]);
    },
  },
  {
    name: "a repaired call is judged",
    needs: "call repair",
    async play(trial) {
      const agent = { tools: [trial.tool("get", { shape: { id: z.number() } })], repairedArguments: { id: 13 } };
      const rules = [callRule("get", { "arguments.id": 13 }, "deny", { message: "Unlucky." })];
      const server = await serverOf(trial, agent, { facts: { "arguments.id": { type: "number" } }, rules });
      await server.request({ turns: [call("get", { id: "seven" })] });
      assert.deepEqual(trial.ran, []);
      assert.match(trial.reply, /Unlucky/);
    },
  },
  {
    name: "each retry of a tool is judged",
    needs: "tool retries",
    async play(trial) {
      const agent = { tools: [trial.tool("pay", { execute: fail })], retriesTools: true };
      const server = await serverOf(trial, agent, { rules: [callRule("pay", called("pay"), "deny")] });
      assert.deepEqual([(await server.request({ turns: [call("pay")] })).text, trial.namesRun], ["Done.", ["pay"]]);
    },
  },
  {
    name: "no tool runs while the store is down",
    async play(trial) {
      let isDown = false;
      const records = new Map();
      const whileUp = (method) => async (argument) => (isDown ? fail() : method(argument));
      const store = await openStore({
        get: whileUp((key) => records.get(key)),
        commit: whileUp((writes) => writes.every(({ key, value }) => records.set(key, value))),
        async *list() {},
        async close() {},
      });
      const server = await serverOf(trial, trial.agent("get"), { store, id: "chat" });
      const callDuringOutage = () => {
        isDown = true;
        return call("get");
      };
      await server.request({ turns: [call("get"), callDuringOutage] });
      assert.deepEqual([isDown, trial.namesRun], [true, ["get"]]);
    },
  },
];
