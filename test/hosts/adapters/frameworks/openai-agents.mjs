// Function tools, and the session's tools.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { Readable } from "node:stream";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Agent, OpenAIChatCompletionsModel, run, Runner, tool, toolNamespace } from "@openai/agents";
import { runOptions, withHints, withPolicy } from "specplan/openai-agents";
import { z } from "zod";
import {
  call,
  denyWhen,
  finish,
  modelOf,
  noSendingAfter,
  plain,
  repliesIn,
  runNamed,
  runWith,
  sessionWith,
} from "./openai-agents-support.mjs";
import { checkValidator, open, trying } from "./support.mjs";

const parameters = z.object({ id: z.number(), owner: z.string(), page: z.number().optional() });
const getter = (more) =>
  tool({
    name: "get",
    description: "",
    parameters,
    execute: (args, { context }) => ({ ...args, ...context }),
    ...more,
  });
const fail = () => Promise.reject(new Error("secret"));
const never = () => new Promise(() => {});
const allow = { behavior: { type: "allow" } };

for (const stream of [false, true]) {
  test(`stream ${stream}: own tools pass the rules, keep their outputs, and no refusal ends the run`, async () => {
    const { session, log } = await open({ deny: ["drop"] });
    const model = modelOf(
      call("get", { id: 1, owner: "globex" }),
      call("get", { id: 13 }),
      call("drop"),
      call("off"),
      call("large"),
      call("exec", trying("tools.get({ id: 2 })")),
    );
    const tools = [
      getter(),
      plain("drop", assert.fail),
      plain("off", assert.fail, { isEnabled: false }),
      plain("large", () => "x".repeat(999)),
    ];
    const result = await runWith(session, { model, tools }, { stream, context: { user: "u" } });
    const [first, ...rest] = repliesIn(result);
    assert.deepEqual(first, { id: 1, owner: "acme", user: "u" });
    [
      /^Error: Not that one/,
      /not available/,
      /^Tool 'off' not found/,
      /^x{200}\n\(The result was cut/,
      /^{"id":2,"owner":"acme","user":"u"}$/,
    ].forEach((pattern, at) => assert.match(rest[at], pattern));
    assert.deepEqual(log.slice(0, 3), ["get ran", "get refused", "drop refused"]);
    assert.deepEqual([model.shown, result.finalOutput], [["get", "large", "exec"], "Done."]);
  });

  test(`stream ${stream}: an empty policy changes no request, output or event`, async () => {
    const observe = async (wrap) => {
      const page = z.object({ page: z.number().optional(), limit: z.number().default(5) });
      const outputSchema = z.object({ ok: z.boolean() });
      const tools = [
        plain("find", (args) => args, { parameters: page, customDataExtractor: ({ output }) => ({ output }) }),
        plain("loose", (args) => args, { strict: false, parameters: { type: "object", properties: {} } }),
        plain("masked", fail, { errorFunction: () => "Try later." }),
        plain("slow", never, { timeoutMs: 1 }),
        plain("typed", () => ({ ok: true }), { outputSchema }),
        plain("bytes", () => new Uint8Array(500_000)),
        ...toolNamespace({ name: "crm", description: "Customers.", tools: [plain("find")] }),
      ];
      const calls = [["find"], ["find", { page: "x" }], ["find", "{"], ["loose", { a: 1 }], ["masked"], ["slow"]];
      const model = modelOf(
        ...[...calls, ["typed"], ["bytes"], ["nothing"]].map(([name, args], at) =>
          call(name, args, { callId: `c${at}` }),
        ),
        call("find", {}, { callId: "last", namespace: "crm" }),
      );
      const agent = new Agent({ name: "A", model, tools, modelSettings: { toolChoice: "find" } });
      const events = [];
      agent.on("agent_tool_end", (_context, { name }, output) => events.push([name, output]));
      const { newItems } = await finish(wrap(agent), "Go.", { stream });
      const requests = model.requests.map(({ tools, input, modelSettings }) => ({ tools, input, modelSettings }));
      return { requests, events, customData: newItems.map(({ customData }) => customData) };
    };
    const { session } = await sessionWith();
    assert.deepEqual(await observe((agent) => withPolicy(session, agent)), await observe((agent) => agent));
  });
}

test("a failure that the SDK turns into an output counts as an error", async () => {
  const { session, log } = await sessionWith();
  const outputSchema = z.object({ ok: z.boolean() });
  const tools = [
    plain("standard", fail),
    plain("custom", fail, { errorFunction: () => "Try later.", timeoutMs: 60_000 }),
    plain("slow", never, { timeoutMs: 1, timeoutErrorFunction: () => "Too slow." }),
    plain("invalid", () => 7, { outputSchema, errorFunction: () => ({ ok: false }) }),
    plain("fine", (_args, _context, details) => ({ ...details }).toolCall.name, { errorFunction: assert.fail }),
    plain("fatal", fail, { errorFunction: null }),
  ];
  await assert.rejects(runWith(session, { model: modelOf(...tools.map(({ name }) => call(name))), tools }), /secret/);
  assert.deepEqual(
    log,
    tools.map(({ name }) => `${name} ${name === "fine" ? "ran" : "failed"}`),
  );
});

test("the wait for an approve function is outside the tool's timeout", async () => {
  const { session } = await sessionWith({ toggles: { ask: ["pay"] }, approve: () => setTimeout(20, true) });
  const tools = [plain("pay", () => "Paid.", { timeoutMs: 1 })];
  assert.deepEqual(repliesIn(await runWith(session, { model: modelOf(call("pay")), tools })), ["Paid."]);
});

test("an edited tool stays strict, and its checks see what the tool gets and gives", async () => {
  const seen = [];
  const get = getter({
    execute: () => ({ text: "x".repeat(999) }),
    needsApproval: (_context, args) => !seen.push(args),
    inputGuardrails: [{ name: "in", run: ({ toolCall }) => seen.push(JSON.parse(toolCall.arguments)) && allow }],
    outputGuardrails: [{ name: "out", run: ({ output }) => seen.push(output.text.length) && allow }],
  });
  const model = modelOf(call("get", { id: 1, page: null }), call("get", { id: 13 }));
  const result = await runWith((await open()).session, { model, tools: [get] });
  const [one, unlucky] = [1, 13].map((id) => ({ id, owner: "acme" }));
  assert.deepEqual(seen, [one, one, 999, unlucky, unlucky]);
  assert.match(repliesIn(result)[0], /The result was cut/);
  assert.doesNotMatch(JSON.stringify(result.history), /acme/);
  const { strict, parameters } = model.requests[0].tools[0];
  assert.deepEqual([strict, parameters.required], [true, ["id", "page"]]);
});

test("a tool with only a JSON Schema must get arguments that fit it, if rules judge them", async () => {
  const facts = { "arguments.id": { type: "number" } };
  const { session, log } = await sessionWith({ facts, rules: [denyWhen({ "arguments.id": 13 })] });
  const schema = { type: "object", properties: { id: { type: "number" }, note: { type: "string" } }, required: ["id"] };
  const model = modelOf(call("get", { id: 1, note: null }), call("get", { id: 1, note: 5 }));
  const result = await runWith(session, { model, tools: [getter({ parameters: schema })] });
  assert.deepEqual([repliesIn(result)[0], log], [{ id: 1 }, ["get ran", "get refused"]]);
});

test("a refusal that ends the run has its error mark, and fits an output schema", async () => {
  const { session } = await sessionWith({ rules: [denyWhen({ "tool.readOnly": false })] });
  const errorFunction = (_context, { message }) => ({ problem: message });
  const finalOutputOf = async (pay) =>
    (await runWith(session, { model: modelOf(call("pay")), tools: [pay], toolUseBehavior: "stop_on_first_tool" }))
      .finalOutput;
  assert.equal(await finalOutputOf(withHints(plain("pay"), { readOnlyHint: true })), "Ran.");
  const { session: asking } = await sessionWith({ toggles: { ask: ["pay"] }, approve: () => false });
  for (const [more, pattern] of [
    [{}, /^Error: /],
    [{ outputSchema: z.object({ problem: z.string() }), errorFunction }, /^{"problem":"Error: /],
  ]) {
    const config = { tools: [plain("pay", assert.fail, more)], toolUseBehavior: "stop_on_first_tool" };
    assert.match((await runWith(asking, { ...config, model: modelOf(call("pay")) })).finalOutput, pattern);
  }
});

test("tools of one name in two namespaces have their own keys", async () => {
  const { session } = await sessionWith({ toggles: { deny: ["billing.find"] } });
  const tools = ["crm", "billing"].flatMap((name) =>
    toolNamespace({ name, description: name, tools: [plain("find", () => name)] }),
  );
  const model = modelOf(["crm", "billing"].map((namespace) => call("find", {}, { namespace })));
  const [crm, billing] = repliesIn(await runWith(session, { model, tools }));
  assert.deepEqual([crm, model.requests[0].tools.map(({ namespace }) => namespace)], ["crm", ["crm"]]);
  assert.match(billing, /not available/);
});

test("without runOptions, a call to a denied tool ends the run", async () => {
  const { session } = await sessionWith({ toggles: { deny: ["drop"] } });
  const agent = new Agent({ name: "A", model: modelOf(call("drop")), tools: [plain("drop", assert.fail)] });
  await assert.rejects(run(withPolicy(session, agent), "Go."), /Tool drop not found/);
});

test("a choice of a hidden tool is repaired for each run", async () => {
  const sessions = await Promise.all(
    [[], ["drop"], ["drop", "keep"]].map(async (deny) => (await sessionWith({ toggles: { deny } })).session),
  );
  const modelSettings = { toolChoice: "drop" };
  for (const configsOf of [
    (model) => [{ model, modelSettings }, {}],
    (model) => [{ model }, { modelSettings }],
    (model) => [{ model: "named", modelSettings }, { modelProvider: { getModel: () => model } }],
  ]) {
    const model = modelOf();
    const [ofAgent, ofRunner] = configsOf(model);
    const tools = [plain("drop"), plain("keep")];
    const agent = withPolicy(({ at }) => sessions[at], new Agent({ name: "A", tools, ...ofAgent }));
    await Promise.all([0, 1, 2].map((at) => new Runner(ofRunner).run(agent, "Go.", { context: { at } })));
    const choices = model.requests.map(({ tools, modelSettings }) => [tools.length, modelSettings.toolChoice]);
    assert.deepEqual(Object.fromEntries(choices), { 0: undefined, 1: "none", 2: "drop" });
  }
});

test("settings that would replace the request's tools are refused", async () => {
  const { session } = await sessionWith();
  const tools = [{ type: "web_search" }];
  for (const providerData of [{ tools }, { extra_body: { tools } }, { extraBody: { tools } }]) {
    const [model, modelSettings] = [modelOf(), { providerData }];
    const modelProvider = { getModel: () => model };
    for (const [ofAgent, ofRunner] of [
      [{ model }, { modelSettings }],
      [{ model: "named", modelSettings }, { modelProvider }],
    ]) {
      const agent = withPolicy(session, new Agent({ name: "A", ...ofAgent }));
      await assert.rejects(new Runner(ofRunner).run(agent, "Go."), /providerData.*no policy/);
    }
    assert.deepEqual(model.requests, []);
  }
});

test("a script reaches no guarded tool, and learns no more of a failure than the model would", async () => {
  const { session } = await open();
  const tools = [
    plain("always", assert.fail, { needsApproval: true }),
    plain("sometimes", () => "Ran.", {
      parameters: z.object({ n: z.number() }),
      needsApproval: (_run, { n }) => n > 9,
    }),
    plain("last", assert.fail),
    plain("direct", assert.fail, { allowedCallers: ["direct"] }),
    plain("guarded", assert.fail, { outputGuardrails: [{ name: "g", run: assert.fail }] }),
    withPolicy(session, new Agent({ name: "helper" })).asTool({}),
    plain("masked", fail, { errorFunction: () => "Try later." }),
    plain("fatal", fail, { errorFunction: null }),
  ];
  const scripts = [
    "Object.keys(tools).sort()",
    "tools.masked()",
    "tools.fatal()",
    "tools.sometimes({ n: 1 })",
    "tools.sometimes({ n: 10 })",
  ];
  const model = modelOf(...scripts.map((script) => call("exec", trying(script))));
  const toolUseBehavior = { stopAtToolNames: ["last"] };
  const [names, masked, fatal, small, large] = repliesIn(await runWith(session, { model, tools, toolUseBehavior }));
  assert.deepEqual([names, small], ['["fatal","masked","sometimes"]', "Ran."]);
  assert.match(large, /cannot be called from code/);
  assert.match(masked, /Try later/);
  assert.match(fatal, /An error occurred/);
});

for (const [build, sdk] of Object.entries({
  ESM: { Agent, run, tool },
  CommonJS: createRequire(import.meta.url)("@openai/agents"),
})) {
  test(`${build}: the rules judge the validator's output, which the tool gets`, () =>
    checkValidator(async (session, schema, execute, calls) => {
      // The SDK takes transforms only from a Standard Schema that is not zod's own object.
      const parameters = { "~standard": schema["~standard"] };
      const tools = [sdk.tool({ name: "get", description: "", parameters, execute, timeoutMs: 60_000 })];
      const model = modelOf(...calls.map(([name, args]) => call(name, args)));
      await sdk.run(withPolicy(session, new sdk.Agent({ name: "A", model, tools })), "Go.", runOptions);
    }));
}

test("a script reaches no tool whose output may end the run, be it the agent's or the session's", async () => {
  for (const toolUseBehavior of [{ stopAtToolNames: ["own", "shared"] }, () => ({ isFinalOutput: false })]) {
    const { session, log } = await open(
      {},
      {
        tools: { shared: { execute: () => "Ran." } },
      },
    );
    const model = modelOf(
      ...["tools.own()", "tools.shared()"].map((script) => call("exec", { code: `await ${script}` })),
    );
    const replies = repliesIn(await runWith(session, { model, tools: [plain("own")], toolUseBehavior }));
    for (const reply of replies) assert.match(reply, /cannot be called from code/);
    assert.deepEqual(
      log.filter((line) => line.endsWith("ran")),
      ["exec ran", "exec ran"],
    );
  }
});

test("an agent from a copy of the SDK that specplan cannot load is refused", async () => {
  const agent = new Agent({ name: "A", model: modelOf() });
  agent.asTool = () => ({ invoke: assert.fail });
  await assert.rejects(
    run(withPolicy((await sessionWith()).session, agent), "Go."),
    /own copy of @openai\/agents-core/,
  );
});

test("a call that the token limit cut off does not run", async () => {
  const { session, log } = await sessionWith();
  const tools = [plain("drop")];
  const model = modelOf(call("drop", {}, { status: "incomplete" }));
  assert.match(repliesIn(await runWith(session, { model, tools }))[0], /ended before the call was complete/);

  const calls = ["a", "b"].map((id, index) => ({
    id,
    index,
    type: "function",
    function: { name: "drop", arguments: "{}" },
  }));
  for (const [start, stream] of [
    [runWith, false],
    [runWith, true],
    [runNamed, false],
  ]) {
    const answers = [
      [{ tool_calls: calls }, "length"],
      [{ content: "Done." }, "stop"],
    ];
    const create = async () => {
      const [message, reason] = answers.shift();
      const response = { id: "r", choices: [{ index: 0, message, delta: message, finish_reason: reason }] };
      return stream ? Readable.from([response]) : response;
    };
    const chatModel = new OpenAIChatCompletionsModel({ chat: { completions: { create } } }, "mock");
    assert.equal(repliesIn(await start(session, { model: chatModel, tools }, { stream }))[0], "Ran.");
  }
  assert.deepEqual(log.toSorted(), [...Array(3).fill("drop ran"), ...Array(4).fill("drop refused")]);
});

test("an empty policy changes no approval, guardrail or end of a run", async () => {
  const observe = async (wrap, toolUseBehavior) => {
    const seen = [];
    const note = (value, answer) => (seen.push(value), answer);
    const reject = { behavior: { type: "rejectContent", message: "No." } };
    const parameters = z.object({ amount: z.number().default(5) });
    const tools = [
      plain("pay", (args) => note(args, "Paid."), { parameters, needsApproval: (_run, args) => note(args, true) }),
      plain("in", assert.fail, { inputGuardrails: [{ name: "in", run: ({ toolCall }) => note(toolCall, reject) }] }),
      plain("out", undefined, { outputGuardrails: [{ name: "out", run: ({ output }) => note(output, reject) }] }),
      plain("off", assert.fail, {
        isEnabled: ({ runContext, agent }) => note([runContext.context, agent.name], false),
      }),
      plain("wipe", assert.fail, { needsApproval: true }),
    ];
    const model = modelOf(...["in", "out", "wipe", "pay"].map((name) => call(name, {}, { callId: name })));
    const agent = wrap(new Agent({ name: "A", model, tools, toolUseBehavior }));
    for (const event of ["agent_start", "agent_tool_start", "agent_end"]) agent.on(event, () => seen.push(event));
    let result = await finish(agent, "Go.", { context: { user: "u" } });
    for (let item; (item = result.interruptions[0]); result = await finish(agent, result.state))
      result.state[item.name === "pay" ? "approve" : "reject"](item);
    return { seen, history: result.history, finalOutput: result.finalOutput };
  };
  const { session } = await sessionWith();
  for (const behavior of ["run_llm_again", "stop_on_first_tool", { stopAtToolNames: ["pay"] }])
    assert.deepEqual(
      await observe((agent) => withPolicy(session, agent), behavior),
      await observe((agent) => agent, behavior),
    );
});

test("an edited tool still gets its defaults", async () => {
  const get = getter({ parameters: parameters.omit({ page: true }).extend({ limit: z.number().default(5) }) });
  const result = await runWith((await open()).session, { model: modelOf(call("get", { id: 1 })), tools: [get] });
  assert.deepEqual(repliesIn(result), [{ id: 1, owner: "acme", limit: 5 }]);
});

test("an SDK that lacks an internal function is refused", () => {
  const program = `
    const { Agent, run } = require("@openai/agents");
    require.cache[require.resolve("@openai/agents-core/utils/internal")] = { loaded: true, exports: {
      ...require("@openai/agents-core/utils/internal"), setFunctionToolPreparedInput: undefined } };
    const agent = new Agent({ name: "A", model: {} });
    const { withPolicy } = require("specplan/openai-agents");
    run(withPolicy(() => {}, agent), "Go.").catch(({ message }) => console.log(message));`;
  assert.match(String(execFileSync(process.execPath, ["-e", program])), /version 0.20 or later/);
});

test("the calls of a response are judged in their order, however long their checks take", async () => {
  const guardrailOf = (output) => ({ name: "slow", run: () => setTimeout(5, output) });
  const reject = { behavior: { type: "rejectContent", message: "No." } };
  for (const [checks, expected] of [
    [{ needsApproval: () => setTimeout(5, false), inputGuardrails: [allow, allow].map(guardrailOf) }, ["read"]],
    [{ inputGuardrails: [guardrailOf(allow)] }, ["read"]],
    [{ inputGuardrails: [guardrailOf(reject)] }, ["send"]],
    [{ needsApproval: () => setTimeout(5, true) }, ["send"]],
  ]) {
    for (const start of [runWith, runNamed]) {
      const ran = [];
      const send = { execute: () => ran.push("send") };
      const { session } = await sessionWith({ rules: [noSendingAfter("functions.read")], tools: { send } });
      const tools = [plain("read", () => ran.push("read"), checks)];
      await start(session, { model: modelOf([call("read"), call("send")]), tools });
      assert.deepEqual(ran, expected);
    }
  }
});
