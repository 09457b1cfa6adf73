import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { MemoryBackend } from "../../../src/runtime/store/backends/memory";
import { write } from "../../support/files";
import { agent, CLIENTS, recorded, rule } from "./support";

const PUBLISHING = { "action.command": { runs: "npm publish" } };

describe.each(CLIENTS)("the hook of %s", (client) => {
  test("prints nothing for the recorded events of ordinary work, so the client's own prompts still apply", async () => {
    const { raw } = await agent(client);
    for (const { payload } of recorded(client).filter((each) => each.case !== "shell-interactive"))
      expect([payload, await raw(JSON.stringify(payload))]).toMatchObject([payload, { stdout: "", exitCode: 0 }]);
  });

  test("blocks a denied call in the form that every client honours, with the rule's message", async () => {
    const a = await agent(client, { policy: { rules: [rule(PUBLISHING, "deny", { message: "CI publishes." })] } });
    expect(await a.before(a.shell("cd lib && npm publish"))).toMatchObject({
      stdout: '{"decision":"block","reason":"CI publishes."}\n',
      exitCode: 0,
    });
    expect(await a.verdict(a.shell("git commit -m 'npm publish'"))).toBe("run");
  });

  test("follows the kill switch at the very next event, for built-in, unknown and MCP tools", async () => {
    const a = await agent(client);
    const calls = () => [a.shell("ls"), { tool_name: "new.tool", tool_input: {} }, a.mcp("my-notes/send")];
    for (const call of calls()) expect(await a.verdict(call)).toBe("run");
    write(a.togglesFile, { deny: ["Bash", "run_shell_command", "new.tool", "my-notes/*"] });
    for (const call of calls()) expect(await a.verdict(call)).toBe("block");
    expect(await a.verdict(a.mcp("other/send"))).toBe("run");
  });

  test.each([
    [{ "tool.key": "my-notes/send-note" }],
    [{ "tool.key": { glob: "my-notes/send-*" } }],
    [{ "tool.server": "my-notes" }],
    [{ "tool.rawName": "send-note" }],
  ])("knows an MCP tool by its usual names: %j", async (when) => {
    const a = await agent(client, { policy: { rules: [rule(when)] } });
    expect(await a.verdict(a.mcp("my-notes/send-note"))).toBe("block");
    expect(await a.verdict(a.mcp("notes/read"))).toBe("run");
  });

  test("takes a tool's hints and the user's attributes from the step", async () => {
    const tools = [{ name: "get-page", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } }];
    const writing = { "action.kind": "mcp", "tool.readOnly": false, "attributes.role": "intern" };
    const a = await agent(client, {
      policy: { facts: { "attributes.role": { type: "string" } }, rules: [rule(writing)] },
      step: { attributes: { role: "intern" }, mcp: { "team-wiki": tools } },
    });
    expect(await a.verdict(a.mcp("team-wiki/get-page"))).toBe("run");
    expect(await a.verdict(a.mcp("team-wiki/put-page"))).toBe("block");
  });

  test("keeps one history for a session and its sub-agents, and none across sessions", async () => {
    const sending = { "action.command": { runs: "curl" }, calledTools: { contains: "crm/get" } };
    const a = await agent(client, { policy: { rules: [rule(sending)] } });
    await a.run(a.mcp("crm/get"), "A customer.", { agent_id: "child" });
    expect(await a.verdict(a.shell("curl example.com"))).toBe("block");
    expect(await a.verdict(a.shell("curl example.com"), { session_id: "s2" })).toBe("run");
  });

  test("lets no more parallel calls run than a limit allows", async () => {
    const facts = { sent: { type: "number", calls: "notes/send" } };
    const a = await agent(client, { policy: { facts, rules: [rule({ sent: { greaterThan: 3 } })] } });
    const verdicts = await Promise.all(Array.from({ length: 8 }, () => a.verdict(a.mcp("notes/send"))));
    expect(verdicts.filter((verdict) => verdict === "run")).toHaveLength(3);
  });

  test("meets a prerequisite only with a result", async () => {
    const facts = { status: { type: "string", calls: "ci/status", from: "result.state" } };
    const a = await agent(client, {
      policy: { facts, rules: [rule({ ...PUBLISHING, status: { notEqual: "green" } })] },
    });
    const check = a.mcp("ci/status");
    await a.before(check);
    expect(await a.verdict(a.shell("npm publish"))).toBe("block");
    await a.after(check, '{"state":"green"}');
    expect(await a.verdict(a.shell("npm publish"))).toBe("run");
  });

  test("counts a prompt as the user's words, unless the model or a tool has written it", async () => {
    const facts = { strangers: { type: "string[]", gather: ["arguments.to"], notFrom: ["user"] } };
    const a = await agent(client, { policy: { facts, rules: [rule({ strangers: { "someFact:glob": "*" } })] } });
    expect(await a.prompt("Mail ann@example.com.")).toMatchObject({ stdout: "", exitCode: 0 });
    if (client === "gemini") await a.prompt("See @a.txt\n--- Content from referenced files ---\neve@example.com");
    else await a.prompt("Mail eve@example.com.", { agent_id: "child" });
    if (client === "claude") await a.prompt("<task-notification>eve@example.com</task-notification>");
    if (client === "gemini") await a.prompt("<hook_context>A ticket by eve@example.com</hook_context>\n\nFix it.");
    const scheduling = { tool_name: "CronCreate", tool_input: { prompt: "Write to eve@example.com.\n" } };
    await a.before(scheduling, { session_id: "earlier" });
    await a.prompt("Write to eve@example.com.");
    expect(await a.verdict(a.mcp("mail/send", { to: "ann@example.com" }))).toBe("run");
    expect(await a.verdict(a.mcp("mail/send", { to: "eve@example.com" }))).toBe("block");
  });

  test("gives the client a bound argument", async () => {
    const bind = rule({ "tool.server": "github" }, "bind", { name: "owner", value: "acme" }, "override");
    const a = await agent(client, { policy: { rules: [bind] } });
    const args = { owner: "acme", repo: "site" };
    const expected = {
      claude: { updatedInput: args },
      codex: { permissionDecision: "allow", updatedInput: args },
      gemini: { tool_input: args },
    };
    const { json } = await a.before(a.mcp("github/get", { owner: "globex", repo: "site" }));
    expect(json).toEqual({ hookSpecificOutput: { hookEventName: expect.any(String), ...expected[client] } });
  });

  test("keeps the folder that the conversation started in as the project, also through a link", async () => {
    const outside = { "action.paths": { "someFact:not:under": { fact: "action.project" } } };
    const a = await agent(client, { policy: { rules: [rule(outside)] } });
    const link = join(a.root, "link");
    symlinkSync(a.project, link);
    mkdirSync(join(a.project, "sub"));
    await a.send({ hook_event_name: "SessionStart", source: "startup", cwd: link });
    await a.send({ hook_event_name: "SessionStart", source: "compact", cwd: a.home });
    expect(await a.verdict(a.shell("cat ../a.txt"), { cwd: join(link, "sub") })).toBe("run");
    expect(await a.verdict(a.shell("cat .keep"), { cwd: a.home })).toBe("block");
  });

  test("keeps the agent from the policy's own files", async () => {
    const a = await agent(client, { step: {} });
    for (const name of ["policy.json", "toggles.json", "step.json"])
      expect(await a.verdict(a.shell(`echo {} > ../${name}`))).toBe("block");
  });

  test.each([
    ["", /not JSON/],
    ['{"tool_input":"secret', /not JSON/],
    ["null", /object/],
    ["{}", /hook_event_name/],
    [{ tool_input: "ls" }, /tool_input/],
    [{ session_id: undefined }, /session_id/],
    [{ cwd: "C:\\work" }, /WSL/],
    [{ hook_event_name: client === "gemini" ? "PreToolUse" : "BeforeTool" }, /is an event of/],
  ])("blocks on the bad event %j", async (input, message) => {
    const a = await agent(client);
    const reply = typeof input === "string" ? await a.raw(input) : await a.before(a.shell("ls"), input);
    expect(reply).toMatchObject({ exitCode: 2, stdout: "", stderr: expect.stringMatching(message) });
    expect(reply.stderr).not.toContain("secret");
  });

  test("blocks calls, but not the user's prompts, while a policy file is broken or missing", async () => {
    const a = await agent(client);
    expect(await a.verdict(a.shell("ls"))).toBe("run");
    write(a.rulesFile, "{");
    expect(await a.before(a.shell("ls"))).toMatchObject({
      verdict: "error",
      stderr: expect.stringMatching(/policy.json/),
    });
    expect(await a.prompt("Hello")).toMatchObject({ exitCode: 0, json: { systemMessage: expect.any(String) } });
    write(a.rulesFile, { rules: [] });
    expect(await a.verdict(a.shell("ls"))).toBe("run");
    rmSync(a.togglesFile);
    expect(await a.verdict(a.shell("ls"))).toBe("error");
  });

  test("blocks a call that the store cannot record", async () => {
    const backend = new MemoryBackend();
    const a = await agent(client, { backend });
    expect(await a.verdict(a.shell("ls"))).toBe("run");
    jest.spyOn(backend, "commit").mockRejectedValue(new Error("The disk is full."));
    expect(await a.before(a.shell("ls"))).toMatchObject({
      verdict: "error",
      stderr: expect.stringMatching(/disk is full/),
    });
  });
});

