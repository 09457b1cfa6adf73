// MCP servers, hosted tools, the SDK's tool search, and the shell, patch and computer tools.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  Agent,
  applyPatchTool,
  computerTool,
  fileSearchTool,
  hostedMcpTool,
  Runner,
  RunState,
  shellTool,
  toolNamespace,
  toolSearchTool,
  webSearchTool,
} from "@openai/agents";
import { SandboxAgent, shell } from "@openai/agents/sandbox";
import { UnixLocalSandboxClient } from "@openai/agents/sandbox/local";
import { withPolicy } from "specplan/openai-agents";
import { openStore } from "specplan/store";
import {
  call,
  denyWhen,
  finish,
  modelOf,
  noSendingAfter,
  plain,
  repliesIn,
  runWith,
  sessionWith,
} from "./openai-agents-support.mjs";

const hostedServer = (serverLabel, allowedTools) => hostedMcpTool({ serverLabel, allowedTools });
const hostedCall = (type, more) => ({ type: "hosted_tool_call", name: type, providerData: { type, ...more } });
const later = async () => ({ store: await openStore("memory:"), id: "chat", approve: "later" });

test("an empty list of allowed tools does not get a denied hosted server sent", async () => {
  for (const [deny, sent] of [
    [[], 1],
    [["github/*"], 0],
  ]) {
    const model = modelOf();
    await runWith((await sessionWith({ toggles: { deny } })).session, { model, tools: [hostedServer("github", [])] });
    assert.equal(model.shown.length, sent);
  }
});

test("the tools of the agent's own MCP server have their server, name and hints", async () => {
  const inputSchema = { type: "object", properties: {} };
  const readOnly = (name) => ({ name, inputSchema, annotations: { readOnlyHint: true } });
  const server = {
    name: "files",
    cacheToolsList: true,
    toolFilter: { blockedToolNames: ["blocked"] },
    listTools: async () => [
      readOnly("blocked"),
      readOnly("read-file"),
      readOnly("stat"),
      { name: "write", inputSchema },
    ],
    callTool: async (name) => Object.assign([{ type: "text", text: name }], { isError: name === "stat" }),
  };
  for (const includeServerInToolNames of [false, true]) {
    const names = ["read_file", "stat"].map((name) => (includeServerInToolNames ? `mcp_files__${name}` : name));
    const { session, log } = await sessionWith({
      rules: [denyWhen({ "tool.server": "files", "tool.readOnly": false })],
    });
    const model = modelOf(...[...names, names[1].replace("stat", "write")].map((name) => call(name)));
    const handoffs = [new Agent({ name: "B" })];
    await runWith(session, { model, handoffs, mcpServers: [server], mcpConfig: { includeServerInToolNames } });
    assert.deepEqual(model.shown.slice(0, 2), names);
    assert.deepEqual(
      log.map((line) => line.split(" ")[1]),
      ["ran", "failed", "refused"],
    );
    assert.deepEqual(session.toJSON().calledTools, ["files/read-file", "files/stat"]);
  }
});

test("a hosted tool is sent only as far as no rule limits it", async () => {
  const { session } = await sessionWith({
    toggles: { ask: ["functions.web_search"], deny: ["github/delete", "wiki/edit"] },
  });
  const model = modelOf();
  const servers = [hostedServer("github", ["read", "delete"]), hostedServer("wiki"), hostedServer("docs")];
  await runWith(session, { model, tools: [webSearchTool(), fileSearchTool("files"), ...servers] });
  assert.deepEqual(
    model.requests[0].tools.map(({ name, providerData }) => [
      providerData.server_label ?? name,
      providerData.allowed_tools,
    ]),
    [
      ["file_search", undefined],
      ["github", { tool_names: ["read"] }],
      ["docs", undefined],
    ],
  );
});

for (const [key, hosted, item] of [
  ["functions.archive", fileSearchTool("files", { name: "archive" }), hostedCall("file_search_call")],
  ["docs/read", hostedServer("docs"), hostedCall("mcp_call", { server_label: "docs", name: "read" })],
]) {
  const tools = [hosted, plain("send")];
  const open = () => sessionWith({ rules: [noSendingAfter(key)] });

  test(`a call to the hosted ${key} enters the history before the response's other calls`, async () => {
    for (const stream of [false, true]) {
      const { session, log } = await open();
      await runWith(session, { model: modelOf(call("send"), [item, call("send")]), tools }, { stream });
      assert.deepEqual(log, ["send ran", "send refused"]);
    }
  });

  test(`the hosted ${key} may have run, if the agent has no model object to watch`, async () => {
    const { session, log } = await open();
    const runner = new Runner({ model: modelOf([item, call("send")]) });
    await runner.run(withPolicy(session, new Agent({ name: "A", tools })), "Go.");
    assert.deepEqual([log, session.toJSON().calledTools], [["send refused"], []]);
  });
}

