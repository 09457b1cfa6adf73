// Runs the official MCP conformance suite against the gateway. The suite needs Node 22 or later.
import { join } from "node:path";
import { folder, ROOT } from "../../support/files";
import { httpGateway } from "../../support/gateway";
import { run } from "../../support/processes";

const testOnNewNode = parseInt(process.versions.node) >= 22 ? test : test.skip;
const SERVER = join(ROOT, "test/support/conformance-server.mjs");
const SERVED = ["resources", "prompts", "sampling", "roots"];

/** Returns the suite's exit code, and the names of the scenarios that passed and failed. */
async function runSuite(suite: string, serverFlags: string[], ...args: string[]) {
  const servers = { s: { command: process.execPath, args: [SERVER, ...serverFlags] } };
  const values = Object.fromEntries(SERVED.map((name) => [`gateway.${name}`, ["s"]]));
  const gateway = await httpGateway({ servers, toggles: { values } });
  await (await gateway.join()).listed();
  const command = [require.resolve(`${suite}/dist/index.js`), "server", "--url", gateway.url, ...args];
  const { code, stdout } = await run(process.execPath, command, { cwd: folder() });
  const named = (sign: string) => [...stdout.matchAll(new RegExp(`^${sign} ([\\w-]+):`, "gm"))].map(([, name]) => name);
  return { code, passed: named("✓"), failed: named("✗") };
}

/** This scenario looks for a tool in the list by its name without the server's prefix. */
const NEEDS_BARE_NAME = "json-schema-2020-12";

testOnNewNode.each([[[]], [["--modern"]]])(
  "the gateway passes the scenarios for the revisions before 2026-07-28, in front of the server %j",
  async (flags) => {
    const { passed, failed } = await runSuite("@modelcontextprotocol/conformance", flags, "--suite", "all");
    expect([passed.length, failed]).toEqual([31, [NEEDS_BARE_NAME]]);
  },
);

testOnNewNode("the gateway passes every scenario that revision 2026-07-28 requires", async () => {
  const { code, passed, failed } = await runSuite("conformance-next", ["--modern"], "--requirements", "2026-07-28");
  // The suite also runs scenarios that it does not require. The gateway has no tasks, and lists no `x-mcp-header`.
  expect(failed.filter((name) => !name.startsWith("tasks-"))).toEqual([
    NEEDS_BARE_NAME,
    "http-custom-header-server-validation",
  ]);
  expect([code, passed.length]).toEqual([0, 39]);
});
