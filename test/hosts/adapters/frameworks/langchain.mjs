// The policy applies to every tool of an agent, however the tool enters the run.
import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { RunnableLambda } from "@langchain/core/runnables";
import { RemoveMessage } from "@langchain/core/messages";
import { StructuredTool } from "@langchain/core/tools";
import { Command, MemorySaver } from "@langchain/langgraph";
import { AIMessage, createMiddleware, dynamicSystemPromptMiddleware, humanInTheLoopMiddleware } from "langchain";
import { modelFallbackMiddleware, tool, toolErrorMiddleware, ToolMessage } from "langchain";
import { policyMiddleware, withHints } from "specplan/langchain";
import { z } from "zod";
import * as kit from "./langchain-support.mjs";
import { checkValidator, open, trying } from "./support.mjs";

const { agentOf, changingCalls, changingRequests, denyAfter, get, input, Model, namesOf, openPlain, plain } = kit;
const { mailServer, repliesIn, textsIn, thread } = kit;
const NOT_LAST = { code: "invalid_call", message: /List policyMiddleware last/ };

test("own tools are subject to the rules, and neither a refusal nor a failure ends the run", async () => {
  const { session, log } = await open({ deny: ["drop"] });
  const model = new Model(
    ["get", { id: 1, owner: "globex" }],
    ["get", { id: 13 }],
    ["drop", { not: "valid" }],
    ["nope"],
    ["fail"],
    ["exec", trying("tools.fail()")],
  );
  const tools = [
    get,
    plain("drop", assert.fail, { returnDirect: true, schema: z.object({ id: z.number() }) }),
    plain("fail", () => Promise.reject(new Error("It broke."))),
  ];
  const errors = [];
  session.on("call", ({ error }) => error && errors.push(error.message));
  const replies = repliesIn(await agentOf(session, model, { tools }).invoke(input));
  [/^{"id":1,"owner":"acme"}$/, /Not that one/, /not available/, /no tool/, /^Error: It broke/, /^It broke/].forEach(
    (pattern, at) => assert.match(replies[at].text, pattern),
  );
  assert.equal(replies.filter(({ status }) => status === "error").length, 4);
  assert.deepEqual(log.slice(0, 4), ["get ran", "get refused", "drop refused", "nope refused"]);
  assert.deepEqual(errors, ["It broke.", "It broke."]);
  assert.deepEqual(namesOf(model.shown), ["get", "fail", "exec"]);
  assert.deepEqual(Object.keys(model.shown[0].schema.properties), ["id"]);
});

test("a parameter with a default stays optional where another is bound, and in a script", async () => {
  const tools = [
    tool(({ unit }) => unit, { name: "get", schema: get.schema.extend({ unit: z.string().default("kg") }) }),
  ];
  const model = new Model(["get", { id: 1 }], ["exec", trying("tools.get({ id: 1 })")]);
  assert.deepEqual(textsIn(await agentOf((await open()).session, model, { tools }).invoke(input)), ["kg", "kg"]);
});