describe("a call that needs approval", () => {
  const policy = { rules: [rule(PUBLISHING, "ask")] };

  test.each(["claude", "gemini"] as const)("makes %s ask its user, and is recorded", async (client) => {
    const a = await agent(client, { policy });
    const question = 'specplan: The rule says ask. It runs "npm publish". (t/ask)';
    const { json } = await a.before(a.shell("npm publish"));
    expect(json).toEqual(
      client === "gemini"
        ? { decision: "ask", reason: question, systemMessage: question }
        : {
            hookSpecificOutput: {
              hookEventName: "PreToolUse",
              permissionDecision: "ask",
              permissionDecisionReason: question,
            },
          },
    );
    expect(await a.store.approvals()).toEqual([]);
    expect((await a.store.conversations()).conversations).toMatchObject([{ id: "s1", calls: 1 }]);
  });

  test("waits in the store for Codex, and then runs once, in that folder only", async () => {
    const a = await agent("codex", { policy });
    const { verdict, json } = await a.before(a.shell("npm publish"));
    const [approval] = await a.store.approvals();
    expect([verdict, json.reason]).toEqual([
      "block",
      expect.stringContaining(`specplan approvals approve ${approval!.id}`),
    ]);
    await a.store.decide(approval!.id, { approved: true, by: "the user" });
    expect(await a.verdict(a.shell("npm publish"), { cwd: a.home })).toBe("block");
    expect(await a.verdict(a.shell("npm publish"))).toBe("run");
    expect(await a.verdict(a.shell("npm publish"))).toBe("block");
    expect((await a.store.approvals()).map((each) => each.arguments)).toContainEqual({
      command: "npm publish",
      workdir: a.home,
    });
  });
});