test("the SDK's search loads deferred tools, and what it finds passes the policy", async () => {
  const { session, log } = await sessionWith({
    toggles: { deny: ["denied", "foundDenied"] },
    rules: [noSendingAfter("functions.found")],
  });
  const [deferred, denied, ...found] = ["deferred", "denied", "found", "foundDenied", "send"].map((name) =>
    plain(name, undefined, { deferLoading: true }),
  );
  const search = toolSearchTool({ execution: "client", execute: () => [deferred, denied, ...found] });
  const model = modelOf(
    { type: "tool_search_call", id: "s", arguments: {}, providerData: { call_id: "s", execution: "client" } },
    ...["deferred", "found", "send"].map((name) => call(name)),
  );
  await runWith(session, { model, tools: [search, deferred, denied] });
  assert.deepEqual(model.shown, ["tool_search", "deferred", "found", "send"]);
  assert.equal(model.requests[0].tools[1].deferLoading, true);
  assert.deepEqual(log, ["deferred ran", "found ran", "send refused"]);
});

test("a hosted search with nothing left to load is left out", async () => {
  const { session } = await sessionWith({ toggles: { deny: ["rare"] } });
  const model = modelOf();
  await runWith(session, { model, tools: [toolSearchTool(), plain("rare", undefined, { deferLoading: true })] });
  assert.deepEqual(model.shown, []);
});

test("the session's search loads a deferred tool if the agent has no search", async () => {
  const { session } = await sessionWith();
  const model = modelOf(call("tool_search", { query: "rare" }), call("rare"));
  const result = await runWith(session, {
    model,
    tools: [plain("rare", undefined, { deferLoading: true }), plain("usual")],
  });
  assert.deepEqual(
    [model.requests[0].tools.map(({ name }) => name), model.shown, repliesIn(result)[1]],
    [["usual", "tool_search"], ["usual", "tool_search", "rare"], "Ran."],
  );
  assert.equal(model.requests[1].tools[2].deferLoading, false);
});

const shellCall = (command) => ({ type: "shell_call", callId: command, action: { commands: [command] } });
const shellOf = (ran) => ({
  run: async ({ commands }) => ({
    output: [{ stdout: `${ran.push(...commands)}`, stderr: "", outcome: { type: "exit", exitCode: 0 } }],
  }),
});

test("rules judge the calls of the shell and the editor", async () => {
  const { session, log } = await sessionWith({
    facts: { "arguments.commands": { type: "string[]" }, "arguments.path": { type: "string" } },
    rules: [
      denyWhen({ "tool.rawName": "shell", "arguments.commands": { contains: "two" } }),
      { ...denyWhen({ "tool.rawName": "apply_patch", "arguments.path": "b" }), name: "t/path" },
    ],
  });
  const ran = [];
  const patch = (path) => ({
    ...{ type: "apply_patch_call", callId: path, status: "completed" },
    operation: { type: "delete_file", path },
  });
  const editor = { deleteFile: async ({ path }) => void ran.push(path) };
  const model = modelOf([shellCall("one"), shellCall("two"), patch("a"), patch("b")]);
  const result = await runWith(session, {
    model,
    tools: [shellTool({ shell: shellOf(ran) }), applyPatchTool({ editor })],
  });
  assert.deepEqual(
    [ran, log],
    [
      ["one", "a"],
      ["shell ran", "shell refused", "apply_patch ran", "apply_patch refused"],
    ],
  );
  assert.match(repliesIn(result)[1][0].stderr, /^Error: Policy does not allow/);
});

test("the shell's own onApproval does not decide the policy's approval", async () => {
  const { session } = await sessionWith({ toggles: { ask: ["shell"] }, ...(await later()) });
  const ran = [];
  const tools = [shellTool({ shell: shellOf(ran), needsApproval: true, onApproval: async () => ({ approve: true }) })];
  const agent = withPolicy(session, new Agent({ name: "A", model: modelOf(shellCall("one")), tools }), {
    userApproves: true,
  });
  const { state, interruptions } = await finish(agent);
  assert.deepEqual(ran, []);
  state.approve(interruptions[0]);
  await finish(agent, state);
  assert.deepEqual(ran, ["one"]);
});