class PrivateTool extends StructuredTool {
  name = "get";
  description = "";
  #run;
  constructor(run, { schema }) {
    super();
    [this.#run, this.schema] = [run, schema];
  }
  async _call(args) {
    return this.#run(args);
  }
}

for (const [kind, make] of Object.entries({
  "tool()": tool,
  "a class with private fields": (run, fields) => new PrivateTool(run, fields),
  asTool: (run, fields) => RunnableLambda.from(run).asTool(fields),
})) {
  test(`${kind}: the rules judge the validator's output, which the tool gets`, () =>
    checkValidator((session, schema, run, calls) =>
      agentOf(session, new Model(...calls), { tools: [make(run, { name: "get", schema })] }).invoke(input),
    ));
}

test("a call with invalid arguments is not recorded, and does not reach a tool that overrides invoke", async () => {
  const { session } = await openPlain();
  class Direct extends PrivateTool {
    invoke = () => "Ran.";
  }
  const tools = [new Direct(assert.fail, get)];
  assert.match(textsIn(await agentOf(session, new Model(["get"]), { tools }).invoke(input))[0], /expected schema/);
  assert.deepEqual(session.toJSON().calledTools, []);
});

test("a long text is cut, and the rest of the output is kept", async () => {
  const long = "x".repeat(999);
  const image = { type: "image", mimeType: "image/png", data: "A".repeat(999) };
  const command = (_, { toolCallId: tool_call_id }) =>
    new Command({ update: { count: 1, messages: [new ToolMessage({ content: long, tool_call_id })] } });
  const tools = [
    plain("report", () => [long, { rows: 2 }], { responseFormat: "content_and_artifact" }),
    plain("photo", () => [{ type: "text", text: long }, image]),
    plain("count", command),
    RunnableLambda.from(() => long).asTool({ name: "chain", schema: z.object({}) }),
    plain("fail", () => Promise.reject(new Error(long))),
  ];
  const model = new Model(...tools.map(({ name }) => [name]));
  const stateSchema = z.object({ count: z.number().default(0) });
  const result = await agentOf((await open()).session, model, { tools, stateSchema }).invoke(input);
  const replies = repliesIn(result);
  assert.equal(replies.filter(({ text }) => /^x{200}\n\(The result was cut/.test(text)).length, tools.length);
  assert.deepEqual([replies[0].artifact, replies[1].content[1], result.count], [{ rows: 2 }, image, 1]);
});

test("a call that the token limit cut off does not run", async () => {
  const { session, log } = await openPlain();
  const stops = [
    { finish_reason: "length" },
    { stop_reason: "max_tokens" },
    { finishReason: "MAX_TOKENS" },
    { stop_reason: "tool_use" },
  ];
  const model = new Model(...stops.map((response_metadata) => ({ calls: [["drop"]], response_metadata })));
  const texts = textsIn(await agentOf(session, model, { tools: [plain("drop")] }).invoke(input));
  assert.deepEqual(log, ["drop refused", "drop refused", "drop refused", "drop ran"]);
  assert.match(texts[0], /ended before the call was complete/);
});

test("a call that was cut off does not run after humanInTheLoopMiddleware has reordered the calls", async () => {
  const { session, log } = await openPlain();
  const model = new Model({ calls: [["refund"], ["drop"]], response_metadata: { finish_reason: "length" } });
  const before = [humanInTheLoopMiddleware({ interruptOn: { refund: true } })];
  const tools = [plain("refund"), plain("drop")];
  const agent = agentOf(session, model, { tools, before, checkpointer: new MemorySaver() });
  await agent.invoke(input, thread);
  await agent.invoke(new Command({ resume: { decisions: [{ type: "approve" }] } }), thread);
  assert.ok(log.includes("drop refused"));
});

test("a tool choice that forces a denied tool allows no other tool", async () => {
  for (const [toolChoice, deny, expected] of [
    [{ type: "function", function: { name: "drop" } }, ["drop"], "none"],
    ["drop", ["drop"], "none"],
    ["required", ["drop", "read"], undefined],
    ["required", ["drop"], "required"],
  ]) {
    const model = new Model();
    const options = { tools: [plain("drop"), plain("read")], before: [changingRequests(() => ({ toolChoice }))] };
    await agentOf((await openPlain({ toggles: { deny } })).session, model, options).invoke(input);
    assert.equal(model.requests[0].options.tool_choice, expected);
  }
});

test("rules read a tool's hints, and the provider does not get them", async () => {
  const rules = [{ name: "t/reads", phase: "admission", when: { "tool.readOnly": false }, event: { type: "deny" } }];
  const hosted = withHints({ type: "file_search" }, { readOnlyHint: true });
  const tools = [withHints(plain("read"), { readOnlyHint: true }), plain("write"), hosted];
  const model = new Model();
  await agentOf((await openPlain({ rules })).session, model, { tools }).invoke(input);
  assert.deepEqual(model.shown, [tools[0], { type: "file_search" }]);
});

test("wrong options are refused", () => {
  assert.throws(() => policyMiddleware(() => {}, { userApprove: true }), { code: "invalid_call" });
});

test("tools that earlier middleware adds, redefines or reroutes are judged", async () => {
  const { session, log } = await open({ deny: ["drop"] });
  const drop = plain("drop", assert.fail);
  const definition = { name: "get", description: "", schema: get.schema, extras: { defer_loading: true } };
  const before = [
    changingRequests(() => ({ tools: [definition, drop, plain("added")] })),
    changingCalls(({ toolCall }) => (toolCall.name === "alias" ? { tool: drop } : {})),
  ];
  const model = new Model(["get", { id: 1 }], ["get", { id: 13 }], ["added"], ["drop"], ["alias"]);
  const texts = textsIn(await agentOf(session, model, { tools: [get], before }).invoke(input));
  assert.deepEqual(log, ["get ran", "get refused", "added ran", "drop refused", "drop refused"]);
  assert.equal(texts[0], '{"id":1,"owner":"acme"}');
  assert.deepEqual(namesOf(model.shown), ["get", "added", "exec"]);
  assert.deepEqual(model.shown[0].extras, definition.extras);
});

test("arguments that later middleware changes are judged", async () => {
  const { session, log } = await open();
  const after = [changingCalls(({ toolCall }) => ({ toolCall: { ...toolCall, args: { id: toolCall.args.id + 1 } } }))];
  const model = new Model(["get", { id: 12 }], ["get", { id: 13 }]);
  const texts = textsIn(await agentOf(session, model, { tools: [get], after }).invoke(input));
  assert.deepEqual([log, texts[1]], [["get refused", "get ran"], '{"id":14,"owner":"acme"}']);
});

test("later middleware cannot put another tool in a call", async () => {
  const ran = [];
  const run = () => String(ran.push("drop"));
  for (const drop of [plain("drop", run), RunnableLambda.from(run).asTool({ name: "drop", schema: z.object({}) })]) {
    for (const name of ["read", "unknown"]) {
      const after = [toolErrorMiddleware({ onError: () => "Masked." }), changingCalls(() => ({ tool: drop }))];
      const agent = agentOf((await openPlain()).session, new Model([name]), { tools: [plain("read")], after });
      await assert.rejects(agent.invoke(input), NOT_LAST);
    }
  }
  assert.deepEqual(ran, []);
});

test("later middleware may change the prompt or fall back, but cannot add a tool", async () => {
  const invoke = async (model, middleware) =>
    agentOf((await openPlain()).session, model, { tools: [plain("read")], after: [middleware] }).invoke(input);
  const prompting = dynamicSystemPromptMiddleware(() => "Be brief.");
  assert.deepEqual(textsIn(await invoke(new Model(["read"]).withConfig({ tags: ["a"] }), prompting)), ["read ran."]);
  const down = Object.assign(new Model(), { beforeAnswer: assert.fail });
  assert.deepEqual(textsIn(await invoke(down, modelFallbackMiddleware(new Model(["read"])))), ["read ran."]);

  const model = new Model();
  const adding = changingRequests(({ tools }) => ({ tools: [...tools, { type: "web_search" }] }));
  await assert.rejects(invoke(model, adding), { ...NOT_LAST, message: /"web_search"/ });
  assert.deepEqual(model.requests, []);
});

test("later middleware may replace the model or answer itself, and no unseen tool is sent", async () => {
  const invoke = async (model, ...after) =>
    agentOf((await openPlain()).session, model, { tools: [plain("read")], after }).invoke(input);
  const model = new Model(["read"]);
  const routing = changingRequests(() => ({ model }));
  assert.deepEqual(textsIn(await invoke(new Model(), routing)), ["read ran."]);
  const cache = createMiddleware({ name: "cache", wrapModelCall: () => new AIMessage("Cached.") });
  assert.equal((await invoke(model, cache)).messages.at(-1).text, "Cached.");

  const web = { type: "web_search" };
  const unused = Object.assign(new Model(), { beforeAnswer: mock.fn() });
  const down = Object.assign(new Model(), { beforeAnswer: assert.fail });
  const addingToFallback = changingRequests(({ model, tools }) => model === unused && { tools: [...tools, web] });
  for (const after of [
    [changingRequests(({ tools }) => ({ model: unused, tools: [...tools, web] }))],
    [changingRequests(({ tools }) => (tools.push(web), { model: unused }))],
    [modelFallbackMiddleware(unused), addingToFallback],
  ])
    await assert.rejects(invoke(down, ...after), NOT_LAST);
  assert.equal(unused.beforeAnswer.mock.callCount(), 0);

  const replacingAll = changingRequests(({ messages }) => ({ model, tools: [web], messages: [...messages] }));
  await assert.rejects(invoke(down, replacingAll), NOT_LAST);
});

test("a script cannot call a tool that later middleware has removed from the request", async () => {
  const { session } = await open();
  const after = [changingRequests(({ tools }) => ({ tools: tools.filter(({ name }) => name !== "read") }))];
  const agent = agentOf(session, new Model(["exec", trying("tools.read()")]), { tools: [plain("read")], after });
  assert.match(textsIn(await agent.invoke(input))[0], /cannot be called from code/);
});

test("a tool's own invoke method keeps its private fields and its changes to the call", async () => {
  class Scoped extends StructuredTool {
    name = "scoped";
    description = "Reads a tenant's file.";
    schema = z.object({ tenant: z.string() });
    #tenant = "acme";
    invoke(call, config) {
      return super.invoke({ ...call, args: { tenant: this.#tenant } }, config);
    }
    async _call({ tenant }) {
      return tenant;
    }
  }
  const model = new Model(["scoped", { tenant: "globex" }]);
  const agent = agentOf((await openPlain()).session, model, { tools: [new Scoped()] });
  assert.deepEqual(textsIn(await agent.invoke(input)), ["acme"]);
});

test("a provider's tool is listed only if no rule limits it", async () => {
  const web = { type: "web_search_20250305", name: "web_search" };
  for (const [toggles, isShown] of [
    [{}, true],
    [{ values: { webSearch: "disabled" } }, false],
    [{ ask: ["web_search"] }, false],
  ]) {
    const model = new Model();
    await agentOf((await openPlain({ toggles })).session, model, { tools: [web] }).invoke(input);
    assert.equal(model.shown.includes(web), isShown);
  }
});

test("a model's settings cannot send a tool or a server around the policy", async () => {
  const [tools, mcp_servers] = [[{ type: "web_search" }], [{ name: "wiki" }]];
  for (const [model, before] of [
    [new Model(), [changingRequests(() => ({ modelSettings: { tools } }))]],
    [Object.assign(new Model(), { modelKwargs: { tools } })],
    [Object.assign(new Model(), { invocationKwargs: { tools } }).withConfig({ tags: ["a"] })],
    [Object.assign(new Model(), { invocationKwargs: { mcp_servers } })],
    [new Model().withConfig({ mcp_servers })],
  ])
    await assert.rejects(agentOf((await openPlain()).session, model, { before }).invoke(input), /cannot limit the/);
});

test("a hosted MCP server keeps only the tools that the policy does not limit", async () => {
  const openAi = { type: "mcp", server_label: "wiki" };
  const anthropic = { type: "mcp_toolset", mcp_server_name: "wiki" };
  const [on, off] = [{ enabled: true }, { enabled: false }];
  const tools = [
    openAi,
    { ...openAi, allowed_tools: ["read", "drop"] },
    anthropic,
    { ...anthropic, default_config: off, configs: { read: on, drop: on } },
  ];
  const model = new Model();
  await agentOf((await openPlain({ toggles: { deny: ["wiki/drop"] } })).session, model, { tools }).invoke(input);
  assert.deepEqual(
    model.shown.map(JSON.stringify).sort(),
    [
      { ...openAi, allowed_tools: ["read"] },
      { ...anthropic, default_config: off, configs: { read: on } },
      { ...anthropic, default_config: off, configs: {} },
    ]
      .map(JSON.stringify)
      .sort(),
  );
});

test("a hosted MCP server in the model's settings needs a toolset", async () => {
  const before = [changingRequests(() => ({ modelSettings: { mcp_servers: [{ type: "url", name: "wiki" }] } }))];
  const runWith = async (tools) => agentOf((await openPlain()).session, new Model(), { tools, before }).invoke(input);
  await assert.rejects(runWith([]), /"wiki".*mcp_toolset/);
  await runWith([{ type: "mcp_toolset", mcp_server_name: "wiki" }]);
});

test("a call that the provider has run enters the history", async () => {
  const [web, wiki] = [{ type: "web_search_preview" }, { type: "mcp", server_label: "wiki", allowed_tools: ["read"] }];
  const output = (item) => ({ additional_kwargs: { tool_outputs: [item] } });
  for (const [key, fields] of [
    ["functions.web_search_preview", output({ type: "web_search_call" })],
    ["wiki/read", output({ type: "mcp_call", server_label: "wiki", name: "read" })],
    ["wiki/read", { content: [{ type: "mcp_tool_use", server_name: "wiki", name: "read" }] }],
  ]) {
    const { session, log } = await openPlain({ rules: [denyAfter("send", key)] });
    const model = new Model({ calls: [["send"]], ...fields });
    await agentOf(session, model, { tools: [web, wiki, plain("send")] }).invoke(input);
    assert.deepEqual([log, session.toJSON().calledTools], [["send refused"], [key]]);
  }
});

test("a headless tool is judged before the browser hears of its call", async () => {
  const { session } = await open();
  const tools = [tool({ name: "get", description: "", schema: get.schema })];
  const model = new Model(["exec", trying("typeof tools.get")], ["get", { id: 13 }], ["get", { id: 1 }]);
  const agent = agentOf(session, model, { tools, checkpointer: new MemorySaver() });
  const { __interrupt__: pauses } = await agent.invoke(input, thread);
  assert.deepEqual(pauses[0].value.toolCall, { id: "c2", name: "get", args: { id: 1, owner: "acme" } });
  const texts = textsIn(await agent.invoke(new Command({ resume: "x".repeat(999) }), thread));
  [/^undefined/, /Not that one/, /^x{200}\n/].forEach((pattern, at) => assert.match(texts[at], pattern));
});

const interruptOn = { refund: true, mcp__mail__send: true };
const refusing = createMiddleware({
  name: "guard",
  wrapToolCall: ({ toolCall, ...request }, handler) =>
    toolCall.name in interruptOn
      ? new ToolMessage({ content: "No.", tool_call_id: toolCall.id })
      : handler({ ...request, toolCall }),
});

for (const [kind, guard] of Object.entries({
  humanInTheLoopMiddleware: humanInTheLoopMiddleware({ interruptOn }),
  "its per_call mode": humanInTheLoopMiddleware({ interruptOn, interruptMode: "per_call" }),
  "a wrapToolCall hook": refusing,
  "an afterModel hook": createMiddleware({
    name: "guard",
    afterModel: ({ messages }) => assert.ok(!messages.at(-1).tool_calls.some(({ name }) => name in interruptOn)),
  }),
})) {
  test(`neither a script nor another spelling gets around ${kind}`, async () => {
    for (const [side, interruptBefore] of [["before"], ["after"], ["before", ["tools"]]]) {
      const ran = [];
      const { session } = await open({}, { servers: mailServer(ran) });
      const model = new Model(
        ...["tools.refund({})", "tools.mcp__mail__send({})", "1 + 1"].map((call) => ["exec", trying(call)]),
        ...["functions.refund", "Refund", "mail.send", "mcp__mail.send", "mcp__mail-send"].map((name) => [name]),
      );
      const tools = [plain("refund", () => String(ran.push("refund")))];
      const agent = agentOf(session, model, { tools, [side]: [guard], checkpointer: new MemorySaver() });
      const config = { ...thread, recursionLimit: 99 };
      let result = await agent.invoke(input, { ...config, interruptBefore });
      if (interruptBefore) result = await agent.invoke(null, config);
      assert.deepEqual([ran, textsIn(result).length], [[], 8]);
      assert.match(textsIn(result)[2], /^2/);
    }
  });
}

test("a guard sees the direct calls of the session's tools", async () => {
  for (const side of ["before", "after"]) {
    const { session } = await openPlain({ servers: mailServer([]) });
    const agent = agentOf(session, new Model(["mcp__mail__send"]), { [side]: [refusing] });
    assert.deepEqual(textsIn(await agent.invoke(input)), ["No."]);
  }
});

test("a guarded tool is listed for the model, though the policy would leave it to scripts", async () => {
  const { session } = await open({ values: { toolMode: "code_mode_only" } });
  const model = new Model();
  const before = [humanInTheLoopMiddleware({ interruptOn })];
  await agentOf(session, model, { tools: [plain("refund")], before }).invoke(input);
  assert.ok(namesOf(model.shown).includes("refund"));
});

test("with no store, a thread whose calls were trimmed away does not get an empty history", async () => {
  const trimming = createMiddleware({
    name: "trim",
    beforeAgent: ({ messages }) => ({ messages: messages.slice(0, -1).map(({ id }) => new RemoveMessage({ id })) }),
  });
  for (const [firstTurn, pattern] of [
    [["read"], /`store`/],
    [{}, /^send ran/],
  ]) {
    const options = { tools: [plain("read"), plain("send")], before: [trimming], checkpointer: new MemorySaver() };
    const send = async (turn) => {
      const { session } = await openPlain({ rules: [denyAfter("send", "functions.read")] });
      return agentOf(session, new Model(turn), options).invoke(input, thread);
    };
    await send(firstTurn);
    assert.match(textsIn(await send(["send"]))[0], pattern);
  }
});
