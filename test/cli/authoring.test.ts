import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { cliInProcess } from "../support/cli";
import { folder, ROOT } from "../support/files";
import { deny, is, server } from "../support/plans";

const mcpOnly = { rules: [deny("acme/no-put", is("tool.key", "s/put"))] };

test.each(["portable", "codex-0.163"])(
  "init on %s passes check and test as it is, and overwrites nothing",
  async (base) => {
    const cwd = folder();
    const codes = [];
    for (const command of [`init p --extends ${base}`, "check p --strict", "test p --min-coverage 100", "init p"])
      codes.push((await cliInProcess(command.split(" "), { cwd })).code);
    expect(codes).toEqual([0, 0, 0, 2]);
  },
);

const examples = readdirSync(join(ROOT, "examples"))
  .map((name) => `examples/${name}`)
  .filter((path) => existsSync(join(ROOT, path, "pack.json")));

test.each(examples)("%s has no warning, and its tests fire every rule", async (path) => {
  expect(await cliInProcess(["check", path, "--strict"])).toMatchObject({ code: 0, stderr: "" });
  expect(await cliInProcess(["test", path, "--min-coverage", "100"])).toMatchObject({ code: 0, stderr: "" });
});

test("check prints every problem with its source line, and a warning fails only --strict", async () => {
  const cwd = folder({
    "bad.json": { rules: [deny("a", is("tool.kye", "x")), deny("b", is("tool.key", "x", "equals"))] },
    "broad.json": { rules: [deny("c")] },
  });
  const { code, stdout, stderr } = await cliInProcess(["check", "bad.json"], { cwd });
  expect([code, stdout]).toEqual([1, expect.stringContaining("2 errors")]);
  expect(stderr).toMatch(/^bad\.json:9:21: error: .*Did you mean "tool\.key"\?.*\n.*"fact": "tool\.kye",\n.*\^/);
  expect((await cliInProcess(["check", "broad.json"], { cwd })).code).toBe(0);
  expect((await cliInProcess(["check", "broad.json", "--strict"], { cwd })).code).toBe(1);
});

test("a failing test prints the explanation, and coverage lists what never fired", async () => {
  const tests = (name: string) => ({
    tests: [{ name: "t", step: { mcp: { s: server(name) } }, expect: { listed: [`s/${name}`] } }],
  });
  const cwd = folder({ "r.json": mcpOnly, "r.test.json": tests("put"), "idle.test.json": tests("get") });
  expect(await cliInProcess(["test", "--rules", "r.json"], { cwd })).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/FAIL +t +r\.test\.json:3[^]*denied +acme\/no-put/),
  });
  expect(
    await cliInProcess(["test", "idle.test.json", "--rules", "r.json", "--min-coverage", "50"], { cwd }),
  ).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/1 passed[^]*never fired +acme\/no-put/),
  });
});

test("diff --fail-on widened fails only when a tool gains", async () => {
  const cwd = folder({ "r.json": mcpOnly });
  const gate = (side: string) =>
    cliInProcess(["diff", "--rules", "portable", side, "r.json", "--fail-on", "widened", "--format", "json"], { cwd });
  expect((await gate("--after")).code).toBe(0);
  const { code, stdout } = await gate("--before");
  expect([code, JSON.parse(stdout).effects[0]]).toMatchObject([
    1,
    { direction: "widened", rule: "acme/no-put", tools: ["s/put"] },
  ]);
});

test("facts lists an author's facts with the stack's", async () => {
  const { stdout } = await cliInProcess(["facts", "--rules", "examples/read-only-by-role"]);
  for (const text of ["attributes.role   type string", "tool.readOnly", "admission", "setExposure", "toolMode"])
    expect(stdout).toContain(text);
});

test("facts lists the named conditions, with what each means", async () => {
  const { stdout } = await cliInProcess(["facts", "tool-is-mcp"]);
  expect(stdout).toBe('CONDITIONS\n  tool-is-mcp   per tool\n      tool.source equal "mcp"\n');
});
