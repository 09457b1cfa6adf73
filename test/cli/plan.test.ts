import { existsSync } from "node:fs";
import { join } from "node:path";
import { cliInProcess } from "../support/cli";
import { folder } from "../support/files";
import { numbered, server, tool } from "../support/plans";
import { CLI, cli, run } from "../support/processes";

const catalog = server("get", tool("ui_get", { _meta: { ui: { visibility: ["app"] } } }));
const entriesOf = ({ stdout }) => JSON.parse(stdout).entries;

test("the table has each tool, its source, its surfaces and its rule, and totals", async () => {
  const { code, stdout, stderr } = await cliInProcess(["plan", "--mcp", "gh=c.json"], {
    cwd: folder({ "c.json": catalog }),
  });
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toMatch(/^mcp__gh\.get +mcp gh +listed +\d+ +exposure\/mcp-direct$/m);
  expect(stdout).toMatch(/^Listed: +\d+ tools, [\d,]+ bytes/m);
});

test("a local environment is assumed only when there is no step", async () => {
  expect((await cliInProcess(["plan"])).stdout).toContain("exec_command");
  expect((await cli(["plan", "-"], { input: "{}" })).stdout).not.toContain("exec_command");
});

test("explain says why the model never sees a tool, and exits 1 for an unknown tool", async () => {
  const cwd = folder({ "gh.json": catalog });
  expect(await cliInProcess(["explain", "ui_get", "--mcp", "gh.json"], { cwd })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/not registered[^]*mcp\.json:\d+/),
  });
  expect(await cliInProcess(["explain", "ui_gte", "--mcp", "gh.json"], { cwd })).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('"ui_get"'),
  });
});

test("plan reads a config.toml and a model catalog, and starts no server", async () => {
  const cwd = folder({
    "config.toml": 'model = "big"\n[mcp_servers.gh]\ncommand = "touch"\nargs = ["started"]\ndisabled_tools = ["t1"]\n',
    "models.json": { models: [{ slug: "small" }, { slug: "big", supports_search_tool: true }] },
    "gh.json": numbered(2),
  });
  const args = ["plan", "--config", "config.toml", "--models", "models.json", "--mcp", "gh.json", "--format", "json"];
  const ofServer = async (...more: string[]) =>
    entriesOf(await cliInProcess([...args, ...more], { cwd })).filter((each) => each.server);
  expect(await ofServer()).toMatchObject([{ searchable: true }, { registered: false }]);
  expect(await ofServer("--model", "small")).toMatchObject([{ listed: true }, { registered: false }]);
  expect(existsSync(join(cwd, "started"))).toBe(false);
});

test("--format chat sets the API, and --previous says what changed", async () => {
  const plan = (...more: string[]) => cliInProcess(["plan", "examples/step.json", "--rules", "portable", ...more]);
  expect(JSON.parse((await plan("--format", "chat")).stdout).tools[0].function.name).toBe("mcp__github__create_issue");
  const cwd = folder({ "old.json": (await plan("--format", "json")).stdout, "t.json": { deny: ["delete_*"] } });
  expect((await plan("--previous", join(cwd, "old.json"), "--toggles", join(cwd, "t.json"))).stdout).toContain(
    "- github/delete_branch",
  );
});

test("a BOM, CRLF, comments, trailing commas and a JSON-RPC envelope do not change the plan", async () => {
  const clean = {
    "step.json": '{\n"attributes": {}\n}',
    "policy/pack.json": '{\n"extends": "portable"\n}',
    "toggles.json": '{\n"deny": ["gh/t0"]\n}',
    "gh.json": JSON.stringify(numbered(2), null, 1),
    "config.toml": 'web_search = "live"\n[features]\ncode_mode = true\n',
  };
  const saved = Object.entries(clean).map(([name, text]) => {
    const enveloped = name === "gh.json" ? `{ "jsonrpc": "2.0", "id": 1, "result": ${text}\n}` : text;
    return [name, `\uFEFF${enveloped.replace(/\n}$/, ", // A comment.\n}").replaceAll("\n", "\r\n")}`];
  });
  const args =
    "plan step.json --rules policy --toggles toggles.json --mcp gh.json --config config.toml --format json".split(" ");
  const expected = await cliInProcess(args, { cwd: folder(clean) });
  expect(expected.code).toBe(0);
  expect(await cliInProcess(args, { cwd: folder(Object.fromEntries(saved)) })).toEqual(expected);
});

test.each([
  ["plan typo.json", 1, /typo\.json:1:3: error: .*Did you mean "session"/],
  ["plan --config quoted.toml", 1, /quoted\.toml.*shell_tool.*quotes/],
  ["plan --config broken.toml", 2, /broken\.toml:1:\d+/],
  ["plan cut.json", 2, /cut\.json:1:\d+: error/],
  ["plan utf16.json", 2, /not UTF-8/],
  [
    "plan missing.json",
    2,
    /missing\.json:1:1: error: Cannot read the file: no such file or directory\. \[unreadable\]/,
  ],
  ["plan --mcp gh=typo.json", 2, /not a tools\/list result/],
  ["plan --rules portabel", 2, /Did you mean "portable"/],
  ["plan --format chat", 1, /format_mismatch/],
  ["plan --formt json", 2, /Did you mean --format/],
])("%s exits %i with its cause, no plan and no stack trace", async (command, code, cause) => {
  const cwd = folder({
    "typo.json": '{ "sesion": {} }',
    "quoted.toml": '[features]\nshell_tool = "false"',
    "broken.toml": "a = ",
    "cut.json": '{ "mcp": {',
    "utf16.json": Buffer.from("\uFEFF{}", "utf16le"),
  });
  const result = await cliInProcess(command.split(" "), { cwd });
  expect(result).toEqual({ code, stdout: "", stderr: expect.stringMatching(cause) });
  expect(result.stderr).not.toMatch(/^\s+at /m);
});

test.each([["plan"], ["explain", "s/*"], ["plan", "--format", "json"]])(
  "control characters never reach the terminal: %s",
  async (...args) => {
    const odd = "x\x1b[2J\x9b\r\x07\u202e";
    const input = JSON.stringify({
      mcp: { s: server(tool(odd, { description: odd }), tool(`${odd}2`, { inputSchema: odd })) },
    });
    const { stdout, stderr } = await cliInProcess([...args, "-"], { input });
    expect(stdout + stderr).toContain("[2J");
    for (const character of "\x1b\x9b\r\x07\u202e") expect(stdout + stderr).not.toContain(character);
  },
);

test.each([
  ["--help", 0, { stdout: expect.stringContaining("Usage: specplan"), stderr: "" }],
  ["plan --format chat", 1, { stdout: "", stderr: expect.stringMatching(/^error: .*format_mismatch\]\n$/) }],
  ["plan --formt json", 2, { stdout: "", stderr: expect.stringContaining("Did you mean --format") }],
])("the process of `specplan %s` exits %i", async (command, code, output) => {
  expect(await cli(command.split(" "))).toEqual({ code, ...output });
});

test("a closed output pipe is not an error, and an input file may be a pipe", async () => {
  const script = `set -o pipefail; "$0" "$1" plan --mcp big.json --toggles <(echo '{}') --format json | head -c 1`;
  expect(
    await run("bash", ["-c", script, process.execPath, CLI], { cwd: folder({ "big.json": numbered(2000) }) }),
  ).toEqual({ code: 0, stdout: "{", stderr: "" });
});
