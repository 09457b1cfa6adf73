// The authoring commands that run the solver.
import { cliInProcess } from "../support/cli";
import { EXAMPLE_PACKS, folder } from "../support/files";
import { deny, is } from "../support/plans";

test.each(["portable", "codex-0.163"])(
  "the pack that init writes on %s passes check and test, and a second init is refused",
  async (base) => {
    const cwd = folder();
    const codes = [];
    for (const command of [`init p --extends ${base}`, "check p --strict", "test p --min-coverage 100", "init p"])
      codes.push((await cliInProcess(command.split(" "), { cwd })).code);
    expect(codes).toEqual([0, 0, 0, 2]);
  },
);

test.each(EXAMPLE_PACKS)("%s has no warning", async (path) => {
  expect(await cliInProcess(["check", path, "--strict"])).toMatchObject({ code: 0, stderr: "" });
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

test("diff --fail-on widened fails only when a tool gains a surface", async () => {
  const cwd = folder({ "r.json": { rules: [deny("acme/no-put", is("tool.key", "s/put"))] } });
  const gate = (side: string) =>
    cliInProcess(["diff", "--rules", "portable", side, "r.json", "--fail-on", "widened", "--format", "json"], { cwd });
  expect((await gate("--after")).code).toBe(0);
  const { code, stdout } = await gate("--before");
  expect([code, JSON.parse(stdout).effects[0]]).toMatchObject([
    1,
    { direction: "widened", rule: "acme/no-put", tools: ["s/put"] },
  ]);
});
