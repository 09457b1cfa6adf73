// The command `specplan mcp` on stdio: tool names, failing servers, call order and start-up errors.
import { createPlanner } from "../../../src";
import { file, folder, until } from "../../support/files";
import { gateway, hashOf } from "../../support/gateway";
import { requestLog, onSdk, stdio } from "../../support/mcp";
import { all, deny, is, tool } from "../../support/plans";
import { cli } from "../../support/processes";

const STDIO = { transport: "stdio" };
const serving = (...tools: object[]) => ({ ...stdio("file"), args: [...stdio("file").args, file({ tools })] });

test("tool names stay short enough for a client's prefix, and tools keep the ids and keys that they have in any plan", async () => {
  const long = "list_every_open_pull_request_of_the_whole_organisation";
  const catalogs = { "a-b": [tool(long), tool("x.y"), tool("x_y"), tool("c__d")], "a-b__c": [tool("d")] };
  const servers = Object.fromEntries(Object.entries(catalogs).map(([name, tools]) => [name, serving(...tools)]));
  const { listed, say, swap } = await gateway(STDIO, { servers });
  const names = await listed();
  expect(new Set(names).size).toBe(5);
  for (const name of names) {
    expect(`mcp__specplan__${name}`).toMatch(/^mcp__specplan__a-b__[\w-]{1,44}$/);
    expect(await say(name)).toBe("{}");
  }
  const shortened = names.find((name) => name.includes("list_every"))!;
  await swap("toggles", { deny: [shortened] });
  expect(await listed()).toEqual(names.filter((name) => name !== shortened));

  const identities = async (pack: string) => {
    const planner = await createPlanner({ rules: pack, toggles: { deny: [shortened] } });
    return (await planner.plan({ mcp: catalogs })).entries.map(({ id, key, denied }) => [id, key, denied]);
  };
  expect(await identities("portable-gateway")).toEqual(await identities("portable"));
});

test("a hanging server, a failed server and a tool's invalid fields do not block the other tools", async () => {
  const odd = serving(
    tool("a", { title: "A", annotations: { readOnlyHint: "yes" }, outputSchema: { type: "object", $ref: "#/none" } }),
    tool("b", { inputSchema: 7 }),
  );
  const asking = stdio("plain", { default_tools_approval_mode: "prompt" });
  const servers = { hangs: stdio("silent"), fails: stdio("crash"), odd, asking };
  const { client, say, log } = await gateway(STDIO, { servers, flags: ["--wait", "0.1"] });
  await until(async () => (await client.listTools()).tools.length > 0);
  expect((await client.listTools()).tools).toEqual([
    { name: "odd__a", title: "A", description: expect.any(String), inputSchema: expect.any(Object) },
  ]);
  expect(await say("hangs__one")).toContain("still starting");
  await until(() => log().some(({ server }) => server === "fails"));
  expect(await say("fails__one")).toMatch(/^"fails__one" cannot be called\. The server "fails" failed, [^.]*\.$/);
  expect(log().find(({ server }) => server === "asking").error).toMatch(/^default_tools_approval_mode: /);
});

test("a large result passes unchanged, and a truncated result is still valid for the client", async () => {
  const servers = { s: serving(tool("give", { outputSchema: { type: "object" } })) };
  const { call, listed, swap } = await gateway(STDIO, { servers });
  const text = "x".repeat(300_000);
  const result = { content: [{ type: "text", text }], structuredContent: { text }, _meta: { own: 1 } };
  await listed();
  expect(await call("s__give", { result })).toEqual(result);
  await swap("toggles", { values: { maxResultBytes: 10 } });
  expect(await call("s__give", { result })).toMatchObject({ isError: true, content: [{ text: "xxxxxxxxxx" }, {}] });
});

test("calls are judged in the order in which they arrived, and the history can change the list", async () => {
  const rules = {
    rules: [deny("acme/quiet", all(is("tool.rawName", "send"), is("calledTools", "s/read", "contains")))],
  };
  const { call, listed, seen } = await gateway(STDIO, { servers: { s: onSdk() }, rules });
  expect(await listed()).toContain("s__send");
  expect((await Promise.all([call("s__read"), call("s__send")])).map(({ isError }) => isError)).toEqual([
    undefined,
    true,
  ]);
  await until(() => seen.changes === 1);
  expect(await listed()).not.toContain("s__send");
});

test("if planning fails, no tool is listed or run", async () => {
  const { path, read } = requestLog();
  const rules = { facts: { "attributes.org": { type: "string" } }, rules: [deny("acme/x", is("attributes.org", "x"))] };
  const { call, listed } = await gateway(STDIO, { servers: { s: onSdk("--ledger", path) }, rules });
  await expect(listed()).rejects.toThrow("attributes.org");
  await expect(call("s__read")).rejects.toThrow("attributes.org");
  expect(read()).toEqual([]);
});

test.each([
  [["none.json"], "Cannot read the file", 2],
  [["list.json", "--callers", "good.json"], "--callers is for HTTP", 2],
  [["list.json", "--approve", "later"], "--approve later needs --store", 2],
  [["list.json", "--port", "0", "--approve", "later", "--store", "memory:"], "--approve later needs --store", 2],
  [["list.json", "--port", "0", "--host", "0.0.0.0"], "not loopback", 2],
  [["list.json", "--port", "0", "--callers", "good.json", "--token-file", "t"], "cannot be used with", 2],
  [["list.json", "--port", "0", "--callers", "token.json"], "SHA-256", 1],
  [["list.json", "--port", "0", "--callers", "typo.json"], 'Did you mean "attributes"', 1],
  [["list.json", "--step", "good.json"], 'Unknown key "callers"', 1],
])("mcp %j says what is wrong, and starts no server", async (args, message, code) => {
  const { env, read } = requestLog();
  const cwd = folder({
    "list.json": { mcpServers: { s: stdio("plain", { env }) } },
    "good.json": { callers: {} },
    "token.json": { callers: { plain: {} } },
    "typo.json": { callers: { [hashOf("t")]: { atributes: {} } } },
  });
  expect(await cli(["mcp", ...args], { cwd })).toEqual({ code, stdout: "", stderr: expect.stringContaining(message) });
  expect(read()).toEqual([]);
});
