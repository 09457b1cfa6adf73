import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { folder, ROOT } from "../support/files";
import { cli, run } from "../support/processes";

const evaluate = async (code: string) => JSON.parse((await run(process.execPath, ["-e", code])).stdout);

test("no name has left the public surface", async () => {
  const recorded: Record<string, string[]> = JSON.parse(readFileSync(join(__dirname, "surface.json"), "utf8"));
  const current = await evaluate(
    `import("./scripts/surface.mjs").then(({ currentSurface }) => console.log(JSON.stringify(currentSurface())))`,
  );
  const gone = Object.entries(recorded).flatMap(([group, names]) =>
    names.filter((name) => !current[group]?.includes(name)).map((name) => `${group}: ${name}`),
  );
  expect(recorded.specplan).toContain("createPlanner");
  expect(gone).toEqual([]);
});

const POLICIES = readdirSync(join(__dirname, "stored")).filter((name) => name.startsWith("format-"));

test.each(POLICIES)("files saved in %s still work", async (format) => {
  const cwd = join(__dirname, "stored", format);
  const passes = { code: 0, stderr: "" };
  expect(await cli(["check", "pack", "--toggles", "toggles.json", "--strict"], { cwd })).toMatchObject(passes);
  expect(await cli(["test", "pack", "--toggles", "toggles.json", "--min-coverage", "100"], { cwd })).toMatchObject(
    passes,
  );
});

test("scoped toggles and their journal, as saved in version 1, still work", async () => {
  const cwd = folder();
  cpSync(join(__dirname, "stored/journal-1"), cwd, { recursive: true });
  const toggle = async (action: string) => (await cli(["toggle", action, "--toggles", "toggles.json"], { cwd })).stdout;
  const { entries } = JSON.parse(readFileSync(join(cwd, "toggles.json.journal"), "utf8"));
  expect(await toggle("history")).toContain("undo of 4");
  expect(await toggle("show")).toContain(`togglesRevision ${entries.at(-1).after.togglesRevision}`);
  for (const at of [2, 1, 0])
    expect(await toggle("undo")).toContain(`togglesRevision ${entries[at].before.togglesRevision}`);
});

test("importing specplan loads no server, CLI, solver, sandbox, MCP client or SDK", async () => {
  const loaded: string[] = await evaluate(
    `require("specplan"); console.log(JSON.stringify(Object.keys(require.cache)))`,
  );
  const edges =
    /dist\/(cli|hosts|runtime\/(mcp|sandbox))\/|dist\/tooling\/(?!prove\/index)|node_modules\/(z3-solver|fastify|pino|prom-client|commander|quickjs.*|@jitl|@?langchain|@?openai|ai|@anthropic-ai|@modelcontextprotocol)\//;
  expect(loaded).toContain(join(ROOT, "dist/runtime/planner/planner.js"));
  expect(loaded.filter((path) => edges.test(path))).toEqual([]);
});

test("the generated schemas, reference pages and record are up to date", async () => {
  expect(await run(process.execPath, ["scripts/generate.mjs", "--check"])).toMatchObject({ code: 0, stderr: "" });
});
