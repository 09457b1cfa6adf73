import { cliInProcess } from "../support/cli";
import { EXAMPLE_PACKS, folder } from "../support/files";
import { deny, is, server } from "../support/plans";

const denyPut = { rules: [deny("acme/no-put", is("tool.key", "s/put"))] };

test.each(EXAMPLE_PACKS)("the tests of %s pass, and fire every rule", async (path) => {
  expect(await cliInProcess(["test", path, "--min-coverage", "100"])).toMatchObject({ code: 0, stderr: "" });
});

test("a failing test prints the explanation, and coverage lists the rules that never fired", async () => {
  const tests = (name: string) => ({
    tests: [{ name: "t", step: { mcp: { s: server(name) } }, expect: { listed: [`s/${name}`] } }],
  });
  const cwd = folder({ "r.json": denyPut, "r.test.json": tests("put"), "idle.test.json": tests("get") });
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

test("facts lists an author's facts together with the shipped facts", async () => {
  const { stdout } = await cliInProcess(["facts", "--rules", "examples/read-only-by-role"]);
  for (const text of ["attributes.role   type string", "tool.readOnly", "admission", "setExposure", "toolMode"])
    expect(stdout).toContain(text);
});

test("facts lists the named conditions, with what each means", async () => {
  const { stdout } = await cliInProcess(["facts", "tool-is-mcp"]);
  expect(stdout).toBe('CONDITIONS\n  tool-is-mcp   per tool\n      tool.source equal "mcp"\n');
});
