// Installs the package outside the checkout, from a tarball and from a git URL, and uses it as a project would.
// The git URL gives the last commit.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const TSC = createRequire(import.meta.url).resolve("typescript/bin/tsc");
const { name, version, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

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
}
void main();`;
const IMPORTS = `import { createPlanner, createSession, prepareCatalog } from "specplan"; import { createSandbox } from "specplan/sandbox"; import { connectServers } from "specplan/mcp";`;
const REQUIRES = `const { createPlanner, createSession, prepareCatalog } = require("specplan"); const { createSandbox } = require("specplan/sandbox"); const { connectServers } = require("specplan/mcp");`;
const PROGRAMS = { "esm.mjs": IMPORTS, "common.cjs": REQUIRES, "typed.mts": IMPORTS, "typed.cts": IMPORTS };

function check(cwd, source) {
  const run = (command, ...args) =>
    execFileSync(command, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
  mkdirSync(cwd);
  writeFileSync(join(cwd, "package.json"), "{}");
  run("npm", "install", "--no-audit", "--no-fund", "--loglevel=error", source);
  for (const peer of Object.keys(peerDependencies)) assert(!existsSync(join(cwd, "node_modules", peer)), peer);

  const specplan = (...args) => run(join(cwd, "node_modules/.bin/specplan"), ...args);
  assert.match(specplan("plan"), /exec_command +builtin +listed/);
  specplan("init", "policy");
  assert.match(specplan("test", "policy"), /1 passed, 0 failed/);

  const gateway = { command: "node_modules/.bin/specplan", args: ["mcp", "none.json", "--rules", "policy"] };
  writeFileSync(join(cwd, "none.json"), JSON.stringify({ mcpServers: {} }));
  writeFileSync(join(cwd, "client.json"), JSON.stringify({ mcpServers: { gateway } }));
  assert.match(specplan("catalog", "client.json"), /"status": "ready"/);

  for (const [file, head] of Object.entries(PROGRAMS)) writeFileSync(join(cwd, file), head + USE);
  const read = run(process.execPath, TSC, "--strict", "--module", "node20", "--listFiles", "typed.mts", "typed.cts");
  assert.doesNotMatch(
    read,
    /node_modules\/(openai|ai|@anthropic-ai|@modelcontextprotocol)\//,
    "The types import an SDK.",
  );
  for (const file of Object.keys(PROGRAMS))
    assert.equal(run(process.execPath, file.replace(/ts$/, "js")), "mcp__s__get\n42\n");
}

const scratch = mkdtempSync(join(tmpdir(), "specplan-package-"));
try {
  execFileSync("npm", ["pack", "--silent", "--pack-destination", scratch]);
  const sources = { tarball: join(scratch, `${name}-${version}.tgz`), git: `git+${pathToFileURL(process.cwd())}` };
  for (const [kind, source] of Object.entries(sources)) {
    check(join(scratch, kind), source);
    console.log(`Installed from ${kind}: the CLI, the gateway, ESM, CommonJS and TypeScript work.`);
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
