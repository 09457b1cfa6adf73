// Result rules, history facts and the user's words, where OpenAI Agents differs from the other frameworks.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  Agent,
  applyPatchTool,
  codeInterpreterTool,
  computerTool,
  handoff,
  RunState,
  setTraceProcessors,
  setTracingDisabled,
  shellTool,
  tool,
  Runner,
} from "@openai/agents";
import { withPolicy } from "specplan/openai-agents";
import { z } from "zod";
import { call, finish, modelOf, plain, repliesIn, runNamed, runWith } from "./openai-agents-support.mjs";
import {
  ANN,
  assertNoLeak,
  BOB,
  EVE,
  NO_STRANGERS,
  onlyIfOpen,
  RATE_LIMIT,
  redacting,
  sessionUnder,
  withholding,
} from "./rules-support.mjs";

const send = tool({ name: "send", description: "", parameters: z.object({ to: z.string() }), execute: () => "Sent." });
const sending = (...addresses) => addresses.map((to) => call("send", { to }));
const user = { pin: "SN-70412", password: "hunter2" };
const answer = (text) => ({
  type: "message",
  role: "assistant",
  status: "completed",
  content: [{ type: "output_text", text }],
});
const fail = () => Promise.reject(new Error("hunter2"));

const serverOf = (result, more) => ({
  name: "shop",
  listTools: async () => [{ name: "get", inputSchema: { type: "object" } }],
  callTool: async () =>
    Object.defineProperties([...result.content], {
      structuredContent: { value: result.structuredContent },
      isError: { value: result.isError },
    }),
  callToolResult: async () => result,
  ...more,
});
const MCP_RESULT = {
  content: [
    { type: "text", text: "PIN SN-70412." },
    { type: "resource", resource: { uri: "a:b", text: "hunter2" } },
  ],
  structuredContent: user,
};

const shellCall = { type: "shell_call", callId: "s", status: "completed", action: { commands: ["env"] } };
const shellOf = (run) => ({ tools: [shellTool({ name: "get", shell: { run } })], step: shellCall });
const exited = (stdout, exitCode) => ({ stdout, stderr: "", outcome: { type: "exit", exitCode } });

const AGENTS = {
  "text beside an image": {
    tools: [
      plain("get", () => [
        { type: "text", text: "hunter2" },
        { type: "image", image: "https://example.com/hunter3.png" },
      ]),
    ],
  },
  "an output schema": {
    tools: [plain("get", () => user, { outputSchema: z.object({ pin: z.string(), password: z.string() }) })],
  },
  "an error function": { tools: [plain("get", fail, { errorFunction: (_, error) => error.message })] },
  "an output guardrail": {
    tools: [
      plain("get", () => user, {
        outputGuardrails: [
          { name: "g", run: async ({ output }) => ({ behavior: { type: "allow" }, outputInfo: output }) },
        ],
      }),
    ],
  },
  "an MCP tool": { mcpServers: [serverOf(MCP_RESULT)] },
  "an MCP tool's custom data": {
    mcpServers: [
      serverOf(MCP_RESULT, {
        useStructuredContent: true,
        customDataExtractor: ({ structuredContent }) => structuredContent,
      }),
    ],
  },
  "the shell": shellOf(async () => ({ output: [exited("hunter2", 0)], providerData: user })),
  "a shell that throws": shellOf(fail),
  "the patch tool": {
    tools: [
      applyPatchTool({ name: "get", editor: { deleteFile: async () => ({ status: "failed", output: "hunter2" }) } }),
    ],
    step: { type: "apply_patch_call", callId: "p", status: "completed", operation: { type: "delete_file", path: "a" } },
  },
};

/** The spans of all runs. No exporter is left, so they stay in this process. */
const spans = [];
const ignore = async () => {};
setTraceProcessors([
  {
    onSpanEnd: async (span) => void spans.push(span.toJSON()),
    onSpanStart: ignore,
    onTraceStart: ignore,
    onTraceEnd: ignore,
    shutdown: ignore,
    forceFlush: ignore,
  },
]);
setTracingDisabled(false);

for (const [kind, { step = call("get"), ...config }] of Object.entries(AGENTS)) {
  for (const layerOf of [redacting, withholding]) {
    test(`${layerOf.name} holds for ${kind}, in the run's state and trace`, async () => {
      const { session, ran } = await sessionUnder(layerOf("get"));
      const model = modelOf(step);
      spans.length = 0;
      const result = await new Runner({ tracingDisabled: false }).run(
        withPolicy(session, new Agent({ name: "A", model, ...config })),
        "Go.",
      );
      assert.deepEqual([ran, result.finalOutput, spans.length > 0], [["get"], "Done.", true]);
      assertNoLeak(
        model.requests.map(({ input }) => input),
        result.state.toString(),
        spans,
      );
    });
  }
}

test("an error that ends the run is masked", async () => {
  const { session } = await sessionUnder(redacting("get"));
  const error = await runWith(session, {
    model: modelOf(call("get")),
    tools: [plain("get", fail, { errorFunction: null })],
  }).catch((thrown) => thrown);
  assert.equal(error.name, "ToolCallError");
  assertNoLeak(error.message, error.error);
});