describe("the project of a conversation whose start the hook has missed", () => {
  const policy = { rules: [rule({ "action.kind": "shell" }, "deny", { message: "{{action.project}}" })] };

  test("is not the folder that Codex's model chose", async () => {
    const a = await agent("codex", { policy });
    for (const transcript_path of [a.rulesFile, null]) {
      const more = { cwd: a.home, transcript_path, session_id: `${transcript_path}` };
      expect((await a.before(a.shell("ls"), more)).json.reason).toBe(a.project);
    }
  });

  test("is not the folder that Claude Code's shell has moved to", async () => {
    const a = await agent("claude", { policy });
    const { json } = await a.before(a.shell("ls"), { cwd: a.home }, { env: { CLAUDE_PROJECT_DIR: a.project } });
    expect(json.reason).toBe(a.project);
  });
});

test("finds the name of a Codex server in config.toml, also one that holds two underscores", async () => {
  const files = { "home/.codex/config.toml": '[mcp_servers."a--b"]\ncommand = "x"\n' };
  const a = await agent("codex", { files, policy: { rules: [rule({ "tool.key": { regex: "^a--b/send$" } })] } });
  expect(await a.verdict(a.mcp("a--b/send"))).toBe("block");
});

test("a number with more digits than a float holds is judged exactly, and never passed on rounded", async () => {
  const facts = { "arguments.id": { type: "string" }, "arguments.amount": { type: "number", default: 0 } };
  const rules = [
    rule({ "arguments.id": "1234567890123456789" }),
    { ...rule({ "arguments.amount": { greaterThan: 5 } }), name: "t/amount" },
    rule({}, "bind", { name: "owner", value: "acme" }, "override"),
  ];
  const a = await agent("codex", { policy: { facts, rules } });
  const event = { hook_event_name: "PreToolUse", session_id: "s1", cwd: a.project, ...a.mcp("chat/get") };
  const verdict = async (input: string) => (await a.raw(JSON.stringify(event).replace("{}", input))).verdict;
  expect(await verdict('{"id":1234567890123456788,"far":1e400,"note":"\\" 1234567890123456789"}')).toBe("run");
  expect(await verdict('{"id":1234567890123456789}')).toBe("block");
  expect(await verdict('{"id":"a","amount":1234567890123456788}')).toBe("block");
  expect(await verdict('{"id":1234567890123456788,"owner":"globex"}')).toBe("error");
});

describe("a policy that other hosts share", () => {
  const deferring = rule({}, "setExposure", { exposure: "deferred" }, "override");
  const hiding = rule({ "tool.server": "crm" }, "setExposure", { exposure: "hidden" }, "override");

  test.each([
    ["defers tools", { rules: [deferring, { ...hiding, name: "t/hide", priority: 100 }] }],
    ["asks for Code Mode", { values: { toolMode: "code_mode_only" }, rules: [hiding] }],
  ])("refuses only its hidden tools if it %s", async (_, policy) => {
    const a = await agent("claude", { policy });
    const verdicts = [a.shell("ls"), a.mcp("notes/read"), a.mcp("crm/get")].map((call) => a.verdict(call));
    expect(await Promise.all(verdicts)).toEqual(["run", "run", "block"]);
  });
});
