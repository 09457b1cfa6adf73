// Scenarios in which a rule redacts, withholds or labels a result.
import assert from "node:assert/strict";
import { z } from "zod";
import { callRule, resultRule, serverOf } from "./server.mjs";
import { call, fail } from "./trial.mjs";

const REDACT = resultRule("get", {}, "redact", { pattern: "hunter\\d", fields: ["pin"] });
const WITHHOLD = resultRule("get", {}, "withhold", { message: "Ask a person." });
const LABEL = resultRule("get", {}, "label", { name: "private" });
const NOT_IF_PRIVATE = callRule("send", { "conversation.labels": { contains: "private" } }, "deny");
const SCRIPT = call("exec", { code: "try { text(await tools.get({})) } catch (error) { text(error) }" });
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";

const user = () => ({ name: "Ann", pin: "SN-70412", note: "Her PIN is SN-70412.", logins: [{ password: "hunter2" }] });

/** The ways in which a tool can give its data. */
const OUTPUTS = {
  text: { execute: () => "The password is hunter2." },
  JSON: { execute: user },
  "large JSON": { execute: () => ({ ...user(), rows: "A row. ".repeat(20_000) }) },
  "an output that only the host gets": { summary: "One user.", execute: user },
  "a summary": { summary: "The password is hunter2.", execute: () => ({ rows: 1 }) },
  "a thrown error": { execute: fail },
  "an error's properties": { execute: () => Promise.reject(Object.assign(new Error("No."), { body: user() })) },
  "a handled error": { needs: "error handlers", execute: fail, onError: (error) => `Failed: ${error.message}` },
  "the run's final output": { endsRun: true, execute: user },
  "preliminary outputs": {
    needs: "streamed outputs",
    isGenerator: true,
    async *execute() {
      yield "The password is hunter";
      yield user();
      return user();
    },
  },
};

/** Checks everything that the model, the framework's callbacks, streams and state, and the session's events got. */
const assertNoLeak = (trial, server, ...results) =>
  assert.doesNotMatch(
    JSON.stringify([trial.requests, results, server.calls.map(({ result }) => result)]),
    /.{0,80}(hunter|70412)/,
  );

export const RESULT_RULES = [
  ...Object.entries(OUTPUTS).flatMap(([kind, { needs, ...spec }]) =>
    [REDACT, WITHHOLD].map((rule) => ({
      name: `${rule.event.type} covers ${kind}`,
      needs,
      async play(trial) {
        const server = await serverOf(trial, { tools: [trial.tool("get", spec)] }, { rules: [rule] });
        const first = await server.request({ turns: [call("get")] });
        const next = await server.request({ state: first.state });
        assert.deepEqual([trial.namesRun, first.error, next.text], [["get"], undefined, "Done."]);
        assertNoLeak(trial, server, first, next);
        if (rule === WITHHOLD) assert.match(trial.reply, /The tool ran.*Ask a person/);
      },
    })),
  ),
  ...[REDACT, WITHHOLD].flatMap((rule) =>
    ["JSON", "a thrown error"].map((kind) => ({
      name: `${rule.event.type} covers ${kind} in a script`,
      async play(trial) {
        const policy = { rules: [rule], toggles: { values: { toolMode: "code_mode" } } };
        const server = await serverOf(trial, { tools: [trial.tool("get", OUTPUTS[kind])] }, policy);
        assertNoLeak(trial, server, await server.request({ turns: [SCRIPT] }));
        assert.deepEqual(trial.namesRun, ["get"]);
      },
    })),
  ),
  {
    name: "redacted JSON keeps its shape",
    async play(trial) {
      const server = await serverOf(trial, { tools: [trial.tool("get", { execute: user })] }, { rules: [REDACT] });
      await server.request({ turns: [call("get")] });
      const { name, logins, ...rest } = JSON.parse(trial.reply);
      assert.deepEqual([name, Object.keys(rest), Object.keys(logins[0])], ["Ann", ["pin", "note"], ["password"]]);
    },
  },
  {
    name: "a pattern does not damage an image, and a withheld image is gone",
    async play(trial) {
      const agent = { tools: [trial.tool("get", { isImage: true, execute: () => PNG })] };
      for (const rule of [resultRule("get", {}, "redact", { pattern: "AAAA" }), WITHHOLD]) {
        await (await serverOf(trial, agent, { rules: [rule] })).request({ turns: [call("get")] });
        assert.equal(JSON.stringify(trial.requests.at(-1)).includes(PNG), rule !== WITHHOLD);
      }
    },
  },
  {
    name: "a rule reads the fields of the tool's output",
    async play(trial) {
      const get = trial.tool("get", { shape: { level: z.string() }, execute: ({ level }) => ({ level }) });
      const rules = [resultRule("get", { "result.level": "secret" }, "withhold")];
      const server = await serverOf(trial, { tools: [get] }, { rules, facts: { "result.level": { type: "string" } } });
      await server.request({ turns: [call("get", { level: "open" }), call("get", { level: "secret" })] });
      assert.deepEqual(JSON.parse(trial.requests.at(-1).replies[0]), { level: "open" });
      assert.match(trial.reply, /withholds/);
    },
  },
  {
    name: "a rule covers a sub-agent's answer",
    async play(trial) {
      const get = trial.tool("get", { shape: { input: z.string() }, agent: trial.agent("read") });
      const server = await serverOf(trial, { tools: [get] }, { rules: [WITHHOLD] });
      await server.request({ turns: [call("get", { input: "Read." }), call("read"), []] });
      assert.match(trial.reply, /Ask a person/);
    },
  },
  ...["text", "a thrown error", "the run's final output"].map((kind) => ({
    name: `a label from ${kind} holds on the next request`,
    async play(trial) {
      const agent = { tools: [trial.tool("get", OUTPUTS[kind]), trial.tool("send")] };
      const server = await serverOf(trial, agent, { rules: [LABEL, NOT_IF_PRIVATE], hasStore: true });
      const { state } = await server.request({ turns: [call("send"), call("get")] });
      await server.request({ state, turns: [call("send")] });
      assert.deepEqual(trial.namesRun, ["send", "get"]);
    },
  })),
  {
    name: "without a store, a label is in doubt on the next request",
    async play(trial) {
      const server = await serverOf(trial, trial.agent("get", "send"), { rules: [LABEL, NOT_IF_PRIVATE] });
      const { state } = await server.request({ turns: [call("get")] });
      await server.request({ state, turns: [call("send")] });
      assert.deepEqual(trial.namesRun, ["get"]);
    },
  },
];
