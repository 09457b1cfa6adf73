// Installs the package outside the checkout, and uses it as a project would. It is installed from a tarball, with and
// without the optional solver, and from a git URL, which installs the last commit.
// With --no-build, the tarball takes dist/ as it is.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const TSC = createRequire(import.meta.url).resolve("typescript/bin/tsc");
const { name, version, files, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

const USE = `
async function main() {
  const planner = await createPlanner({ rules: ["portable"], toggles: { deny: ["s/put"] } });
  const servers = await connectServers({});
  const s = prepareCatalog({ tools: [{ name: "get" }, { name: "put" }] });
  const plan = await planner.plan({ provider: { api: "chat" }, mcp: { ...servers.catalogs, s } });
  console.log(plan.request("chat").tools?.map((tool) => tool.type === "function" && tool.function.name).join());
  const step = { mcp: { s }, model: { tool_mode: "code_mode" } };
  const session = createSession({ planner, step, sandbox: createSandbox(), tools: { twice: { execute: ({ n }) => 2 * n } } });
  console.log((await session.call({ name: "exec", arguments: "text(await tools.twice({ n: 21 }))" })).content[0].text);
  for (const place of ["state", "state", "redis://"]) {
    const store = await openStore(place).catch((error) => console.log(/The URL must/.test(error.message) || error));
    if (!store) continue;
    const [before] = (await store.conversations()).conversations;
    await createSession({ planner, store, id: "chat", tools: { ping: { execute: () => "pong" } } }).call({ name: "ping" });
    console.log(before?.calls);
    if (before) await store.endConversation("chat");
    await store.close();
  }
}
void main();`;
const IMPORTS = `import { createPlanner, createSession, prepareCatalog } from "specplan"; import { createSandbox } from "specplan/sandbox"; import { connectServers } from "specplan/mcp"; import { openStore } from "specplan/store";`;
const REQUIRES = `const { createPlanner, createSession, prepareCatalog } = require("specplan"); const { createSandbox } = require("specplan/sandbox"); const { connectServers } = require("specplan/mcp"); const { openStore } = require("specplan/store");`;
const PROGRAMS = { "esm.mjs": IMPORTS, "common.cjs": REQUIRES, "typed.mts": IMPORTS, "typed.cts": IMPORTS };

const INSTALL_ADVICE = /npm install z3-solver/;

/** Creates a project with the package installed. Returns functions that run programs in the project. */
function install(cwd, ...npmArgs) {
  /** Returns the program's output, after checking its exit code. */
  function run(command, args, exitCode = 0) {
    const { status, stdout, stderr, error } = spawnSync(command, args, { cwd, encoding: "utf8" });
    assert.ifError(error);
    assert.equal(status, exitCode, `${command} ${args.join(" ")} exited with ${status}:\n${stdout}${stderr}`);
    return { stdout, stderr };
  }
  mkdirSync(cwd);
  writeFileSync(join(cwd, "package.json"), "{}");
  run("npm", ["install", "--no-audit", "--no-fund", "--prefer-offline", ...npmArgs]);
  return {
    run,
    specplan: (line, exitCode) => run(join(cwd, "node_modules/.bin/specplan"), line.split(" "), exitCode),
    write: (file, text) => writeFileSync(join(cwd, file), text),
    has: (path) => existsSync(join(cwd, "node_modules", path)),
  };
}

/** What works in every install. It leaves a starter pack in the folder `policy`. */
function checkBasics({ run, specplan, write, has }) {
  for (const peer of Object.keys(peerDependencies)) assert(!has(peer), `The peer dependency ${peer} is installed.`);
  for (const path of files) assert(has(join(name, path)), `The package lacks ${path}.`);

  assert.match(specplan("plan").stdout, /exec_command +builtin +listed/);
  specplan("init policy");
  assert.match(specplan("test policy").stdout, /1 passed, 0 failed/);

  const gateway = { command: "node_modules/.bin/specplan", args: ["mcp", "none.json", "--rules", "policy"] };
  write("none.json", JSON.stringify({ mcpServers: {} }));
  write("client.json", JSON.stringify({ mcpServers: { gateway } }));
  assert.match(specplan("catalog client.json").stdout, /"status": "ready"/);

  for (const [file, head] of Object.entries(PROGRAMS)) write(file, head + USE);
  const tscArgs = [TSC, "--strict", "--module", "node20", "--listFiles", "typed.mts", "typed.cts"];
  assert.doesNotMatch(
    run(process.execPath, tscArgs).stdout,
    /node_modules\/(openai|ai|@anthropic-ai|@modelcontextprotocol|z3-solver|iovalkey|@photostructure)\//,
    "The types import an SDK, the solver or a database driver.",
  );
  for (const file of Object.keys(PROGRAMS))
    assert.equal(run(process.execPath, [file.replace(/ts$/, "js")]).stdout, "mcp__s__get\n42\nundefined\n1\ntrue\n");
}

function checkWithSolver({ specplan }) {
  assert.equal(specplan("check policy --strict").stderr, "");
}

function checkWithoutSolver({ specplan, write, has }) {
  assert(!has("z3-solver"), "z3-solver is installed.");
  assert.match(specplan("check policy --strict").stderr, INSTALL_ADVICE);
  assert.match(specplan("prove policy", 2).stderr, INSTALL_ADVICE);

  write("step.json", JSON.stringify({ mcp: { s: { tools: [{ name: "put" }] } } }));
  write("toggles.json", JSON.stringify({ deny: ["s/put"] }));
  assert.match(specplan("diff step.json --rules portable --after-toggles toggles.json").stdout, /narrowed[^]*s\/put/);
}

const scratch = mkdtempSync(join(tmpdir(), "specplan-package-"));
try {
  const packFlags = process.argv.includes("--no-build") ? ["--ignore-scripts"] : [];
  execFileSync("npm", ["pack", "--silent", "--pack-destination", scratch, ...packFlags]);
  const tarball = join(scratch, `${name}-${version}.tgz`);
  const installs = [
    ["a tarball", [tarball], checkWithSolver],
    ["a tarball, with --omit=optional", [tarball, "--omit=optional"], checkWithoutSolver],
    ["git", [`git+${pathToFileURL(process.cwd())}`], checkWithSolver],
  ];
  for (const [index, [source, npmArgs, checkSolver]] of installs.entries()) {
    const project = install(join(scratch, `project-${index}`), ...npmArgs);
    checkBasics(project);
    checkSolver(project);
    console.log(`Installed from ${source}: the CLI, the gateway, the store, ESM, CommonJS and TypeScript work.`);
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
