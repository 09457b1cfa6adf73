// Runs the client scenarios of the official MCP conformance suite, which needs Node 22 or later.
import { join } from "node:path";
import { folder, ROOT } from "../../support/files";
import { run } from "../../support/processes";

const SUITE = require.resolve("conformance-next/dist/index.js");
const CLIENT = `"${process.execPath}" "${join(ROOT, "test/support/conformance-client.mjs")}"`;
const conformance = (...args: string[]) => run(process.execPath, [SUITE, ...args], { cwd: folder() });

(parseInt(process.versions.node) >= 22 ? test : test.skip).each([
  ["2025-11-25", 5],
  ["2026-07-28", 8],
])(
  "the client passes the scenarios of revision %s, except those that sign in",
  async (revision, count) => {
    const { stdout } = await conformance("list", "--client");
    const lines = stdout.split("\n").filter((line) => line.includes(revision) && !line.includes("auth/"));
    const scenarios = lines.map((line) => line.trim().split(" ")[1]);
    expect(scenarios).toHaveLength(count);
    for (const scenario of scenarios) {
      const flags = ["--command", CLIENT, "--scenario", scenario, "--spec-version", revision];
      const { code, stdout, stderr } = await conformance("client", ...flags);
      expect({ scenario, code, output: stdout + stderr }).toEqual({
        scenario,
        code: 0,
        output: expect.stringMatching(/Passed: [1-9].*, 0 failed, 0 warnings/),
      });
    }
  },
  180_000,
);
