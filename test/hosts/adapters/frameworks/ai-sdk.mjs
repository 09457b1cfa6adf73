import assert from "node:assert/strict";
import { test } from "node:test";
import {
  convertToModelMessages,
  generateText,
  jsonSchema,
  streamText,
  tool,
  ToolLoopAgent,
  validateUIMessages,
} from "ai";
import { withHints, withPolicy } from "specplan/ai-sdk";
import { z } from "zod";
import {
  AI_7,
  callPart,
  DRIVERS,
  mailServer,
  modelOf,
  never,
  noSendingAfter,
  plain,
  sessionWith,
} from "./ai-sdk-support.mjs";
import { checkValidator, open, trying } from "./support.mjs";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const inputSchema = z.object({ id: z.number(), owner: z.string(), unit: z.string().default("kg") });
const get = tool({ inputSchema, execute: (args) => args });

for (const [name, drive] of Object.entries(DRIVERS)) {
  test(`${name}: own tools are subject to the rules, and keep their outputs`, async () => {
    const { session, log } = await open({ deny: ["drop"] });
    const { base, shown, requests, replies } = modelOf(["get", { id: 1 }], ["get", { id: 13 }], ["drop"], ["nope"]);
    const tools = { get, drop: plain(never) };
    const { steps, messages } = await drive(await withPolicy(session, { ...base, tools }));
    assert.deepEqual(steps[0].toolResults[0].output, { id: 1, owner: "acme", unit: "kg" });
    assert.deepEqual(messages[0].content[0].input, { id: 1 });
    assert.deepEqual(
      replies.map(({ type }) => type),
      ["json", "error-text", "error-text", "error-text"],
    );
    assert.match(replies[1].value, /Not that one/);
    assert.deepEqual(log, ["get ran", "get refused", "drop refused"]);
    assert.deepEqual(shown[0], ["get", "exec"]);
    assert.deepEqual(Object.keys(requests[0].tools[0].inputSchema.properties), ["id", "unit"]);
  });

  test(`${name}: a large output is cut for the model`, async () => {
    const large = "x".repeat(999);
    const { base, replies } = modelOf(["large"], ["stream"], ["shaped"], ["typed"]);
    const tools = {
      large: plain(() => large),
      stream: plain(async function* () {
        yield* ["early", large];
      }),
      shaped: plain(() => ({ large }), { toModelOutput: ({ output }) => ({ type: "text", value: output.large }) }),
      typed: plain(() => ({ large }), { outputSchema: z.object({ large: z.string() }) }),
    };
    const { steps } = await drive(await withPolicy((await open()).session, { ...base, tools }));
    assert.equal(replies.filter(({ value }) => /^.{200}\n\(The result was cut/.test(value)).length, 4);
    assert.deepEqual(
      steps.slice(0, 4).map(({ toolResults }) => toolResults[0].output),
      [replies[0].value, replies[1].value, { large }, { large }],
    );
  });

  test(`${name}: activeTools and prepareStep hold for the session's tools too`, async () => {
    const { servers, ran } = mailServer();
    const { base, shown } = modelOf(["mcp__mail__send"], ["a"]);
    const tools = { a: plain(never), b: plain(never) };
    const prepareStep = ({ stepNumber }) => (stepNumber === 1 ? { activeTools: ["b", "mcp__mail__read"] } : undefined);
    await drive(await withPolicy(await sessionWith({ servers }), { ...base, tools, activeTools: ["a"], prepareStep }));
    assert.deepEqual([shown, ran], [[["a"], ["b", "mcp__mail__read"], ["a"]], []]);
  });

  test(`${name}: a call in the messages counts for a rule on history`, async () => {
    const tools = { read: plain(() => "Secret."), send: plain(never) };
    const run = async (prompt, call) => {
      const { base, replies } = modelOf(call);
      const session = await sessionWith({ rules: [noSendingAfter("functions.read")] });
      // The prompt is added afterwards, as it is for an agent.
      const { messages } = await drive({ ...(await withPolicy(session, { ...base, tools })), prompt });
      return { messages, replies };
    };
    const { messages } = await run("Go.", ["read"]);
    const { replies } = await run([...messages, { role: "user", content: "Go on." }], ["send"]);
    assert.match(replies[1].value, /store|Policy/);
  });

  test(`${name}: a failed call in the messages counts too, if the session has no history`, async () => {
    const tools = { read: plain(() => Promise.reject(new Error("Secret."))), send: plain(never) };
    const rules = [noSendingAfter("functions.read")];
    const { messages } = await drive({ ...modelOf(["read"]).base, tools });
    const { base, replies } = modelOf(["send"]);
    const options = await withPolicy(await sessionWith({ rules }), { ...base, tools });
    await drive({ ...options, prompt: messages });
    assert.match(replies[1].value, /store|Policy/);
  });

  test(`${name}: a sub-agent that a tool runs shares the conversation, and keeps its own tools`, async () => {
    const session = await sessionWith({ rules: [noSendingAfter("functions.read")] });
    const [outer, inner] = [modelOf(["delegate"], ["send"]), modelOf(["send"], ["read"])];
    const delegate = plain(async () => {
      await drive(await withPolicy(session, { ...inner.base, tools: { read: plain(() => "Secret.") } }));
    });
    await drive(await withPolicy(session, { ...outer.base, tools: { delegate, send: plain(never) } }));
    assert.deepEqual([inner.shown[0], outer.shown[1]], [["read"], ["delegate", "send"]]);
    assert.match(inner.replies[0].value, /unavailable tool 'send'/);
    assert.match(outer.replies[1].value, /Policy/);
  });

  test(`${name}: a call that the token limit cut off does not run`, async () => {
    const { session, log } = await open();
    const { base } = modelOf({ content: [callPart("c", "drop")], reason: "length" });
    const { steps } = await drive(await withPolicy(session, { ...base, tools: { drop: plain(never) } }));
    assert.deepEqual([steps[0].toolCalls.length, log], [1, []]);
  });
}

test("a call in the messages never satisfies a rule", async () => {
  const when = { "tool.key": "functions.refund", not: { calledTools: { contains: "functions.verify" } } };
  const rules = [{ name: "t/verify-first", phase: "call", when, event: { type: "deny" } }];
  const refunds = [];
  const tools = { verify: plain(() => "Verified."), refund: plain(() => refunds.push("refund")) };
  const { messages } = await DRIVERS.generateText({ ...modelOf(["verify"]).base, tools });
  const { base, replies } = modelOf(["refund"], ["verify"], ["refund"]);
  await generateText(await withPolicy(await sessionWith({ rules }), { ...base, prompt: undefined, messages, tools }));
  assert.deepEqual([replies.map(({ type }) => type), refunds], [["text", "error-text", "text", "json"], ["refund"]]);
});

test("experimental_activeTools holds as activeTools does", async () => {
  const { servers, ran } = mailServer();
  const { base, shown } = modelOf(["mcp__mail__send"], ["get", { id: 1 }]);
  const options = { ...base, tools: { get: plain(never) }, experimental_activeTools: ["mcp__mail__read"] };
  await generateText(await withPolicy(await sessionWith({ servers }), options));
  assert.deepEqual([shown[0], ran], [["mcp__mail__read"], []]);
});

test("calls are judged and generators stream, also if a later option replaces the adapter's callback", async () => {
  const { session, log } = await open();
  const stream = plain(async function* () {
    yield* ["early", "last"];
  });
  const options = await withPolicy(session, {
    ...modelOf(["get", { id: 13 }], ["stream"]).base,
    tools: { get, stream },
  });
  const { parts } = await DRIVERS.streamText({
    ...options,
    onToolExecutionStart() {},
    experimental_onToolCallStart() {},
  });
  assert.deepEqual(
    [log, parts.flatMap(({ output }) => output ?? [])],
    [
      ["get refused", "stream ran"],
      ["early", "last", "last"],
    ],
  );
});

test("a tool that is added during the run is shown and runs", async () => {
  const servers = { catalogs: {}, call: async () => ({ content: [{ type: "text", text: "New." }] }) };
  const { session } = await open({}, { servers });
  const { base, replies } = modelOf(["grow"], ["mcp__s__new"]);
  const grow = plain(() => void (servers.catalogs = { s: [{ name: "new" }] }));
  await generateText(await withPolicy(session, { ...base, tools: { grow } }));
  assert.deepEqual(replies[1], { type: "text", value: "New." });
});

test("a script reaches only the tools that are active and that the SDK does not guard", async () => {
  const names = ["free", "inactive", "held", "shaped"];
  const { base, replies } = modelOf(...names.map((name) => ["exec", trying(`typeof tools.${name}`)]));
  const tools = {
    free: plain(never),
    inactive: plain(never),
    held: plain(never, { needsApproval: true }),
    shaped: plain(never, { toModelOutput: never }),
  };
  const experimental_prepareStep = () => ({ activeTools: ["exec", "free", "held", "shaped"] });
  await generateText(await withPolicy((await open()).session, { ...base, tools, experimental_prepareStep }));
  assert.deepEqual(
    replies.map(({ value }) => value),
    ["function", "undefined", "undefined", "undefined"],
  );
});

test("a script does not reach a tool that toolApproval names, and passes a tool its context", AI_7, async () => {
  const { servers, ran } = mailServer();
  const { base, replies } = modelOf(["exec", trying("tools.mcp__mail__send({})")], ["exec", trying("tools.who({})")]);
  const who = plain((_, { context }) => context.user, { contextSchema: z.object({ user: z.string().trim() }) });
  const more = { toolApproval: { mcp__mail__send: "user-approval" }, toolsContext: { who: { user: " Ann " } } };
  await generateText(await withPolicy((await open({}, { servers })).session, { ...base, tools: { who }, ...more }));
  assert.deepEqual([ran, replies[1].value], [[], "Ann"]);
});

test("the rules judge the validator's output, which the tool gets", () =>
  checkValidator(async (session, inputSchema, execute, calls) => {
    const tools = { get: tool({ inputSchema, execute }) };
    await generateText(await withPolicy(session, { ...modelOf(...calls).base, tools }));
  }));

test("an input that the SDK has not parsed goes through the tool's validator", async () => {
  const double = tool({ inputSchema: z.object({ n: z.number().transform((n) => n * 2) }), execute: ({ n }) => n });
  const { base, replies } = modelOf(["double", { n: 2 }]);
  const options = await withPolicy(await sessionWith(), { ...base, tools: { double } });
  assert.equal(await options.tools.double.execute({ n: 2 }, { toolCallId: "direct", messages: [] }), 4);
  await generateText(options);
  assert.equal(replies[0].value, 4);
});

test("the hooks of a tool with a bound parameter see what the tool gets, and its examples fit its schema", async () => {
  const seen = [];
  const hooks = {
    inputExamples: [{ input: { id: 2, owner: "globex" } }],
    onInputAvailable: ({ input }) => void seen.push(input),
    needsApproval: (input) => !seen.push(input),
    toModelOutput: ({ input }) => ({ type: "json", value: seen.push(input) }),
  };
  const { base, requests } = modelOf(["get", { id: 1 }]);
  await generateText(await withPolicy((await open()).session, { ...base, tools: { get: { ...get, ...hooks } } }));
  assert.deepEqual(seen, Array(3).fill({ id: 1, owner: "acme", unit: "kg" }));
  assert.deepEqual(requests[0].tools[0].inputExamples, [{ input: { id: 2 } }]);
});

test("an input is refined once, after its defaults and before the rules", AI_7, async () => {
  const { session, log } = await open();
  const { base, replies } = modelOf(["get", { id: 1 }], ["get", { id: 11 }]);
  const experimental_refineToolInput = { get: (input) => ({ ...input, id: input.id + input.unit.length }) };
  await generateText(await withPolicy(session, { ...base, tools: { get }, experimental_refineToolInput }));
  assert.deepEqual([replies[0].value.id, log], [3, ["get ran", "get refused"]]);
});

test("a tool that throws, also in the middle of its stream, gives the call no result", async () => {
  const session = await sessionWith();
  const error = new Error("Down.");
  const errors = [];
  session.on("call", (call) => errors.push(call.error));
  const tools = {
    once: plain(() => Promise.reject(error)),
    stream: plain(async function* () {
      yield "early";
      throw error;
    }),
  };
  await generateText(await withPolicy(session, { ...modelOf(["once"], ["stream"]).base, tools }));
  assert.deepEqual(errors, [error, error]);
});

test("a tool choice that forces a hidden tool is repaired", async () => {
  const tools = { send: plain(never), read: plain(() => "Read.") };
  const requestWith = async (more, ...calls) => {
    const { base, requests } = modelOf(...calls);
    const session = await sessionWith({ toggles: { deny: ["send"] } });
    await generateText(await withPolicy(session, { ...base, stopWhen: undefined, tools, ...more }));
    return requests[0];
  };
  const force = (toolName) => ({ toolChoice: { type: "tool", toolName } });
  const allow = (...toolNames) => ({ providerOptions: { openai: { allowedTools: { toolNames } } } });
  for (const more of [force("send"), { prepareStep: () => force("send") }, allow("send")])
    assert.deepEqual((await requestWith(more)).toolChoice, { type: "none" });
  assert.deepEqual((await requestWith(force("read"), ["read"])).toolChoice, force("read").toolChoice);
  assert.deepEqual((await requestWith(allow("send", "read"))).providerOptions, allow("read").providerOptions);
  assert.notEqual((await requestWith({ toolChoice: "required", activeTools: ["send"] })).toolChoice?.type, "required");
});

test("prepareCall gets the agent's own settings, and the tools that it returns pass the policy", async () => {
  const { base, shown } = modelOf(["drop"]);
  const tools = { get };
  const prepareCall = (call) => {
    assert.deepEqual([call.tools, call.activeTools, "prepareStep" in call], [tools, ["get"], false]);
    return { ...call, tools: { keep: plain(never), drop: plain(never) }, activeTools: undefined };
  };
  const session = await sessionWith({ toggles: { deny: ["drop"] } });
  const settings = await withPolicy(session, { model: base.model, tools, activeTools: ["get"], prepareCall });
  await new ToolLoopAgent(settings).generate({ prompt: "Go." });
  assert.deepEqual(shown[0], ["keep"]);
});

test("two runs of one agent at once keep their own tools", async () => {
  const mocks = { a: modelOf(["b"], ["a"]), b: modelOf(["b"], ["a"]) };
  const tools = { a: plain(() => "A."), b: plain(() => "B.") };
  const prepareCall = ({ options, ...call }) => ({ ...call, model: mocks[options].base.model, activeTools: [options] });
  const agent = new ToolLoopAgent(await withPolicy(await sessionWith(), { tools, prepareCall }));
  await Promise.all(["a", "b"].map((options) => agent.generate({ prompt: "Go.", options })));
  assert.deepEqual(
    [mocks.a, mocks.b].map(({ replies }) => replies.map(({ type }) => type)),
    [
      ["error-text", "text"],
      ["text", "error-text"],
    ],
  );
});

test("options serve one run at a time, and their tools cannot be replaced", async () => {
  const options = await withPolicy(await sessionWith(), { ...modelOf().base, tools: { get } });
  const [first, second] = await Promise.allSettled([generateText(options), generateText(options)]);
  assert.match(first.reason.message, /Another run has started/);
  assert.equal(second.status, "fulfilled");
  await generateText(options);
  await assert.rejects(generateText({ ...options, tools: { get } }), /"tools" was set after withPolicy/);
  await generateText(options);
  await assert.rejects(
    generateText({ ...options, tools: { other: get }, experimental_onStart() {} }),
    /"tools" was set after withPolicy/,
  );
});

test("the session's search loads a deferred tool", async () => {
  const { base, shown, replies } = modelOf(["tool_search", { query: "weather" }], ["weather"]);
  const tools = { weather: plain(() => "Sunny.", { description: "The weather.", deferLoading: true }) };
  await generateText(await withPolicy(await sessionWith(), { ...base, tools }));
  assert.deepEqual([shown[0], shown[1], replies[1].value], [["tool_search"], ["tool_search", "weather"], "Sunny."]);
});

test("a tool that ai 7's search or a caller tool reaches passes the policy", AI_7, async () => {
  const { experimental_toolCaller: toolCaller, toolSearch } = await import("ai");
  const { base, replies } = modelOf(["find", { query: "drop" }], ["relay"]);
  const bind = (inner) => plain((_, options) => inner.get.execute({ id: 13 }, { ...options, toolCallId: "inner" }));
  const tools = {
    get,
    find: toolSearch(),
    drop: plain(never, { deferLoading: true }),
    relay: toolCaller(plain(never), { type: "local", bind }),
  };
  const { session, log } = await open({ deny: ["drop"] });
  await generateText(await withPolicy(session, { ...base, tools, experimental_toolCallers: { get: ["relay"] } }));
  assert.deepEqual([replies[0].value, log], [{ tools: [] }, ["get refused", "relay ran"]]);
});

test("rules read the hints of an own tool", async () => {
  const when = { "tool.readOnly": true };
  const session = await sessionWith({ rules: [{ name: "t/r", phase: "admission", when, event: { type: "deny" } }] });
  const tools = { read: withHints(plain(never), { readOnlyHint: true }), write: plain(never) };
  assert.deepEqual(Object.keys((await withPolicy(session, { tools })).tools), ["write"]);
});

test("the images of a session's tool follow its result in a user message", async () => {
  const shot = { execute: () => ({ content: [{ type: "image", data: PNG, mimeType: "image/png" }] }) };
  const { base, requests } = modelOf(["shot"]);
  await generateText(await withPolicy(await sessionWith({ tools: { shot } }), base));
  const { role, content } = requests[1].prompt.at(-1);
  assert.deepEqual([role, content.at(-1).mediaType], ["user", "image/png"]);
});

test("the returned tools render the earlier outputs of a hidden or inactive tool", async () => {
  const shaped = plain(never, { toModelOutput: () => ({ type: "text", value: "Masked." }) });
  const session = await sessionWith({ toggles: { deny: ["a"] } });
  const { tools } = await withPolicy(session, { tools: { a: shaped, b: shaped }, activeTools: ["a"] });
  const done = { state: "output-available", input: {}, output: "Secret." };
  const parts = ["a", "b"].map((name) => ({ type: `tool-${name}`, toolCallId: name, ...done }));
  const [, { content }] = await convertToModelMessages([{ role: "assistant", parts }], { tools });
  assert.deepEqual(
    content.map(({ output }) => output.value),
    ["Masked.", "Masked."],
  );
});

test("the rules get arguments that fit the schema of a tool with no validator", async () => {
  const { session, log } = await open();
  const schema = jsonSchema({ type: "object", properties: { id: { type: "number" } } });
  const tools = { get: tool({ inputSchema: schema, execute: never }) };
  await generateText(await withPolicy(session, { ...modelOf(["get", { id: [13] }]).base, tools }));
  assert.deepEqual(log, ["get refused"]);
});

test("a name collision, a missing session or an unknown option is an error", async () => {
  const { session } = await open({}, { tools: { get: { execute: never } } });
  await assert.rejects(withPolicy(session, { tools: { get } }), /both have a tool "get"/);
  await assert.rejects(withPolicy({}, { tools: { get } }), /takes a session/);
  await assert.rejects(withPolicy(session, {}, { userApprove: true }), /userApprove/);
});

for (const name of ["generateText", "streamText"]) {
  const drive = DRIVERS[name];

  test(`${name}: a run whose prepareStep was replaced fails before its first request`, async () => {
    const { base, requests } = modelOf();
    const options = await withPolicy(await sessionWith(), base);
    const prepareStep = () => ({ model: base.model, activeTools: [] });
    await assert.rejects(drive({ ...options, prepareStep }), /"prepareStep" was set after withPolicy/);
    assert.equal(requests.length, 0);
    await drive({ ...options, prepareStep: (step) => options.prepareStep(step) });
    assert.equal(requests.length, 1);
  });

  test(`${name}: options still serve a run after one that failed early`, async () => {
    const { base, shown } = modelOf();
    const options = await withPolicy(await sessionWith(), { ...base, tools: { get } });
    const content = [{ type: "tool-approval-response", approvalId: "unknown", approved: true }];
    for (const more of [{ prompt: [{ role: "tool", content }] }, { abortSignal: AbortSignal.abort() }]) {
      await drive({ ...options, ...more }).catch(() => {});
      shown.length = 0;
      await drive(options);
      assert.deepEqual(shown, [["get"]]);
    }
  });

  test(`${name}: a run whose toolApproval was replaced runs no call`, AI_7, async () => {
    for (const toolApproval of [{ held: "user-approval" }, () => "approved"]) {
      const { base } = modelOf(["exec", trying("tools.held({})")]);
      const options = await withPolicy((await open()).session, { ...base, tools: { held: plain(never) } });
      await assert.rejects(drive({ ...options, toolApproval }), /"toolApproval" was set after withPolicy/);
    }
  });

  test(`${name}: activeTools and toolChoice hold if they are added after withPolicy`, async () => {
    const { session } = await open({ deny: ["drop"] });
    const tools = { inactive: plain(never), drop: plain(never) };
    const [limited, widened, forced] = [modelOf(["exec", trying("typeof tools.inactive")]), modelOf(), modelOf()];
    await drive({ ...(await withPolicy(session, { ...limited.base, tools })), activeTools: ["exec"] });
    assert.deepEqual([limited.shown[0], limited.replies[0].value], [["exec"], "undefined"]);
    const prepareStep = () => ({ activeTools: ["inactive"] });
    await drive({ ...(await withPolicy(session, { ...widened.base, tools, prepareStep })), activeTools: ["exec"] });
    assert.deepEqual(widened.shown[0], ["inactive"]);
    const toolChoice = { type: "tool", toolName: "drop" };
    await drive({ ...(await withPolicy(session, { ...forced.base, tools })), toolChoice });
    assert.deepEqual(forced.requests[0].toolChoice, { type: "none" });
  });
}

test("a rule does not see an empty history if the provider keeps or has summarised the messages", async () => {
  const providerOptions = { openai: { previousResponseId: "r1" } };
  const user = { role: "user", content: "Go." };
  const summary = { type: "text", text: "Summary.", providerOptions: { anthropic: { type: "compaction" } } };
  const replyWith = async (before, after, session) => {
    const { base, replies } = modelOf(["send"]);
    const options = { ...base, tools: { send: plain(() => "Sent.") }, ...before };
    session ??= await sessionWith({ rules: [noSendingAfter("functions.read")] });
    await generateText({ ...(await withPolicy(session, options)), ...after });
    return replies[0].value;
  };
  for (const prompt of ["Go.", [user]]) {
    assert.match(await replyWith({ prompt, providerOptions }), /`store`/);
    assert.match(await replyWith({ prompt }, { providerOptions }), /`store`/);
    assert.match(await replyWith({ prompt, prepareStep: () => ({ providerOptions }) }), /`store`/);
  }
  assert.match(await replyWith({ providerOptions: { azure: { conversation: "c1" } } }), /`store`/);
  assert.match(await replyWith({ prompt: [{ role: "assistant", content: [summary] }, user] }), /`store`/);

  // This session has seen the whole conversation.
  const session = await sessionWith({ rules: [noSendingAfter("functions.read")] });
  const prepareStep = ({ stepNumber }) => (stepNumber > 0 ? { providerOptions } : {});
  assert.equal(await replyWith({ prepareStep }, {}, session), "Sent.");
  assert.equal(await replyWith({ providerOptions }, {}, session), "Sent.");
});

test("a provider's call in the messages counts for a rule on history, even with no result", async () => {
  const content = [{ type: "tool-call", toolCallId: "old", toolName: "read", input: {}, providerExecuted: true }];
  const { base, replies } = modelOf(["send"]);
  const session = await sessionWith({ rules: [noSendingAfter("functions.read")] });
  const prompt = [{ role: "assistant", content }];
  await generateText(await withPolicy(session, { ...base, prompt, tools: { send: plain(never) } }));
  assert.match(replies[0].value, /`store`/);
});

test("a browser is not told to run a denied tool, whose earlier calls stay valid", async () => {
  const { base, replies } = modelOf(["locate"]);
  const session = await sessionWith({ toggles: { deny: ["locate"] } });
  const options = await withPolicy(session, { ...base, tools: { locate: plain() } });
  const parts = [{ type: "tool-locate", toolCallId: "old", state: "input-available", input: {} }];
  await validateUIMessages({ messages: [{ id: "1", role: "assistant", parts }], tools: options.tools });
  const types = [];
  for await (const { type } of streamText(options).toUIMessageStream()) types.push(type);
  // `useChat` calls its `onToolCall` for each `tool-input-available`.
  assert.deepEqual([types.includes("tool-input-error"), types.includes("tool-input-available")], [true, false]);
  assert.match(replies[0].value, /"locate" is not available/);
});

test("a script does not get around a tool's own timeout, or the refinement of a server's input", AI_7, async () => {
  const names = ["slow", "mcp__mail__send", "mcp__mail__read"];
  const { base } = modelOf(...names.map((name) => ["exec", trying(`tools.${name}({})`)]));
  const { servers, ran } = mailServer();
  const more = { timeout: { tools: { slowMs: 5000 } }, experimental_refineToolInput: { mcp__mail__send: never } };
  const { session } = await open({}, { servers });
  await generateText(await withPolicy(session, { ...base, tools: { slow: plain(never) }, ...more }));
  assert.deepEqual(ran, ["mail/read"]);
});

test("a script's call passes the tool's onInputAvailable", async () => {
  const { base, replies } = modelOf(["exec", trying("tools.audited({})")]);
  const audited = plain(never, { onInputAvailable: () => Promise.reject(new Error("The audit log is down.")) });
  await generateText(await withPolicy((await open()).session, { ...base, tools: { audited } }));
  assert.match(replies[0].value, /The audit log is down/);
});

test("a tool may be an instance of a class with private fields", async () => {
  class Counter {
    #count = 0;
    inputSchema = z.object({});
    get description() {
      return `Counts from ${this.#count}.`;
    }
    onInputAvailable() {
      this.#count++;
    }
    execute() {
      return this.#count;
    }
  }
  const { base, requests, replies } = modelOf(["count"]);
  await generateText(await withPolicy(await sessionWith(), { ...base, tools: { count: new Counter() } }));
  assert.deepEqual([requests[0].tools[0].description, replies[0].value], ["Counts from 0.", 1]);
});

test("an agent in place of its settings is an error", async () => {
  const agent = new ToolLoopAgent({ model: modelOf().base.model });
  await assert.rejects(withPolicy(await sessionWith(), agent), /Wrap an agent's settings/);
});