test("a computer call is judged with all of its actions, on one computer for the run", async () => {
  const facts = { types: { type: "string[]", gather: ["arguments.actions.*.type"] } };
  const asks = { ...denyWhen({ types: { contains: "wait" } }), name: "t/ask", event: { type: "ask" } };
  const rules = [denyWhen({ types: { contains: "type" } }), asks];
  const { session, log } = await sessionWith({ facts, rules, ...(await later()) });
  const done = [];
  const methods = "click doubleClick drag keypress move screenshot scroll type wait".split(" ");
  const computer = Object.fromEntries(methods.map((name) => [name, async () => `${done.push(name)}`]));
  const provider = {
    create: () => done.push("create") && computer,
    dispose: (args) => done.push(args.computer === computer),
  };
  const move = { type: "move", x: 1, y: 1 };
  const model = modelOf(
    ...[[move], [move, { type: "type", text: "x" }], [move, { type: "wait" }]].map((actions, at) => ({
      ...{ type: "computer_call", callId: `c${at}`, status: "completed", actions },
    })),
  );
  const tools = [computerTool({ name: "computer", computer: provider })];
  const agent = withPolicy(session, new Agent({ name: "A", model, tools }), { userApproves: true });
  const { state, interruptions } = await finish(agent);
  state.approve(interruptions[0]);
  await finish(agent, state);
  assert.deepEqual(done, ["create", "move", "screenshot", "move", "wait", "screenshot", true]);
  assert.deepEqual(log, ["computer ran", "computer refused", "computer refused", "computer ran"]);
});

const SEARCH = {
  type: "tool_search_call",
  id: "s",
  arguments: { paths: ["pay"] },
  providerData: { call_id: "s", execution: "client" },
};
const BANK = {
  name: "bank",
  listTools: async () => [{ name: "pay", inputSchema: { type: "object", properties: {} } }],
  callTool: async () => [{ type: "text", text: "Paid." }],
};

for (const [key, config, steps] of [
  [
    "crm.pay",
    { tools: toolNamespace({ name: "crm", description: "CRM.", tools: [plain("pay")] }) },
    [call("pay", {}, { namespace: "crm" })],
  ],
  [
    "functions.pay",
    { tools: [toolSearchTool({ execution: "client" }), plain("pay", undefined, { deferLoading: true })] },
    [SEARCH, call("pay", {}, { namespace: "pay" })],
  ],
  ["bank/pay", { mcpServers: [BANK] }, [call("pay")]],
  ["functions.shell", { tools: [shellTool({ shell: shellOf([]) })] }, [shellCall("one")]],
]) {
  test(`a paused call to ${key} resumes in a restored run, unless the tool is denied by then`, async () => {
    for (const deny of [[], [key]]) {
      const [stored, model] = [await later(), modelOf(...steps)];
      const [first, second] = [
        await sessionWith({ toggles: { ask: [key] }, ...stored }),
        await sessionWith({ toggles: { ask: [key], deny }, ...stored }),
      ];
      const agentOf = ({ session }) =>
        withPolicy(session, new Agent({ name: "A", model, ...config }), { userApproves: true });
      const [paused, agent] = [await finish(agentOf(first)), agentOf(second)];
      const state = await RunState.fromString(agent, paused.state.toString());
      state.approve(state.getInterruptions()[0], { alwaysApprove: true });
      assert.equal((await finish(agent, state)).finalOutput, "Done.");
      assert.match(second.log.join(), deny.length > 0 ? /^\S+ refused$/ : /^\S+ ran$/);
    }
  });
}

test("the tools that a sandbox agent gets from its capabilities pass the policy", async () => {
  const facts = { "arguments.cmd": { type: "string" } };
  const { session, log } = await sessionWith({ facts, rules: [denyWhen({ "arguments.cmd": "echo two" })] });
  const model = modelOf(...["echo one", "echo two"].map((cmd) => call("exec_command", { cmd })));
  const agent = withPolicy(session, new SandboxAgent({ name: "A", model, capabilities: [shell()] }));
  const result = await finish(agent, "Go.", { sandbox: { client: new UnixLocalSandboxClient() } });
  assert.match(repliesIn(result)[0], /one/);
  assert.deepEqual(log, ["exec_command ran", "exec_command refused"]);
});
