// Scenarios in which a Code Mode script calls the agent's own tools. The framework sees only the call to `exec`.
import assert from "node:assert/strict";
import { z } from "zod";
import { called, callRule, serverOf } from "./server.mjs";
import { call, fail } from "./trial.mjs";

const CODE_MODE = { values: { toolMode: "code_mode" } };

/** A script that prints the result of the expression, or its error. */
const script = (expression) =>
  call("exec", { code: `try { text(await ${expression}) } catch (error) { text(error) }` });

/** Runs a script that calls the tool `get`, and returns all that the model has then read. */
async function callFromScript(trial, spec) {
  const server = await serverOf(trial, { tools: [trial.tool("get", spec)] }, { toggles: CODE_MODE });
  const { text } = await server.request({ turns: [script("tools.get({})")] });
  assert.deepEqual([text, server.calls.at(-1).name, server.calls.at(-1).ran], ["Done.", "exec", true]);
  return JSON.stringify(trial.requests);
}

export const SCRIPTS = [
  {
    name: "a script's call is parsed once, and enters the history",
    async play(trial) {
      const shape = { cents: z.number().transform((euros) => euros * 100) };
      const agent = { tools: [trial.tool("read", { shape, transforms: true }), trial.tool("send")] };
      const rules = [callRule("send", called("read"), "deny")];
      const server = await serverOf(trial, agent, { toggles: CODE_MODE, rules });
      await server.request({ turns: [script("tools.read({ cents: 5 })")] });
      assert.deepEqual([trial.ran, trial.validations, trial.reply], [[["read", { cents: 500 }]], 1, "read is done."]);
      await server.request({ turns: [script("tools.read({ cents: 5 })"), call("send")] });
      assert.deepEqual(trial.namesRun, ["read", "read"]);
    },
  },
  {
    name: "a script may leave out a defaulted parameter",
    async play(trial) {
      await callFromScript(trial, { shape: { unit: z.string().default("kg") } });
      assert.deepEqual(trial.ran, [["get", { unit: "kg" }]]);
    },
  },
  {
    name: "a script does not reach a tool that needs the framework's own approval",
    async play(trial) {
      await callFromScript(trial, { needsApproval: () => true });
      assert.deepEqual(trial.ran, []);
    },
  },
  {
    name: "a script does not reach a tool that the framework's own filter hides",
    async play(trial) {
      await callFromScript(trial, { isInactive: true });
      assert.deepEqual(trial.ran, []);
    },
  },
  {
    name: "a script does not read an output that only the host gets",
    async play(trial) {
      assert.doesNotMatch(
        await callFromScript(trial, { summary: "One row.", execute: () => ({ row: "hunter2" }) }),
        /hunter2/,
      );
    },
  },
  {
    name: "a script does not read an error that a handler masks",
    needs: "error handlers",
    async play(trial) {
      assert.doesNotMatch(await callFromScript(trial, { execute: fail, onError: () => "Masked." }), /hunter2/);
    },
  },
];
