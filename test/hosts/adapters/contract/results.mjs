// Scenarios about what the session and the model get from a call that has run.
import assert from "node:assert/strict";
import { called, callRule, serverOf } from "./server.mjs";
import { call, fail } from "./trial.mjs";

const LONG_TEXT = "A row. ".repeat(1000);
const SMALL_RESULTS = { toggles: { values: { maxResultBytes: 500 } } };

export const RESULTS = [
  {
    name: "each call has one event, which tells a result from a failure and a refusal",
    async play(trial) {
      const tools = [trial.tool("get"), trial.tool("crash", { execute: fail }), trial.tool("drop")];
      const server = await serverOf(trial, { tools }, { rules: [callRule("drop", called("get"), "deny")] });
      await server.request({ turns: [call("get"), call("crash"), call("drop")] });
      assert.deepEqual(
        server.calls.map(({ name, ran, result }) => [name, ran, result.isError ?? false]),
        [
          ["get", true, false],
          ["crash", true, true],
          ["drop", false, true],
        ],
      );
    },
  },
  {
    name: "a failure that an error handler masks is still a failure",
    needs: "error handlers",
    async play(trial) {
      const server = await serverOf(
        trial,
        { tools: [trial.tool("get", { execute: fail, onError: () => "Masked." })] },
        {},
      );
      await server.request({ turns: [call("get")] });
      assert.deepEqual([trial.reply, server.calls.map(({ result }) => result.isError)], ["Masked.", [true]]);
    },
  },
  ...Object.entries({ text: LONG_TEXT, JSON: { rows: LONG_TEXT } }).map(([kind, output]) => ({
    name: `a large ${kind} result is truncated`,
    async play(trial) {
      const server = await serverOf(trial, { tools: [trial.tool("get", { execute: () => output })] }, SMALL_RESULTS);
      await server.request({ turns: [call("get")] });
      assert.match(trial.reply, /^(?=.*A row).{100,1000}$/s);
    },
  })),
  {
    name: "a truncated result keeps its artifact",
    async play(trial) {
      const agent = { tools: [trial.tool("get", { summary: LONG_TEXT, execute: () => ({ rows: [1, 2] }) })] };
      const server = await serverOf(trial, agent, SMALL_RESULTS);
      const { outputs } = await server.request({ turns: [call("get")] });
      assert.deepEqual(outputs, [{ rows: [1, 2] }]);
      assert.match(trial.reply, /^A row.{100,1000}$/s);
    },
  },
];
