import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { connectServers, readServerList, type McpServers } from "../../../src/runtime/mcp";
import { file, folder } from "../../support/files";
import { names, onHttp, stdio, textOf } from "../../support/mcp";

let servers: McpServers;
afterEach(() => servers?.close());
beforeAll(() => Object.assign(process.env, { LIST_KEY: "k-1", LIST_TRICK: "${LIST_KEY}" }));

const { command, args } = stdio("plain");
const call = (rawName: string, given = {}) => servers.call({ server: "s", rawName }, given);

/** Connects, and returns the arguments, environment and folder that the server was started with. */
async function launchOf(list: any): Promise<any> {
  servers = await connectServers(list);
  expect(servers.catalogs.s.error).toBeUndefined();
  return (await call("tell")).structuredContent;
}

test.each([
  { s: { command, args } },
  { mcpServers: { s: { command, args } } },
  { mcp_servers: { s: { command, args } } },
  { servers: { s: { command, args } }, inputs: [] },
  { mcp: { servers: { s: { command, args } } } },
  { mcpServers: { s: { command, args }, a: {}, b: {} }, mcp: { allowed: ["s", "a"], excluded: ["a"] } },
])("a list as an object: %#", async (list) => {
  servers = await connectServers(list as any);
  expect(servers.catalogs).toEqual({ s: expect.objectContaining({ status: "ready" }) });
});

test("a server may be named servers", async () => {
  servers = await connectServers({ servers: { command, args, env: {} } });
  expect(Object.keys(servers.catalogs)).toEqual(["servers"]);
});

test.each([
  [{ enabled_tools: ["one", "two"], disabled_tools: ["two"] }, ["one"]],
  [{ includeTools: ["one", "two"], excludeTools: ["two"] }, ["one"]],
  [{ disabledTools: ["two", "quit"] }, ["one", "grow"]],
  [{ enabled_tools: [] }, []],
])("a tool that %j switches off is neither offered nor called", async (filters, left) => {
  servers = await connectServers({ s: { command, args, ...filters } });
  expect(names(servers.catalogs.s)).toEqual(left);
  expect(textOf(await call("two"))).toContain("switches");
});

test("Codex: no placeholder is expanded, even in an entry that is picked out of its list", async () => {
  const toml = `[mcp_servers.s]\ncommand = ${JSON.stringify(command)}\nargs = ${JSON.stringify([...args, "${LIST_KEY}", "$LIST_KEY"])}
    env_vars = ["LIST_KEY", { name = "LIST_TRICK" }, "LIST_UNSET"]\nstartup_timeout_ms = 20000\n[mcp_servers.s.tools.one]\napproval_mode = "prompt"`;
  expect(await launchOf({ s: readServerList(file(toml, "config.toml")).s })).toMatchObject({
    args: ["${LIST_KEY}", "$LIST_KEY"],
    env: { LIST_KEY: "k-1", LIST_TRICK: "${LIST_KEY}" },
  });
});

test("Claude, Gemini CLI and Windsurf: variables and files are expanded once, and other dollar signs are left alone", async () => {
  const given = {
    "${LIST_KEY}": "k-1",
    "${LIST_UNSET:-d}": "d",
    "--key=$LIST_KEY": "--key=k-1",
    "${env:LIST_KEY}": "k-1",
    "${LIST_TRICK}": "${LIST_KEY}",
    "${file:key.txt}": "k-2",
    pa$$word$1: "pa$$word$1",
    "${x:0:3}": "${x:0:3}",
    "-c": "-c",
    "echo $LIST_KEY": "echo $LIST_KEY",
  };
  const s = { command, args: [...args, ...Object.keys(given)], env: { KEY: "$LIST_KEY" }, trust: false };
  const list = join(folder({ "mcp.json": { mcpServers: { s } }, "key.txt": "k-2\r\n" }), "mcp.json");
  expect(await launchOf(list)).toMatchObject({ args: Object.values(given), env: { KEY: "k-1" } });
});

test("VS Code: the workspace, an envFile as Windows saves it, and values that are not strings", async () => {
  const s = {
    ...{ type: "stdio", command, args: [...args, "${workspaceFolder}${/}docs", "${userHome}"] },
    ...{ envFile: "${workspaceFolder}/.env", env: { PORT: 80, B: "own", C: null } },
  };
  const text = `// My servers\n${JSON.stringify({ servers: { s } })}`;
  const root = realpathSync(folder({ ".vscode/mcp.json": text, ".env": '\ufeffA="a b"\r\n# note\r\nB=b\r\nC=c\r\n' }));
  const { env, ...rest } = await launchOf(join(root, ".vscode/mcp.json"));
  expect(rest).toEqual({ args: [`${root}/docs`, homedir()], cwd: root });
  expect([env.A, env.B, env.C, env.PORT, env.LIST_KEY]).toEqual(["a b", "own", undefined, "80", undefined]);
});

test.each(["url", "httpUrl", "serverUrl"])("a URL under %s, with its headers", async (key) => {
  const headers = { headers: { a: "Bearer $LIST_KEY" }, env_http_headers: { b: "LIST_KEY", c: "LIST_UNSET" } };
  servers = await connectServers({ s: { [key]: (await onHttp(0)).url, ...headers } });
  const [, { a, b, c }] = JSON.parse(textOf(await call("whoami")));
  expect([a, b, c]).toEqual(["Bearer k-1", "k-1", undefined]);
});

test.each([{ tool_timeout_sec: 0.05 }, { timeout: 50, startup_timeout_sec: 30 }])("%j limits a call", async (limit) => {
  servers = await connectServers({ s: { command, args, ...limit } });
  expect(textOf(await call("one", { hang: true }))).toContain("timed out");
});

test.each([{ startup_timeout_ms: 300 }, { timeout: 300 }, { timeout: 0.3, autoApprove: [] }])(
  "%j limits the start",
  async (limit) => {
    servers = await connectServers({ s: stdio("silent", limit) });
    expect(servers.catalogs.s.error).toBe("The server timed out after 0.3 s.");
  },
);

test.each([
  [{ env: { KEY: "${input:api-key}" } }, "env.KEY: Only an editor can fill ${input:api-key} in."],
  [{ args: ["${command:pick}"] }, "args[0]: Only an editor"],
  [{ env: { KEY: "$LIST_UNSET" } }, "env.KEY: The environment variable LIST_UNSET is not set."],
  [{ envFile: "no.env" }, "envFile: "],
  [{ env_vars: [{ name: "A", source: "remote" }] }, "env_vars[0].source: "],
  [{ oauth: { clientSecret: "secret" } }, "oauth: "],
  [{ headersHelper: "secret" }, "headersHelper: "],
  [{ sandboxEnabled: true }, "sandboxEnabled: "],
  [{ type: "sse" }, "type: The SSE transport"],
  [{ allowedTools: ["one"] }, "allowedTools: "],
  [{ disabled_tool: ["one"] }, "disabled_tool: "],
  [{ tools: ["one"] }, "tools: "],
  [{ excludeTools: "secret" }, "excludeTools: Expected a list."],
  [{ command: undefined, httpUrl: "http://me:secret@127.0.0.1:1/" }, "httpUrl: "],
  [{ command: undefined, url: "http://127.0.0.1:1/", headers: { key: "a\nsecret" } }, '"key"'],
])("%j fails that server, with a message that names the key but not its value", async (keys, message) => {
  servers = await connectServers({ s: { command, args, ...keys } as any });
  expect(servers.catalogs.s.error).toContain(message);
  expect(servers.catalogs.s.error).not.toContain("secret");
});