test("a withheld screenshot is blank", async () => {
  const actions = "click doubleClick drag keypress move scroll type wait".split(" ").map((name) => [name, ignore]);
  const computer = {
    ...Object.fromEntries(actions),
    environment: "mac",
    dimensions: [1, 1],
    screenshot: async () => "hunter2",
  };
  const model = modelOf({ type: "computer_call", callId: "k", status: "completed", action: { type: "screenshot" } });
  const { session, ran } = await sessionUnder(withholding("get"));
  assertNoLeak(repliesIn(await runWith(session, { model, tools: [computerTool({ name: "get", computer })] })));
  assert.deepEqual(ran, ["get"]);
});

test("an agent's answer after a pause passes the rules, and its pause is no result", async () => {
  const { facts, rules } = onlyIfOpen("functions.get");
  const gathered = { seen: { type: "string[]", calls: "functions.get", gather: ["result.status"] } };
  const { session, ran } = await sessionUnder({
    facts: { ...facts, ...gathered },
    rules: [...rules, ...redacting("get").rules],
  });
  const innerModel = modelOf(call("read"), answer(JSON.stringify({ status: "open", ...user })));
  const inner = new Agent({ name: "B", model: innerModel, tools: [plain("read", undefined, { needsApproval: true })] });
  const tools = [withPolicy(session, inner).asTool({ toolName: "get" }), plain("cancel")];
  const agent = withPolicy(
    session,
    new Agent({ name: "A", model: modelOf(call("get", { input: "Go." }), call("cancel")), tools }),
  );
  const state = await RunState.fromString(agent, (await finish(agent)).state.toString());
  state.approve(state.getInterruptions()[0]);
  assertNoLeak(repliesIn(await finish(agent, state)));
  assert.deepEqual(ran, ["get", "read", "cancel"]);
});

const OPEN = { content: [{ type: "text", text: "Found." }], structuredContent: { status: "open" } };

for (const [kind, key, { step = call("get"), tools = [], mcpServers }, isResult] of [
  ["structured content", "shop/get", { mcpServers: [serverOf(OPEN)] }, true],
  ["an MCP error", "shop/get", { mcpServers: [serverOf({ ...OPEN, isError: true })] }, false],
  ["a command's output", "functions.get", shellOf(async () => ({ output: [exited('{"status":"open"}', 0)] })), true],
  ["a command that fails", "functions.get", shellOf(async () => ({ output: [exited('{"status":"open"}', 1)] })), false],
]) {
  test(`a fact reads the tool's data: ${kind}`, async () => {
    const { session, ran } = await sessionUnder(onlyIfOpen(key));
    await runWith(session, { model: modelOf(step, call("cancel")), tools: [...tools, plain("cancel")], mcpServers });
    assert.deepEqual(ran, isResult ? ["get", "cancel"] : ["get"]);
  });
}

test("a hosted call counts towards a rate limit, and puts no label in doubt", async () => {
  const { session, ran } = await sessionUnder(RATE_LIMIT);
  const model = modelOf([
    { type: "hosted_tool_call", name: "code_interpreter_call", status: "completed" },
    ...sending("a", "b", "c"),
  ]);
  await runWith(session, { model, tools: [codeInterpreterTool(), send, plain("read")] });
  assert.deepEqual([model.shown.length, ran], [3, ["a", "b"]]);
});

test("a hosted tool is left out if a fact counts it, and the adapter cannot see its calls", async () => {
  const { session, ran } = await sessionUnder(RATE_LIMIT);
  const model = modelOf(sending("a"));
  await runNamed(session, { model, tools: [codeInterpreterTool(), send] });
  assert.deepEqual([model.shown, ran], [["send"], ["a"]]);
});

test("a hosted tool is left out if a result rule could fire for it", async () => {
  const model = modelOf();
  await runWith((await sessionUnder(redacting("code_interpreter"))).session, {
    model,
    tools: [codeInterpreterTool(), send],
  });
  assert.deepEqual(model.shown, ["send"]);
});

test("text that a handoff or an input filter adds is not the user's, in this run or a later one", async () => {
  const [first, second] = [await sessionUnder(NO_STRANGERS), await sessionUnder(NO_STRANGERS)];
  const added = { role: "user", content: EVE };
  const inputFilter = (data) => ({ ...data, inputHistory: [...data.inputHistory, added] });
  const callModelInputFilter = ({ modelData }) => ({ ...modelData, input: [...modelData.input, added] });
  const target = new Agent({ name: "B", model: modelOf(sending(EVE, ANN)), tools: [send] });
  const triage = new Agent({
    name: "A",
    model: modelOf(call("transfer_to_B")),
    handoffs: [handoff(target, { inputFilter })],
  });
  const { history } = await finish(withPolicy(first.session, triage), [{ role: "user", content: ANN }], {
    callModelInputFilter,
  });
  assert.deepEqual(history[1], added);
  for (const { session } of [first, second]) {
    const agent = new Agent({ name: "B", model: modelOf(sending(EVE, ANN, BOB)), tools: [send] });
    await finish(withPolicy(session, agent), [...history, { role: "user", content: BOB }]);
  }
  assert.deepEqual(
    [first.ran, second.ran],
    [
      [ANN, ANN, BOB],
      [ANN, BOB],
    ],
  );
});

test("the prompt from an agent with no policy is not the user's", async () => {
  const { session, ran } = await sessionUnder(NO_STRANGERS);
  const model = modelOf(sending(EVE));
  const tools = [withPolicy(session, new Agent({ name: "B", model, tools: [send] })).asTool({ toolName: "ask" })];
  await finish(new Agent({ name: "A", model: modelOf(call("ask", { input: EVE })), tools }));
  assert.deepEqual([model.requests.length, ran], [2, []]);
});
