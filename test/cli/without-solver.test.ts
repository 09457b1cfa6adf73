// Runs a real installation that lacks the optional package z3-solver.
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { folder, ROOT, write } from "../support/files";
import { all, deny, is, server } from "../support/plans";
import { run } from "../support/processes";

const { optionalDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const INSTALL = `The solver is not installed. Install it with: npm install z3-solver@${optionalDependencies["z3-solver"]}`;

/** A copy of the built package, with links to all that is in node_modules except the solver. */
function install() {
  const root = folder();
  for (const name of ["dist", "rules", "package.json"]) cpSync(join(ROOT, name), join(root, name), { recursive: true });
  mkdirSync(join(root, "node_modules"));
  for (const name of readdirSync(join(ROOT, "node_modules")).filter((each) => each !== "z3-solver"))
    symlinkSync(join(ROOT, "node_modules", name), join(root, "node_modules", name), "junction");
  return root;
}

const root = install();
const cwd = folder({
  "deny.json": { rules: [deny("acme/no-erase", is("tool.key", "crm/erase"))] },
  "impossible.json": { rules: [deny("acme/never", all(is("tool.source", "mcp"), is("tool.source", "hosted")))] },
  "crm.json": server("erase"),
  "crm-step.json": { mcp: { crm: server("erase") } },
  "other-step.json": { mcp: { wiki: server("read") } },
});
const node = (args: string[]) => run(process.execPath, args, { cwd, env: { NODE_PATH: "" } });
const specplan = (line: string, from = root) =>
  node([join(from, "dist/cli/main.js"), ...line.split(" "), "--rules", "portable"]);

test("prove says what to install", async () => {
  expect(await specplan("prove")).toEqual({ code: 2, stdout: "", stderr: `error: ${INSTALL}\n` });
});

test("the library plans, and its prove rejects with a SpecplanError", async () => {
  const script = `const { createPlanner, prove, SpecplanError } = require(${JSON.stringify(root)});
    (async () => {
      const plan = await (await createPlanner({ rules: "portable" })).plan(require("./crm-step.json"));
      const error = await prove({ rules: "portable" }).catch((error) => error);
      const isPlanned = plan.entries.some(({ key }) => key === "crm/erase");
      console.log(JSON.stringify([isPlanned, error instanceof SpecplanError, error.code, error.message]));
    })();`;
  expect(JSON.parse((await node(["-e", script])).stdout)).toEqual([true, true, "invalid_call", INSTALL]);
});

describe("check", () => {
  const skipped = `Skipped the never_fires and broad_deny checks. ${INSTALL}`;

  test("notes the checks that it skipped, which does not fail --strict", async () => {
    expect(await specplan("check impossible.json --strict")).toMatchObject({ code: 0, stderr: `note: ${skipped}\n` });
  });

  test("gives its other warnings, and exits as they say", async () => {
    const { code, stdout } = await specplan("check deny.json --mcp wiki=crm.json --strict --format json");
    expect([code, JSON.parse(stdout)]).toMatchObject([1, { diagnostics: [{ code: "matches_nothing" }], skipped }]);
  });
});

describe("diff", () => {
  test("claims nothing where it found nothing, and does not pass --fail-on", async () => {
    const { code, stdout, stderr } = await specplan("diff other-step.json --before deny.json --fail-on widened");
    expect(code).toBe(2);
    expect(stdout).toContain("No difference was found, but the comparison is incomplete.");
    expect(stdout).toContain(`Not proved: that nothing is widened. ${INSTALL}`);
    expect(stdout).not.toMatch(/Proved|No tool gains/);
    expect(stderr).toContain("error: --fail-on needs the solver.");
  });

  test("does not pass --prove, even for equal stacks", async () => {
    const { code, stderr } = await specplan("diff --before deny.json --after deny.json --prove");
    expect([code, stderr]).toEqual([2, expect.stringContaining(`${INSTALL}\nerror: --prove needs the solver.`)]);
  });

  test("fails --fail-on for a change in a given step", async () => {
    const { code, stdout } = await specplan("diff crm-step.json --before deny.json --fail-on widened");
    expect([code, stdout]).toEqual([1, expect.stringMatching(/^widened .*acme\/no-erase/)]);
  });

  test("compares the given catalogs, and succeeds where there is no gate", async () => {
    const { code, stdout } = await specplan("diff --before deny.json --mcp crm=crm.json --format json");
    expect(code).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({
      effects: [{ direction: "widened", tools: ["crm/erase"] }],
      proofs: { widened: { result: "refuted" }, narrowed: { result: "unknown", reason: INSTALL } },
      skipped: expect.stringContaining(INSTALL),
    });
  });

  test("with --no-derive needs no solver", async () => {
    const result = await specplan("diff other-step.json --before deny.json --fail-on any --no-derive");
    expect(result).toMatchObject({ code: 0, stderr: "" });
  });
});

test("toggle previews a change", async () => {
  const result = await specplan("toggle deny crm/erase --toggles toggles.json --step crm-step.json --dry-run");
  expect(result).toMatchObject({ code: 0, stdout: expect.stringMatching(/narrowed[^]*crm\/erase/), stderr: "" });
});

test("a solver that is installed but damaged gives its own error", async () => {
  const damaged = install();
  write(join(damaged, "node_modules/z3-solver/index.js"), 'require("./lost-file");');
  const { code, stderr } = await specplan("check deny.json", damaged);
  expect([code, stderr]).toEqual([1, expect.stringContaining("Cannot find module './lost-file'")]);
  expect(stderr).not.toContain("npm install");
});

test("no built file imports the solver or its types where a compiler or a bundler would look", () => {
  const files = readdirSync(join(root, "dist"), { recursive: true, encoding: "utf8" });
  const importers = files
    .filter((name) => /\.(js|d\.ts)$/.test(name))
    .filter((name) => /(from |\b(import|require)\()"z3-solver/.test(readFileSync(join(root, "dist", name), "utf8")));
  expect(importers).toEqual([]);
});
