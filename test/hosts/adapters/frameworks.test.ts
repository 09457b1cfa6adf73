// The frameworks need Node's own loader, so their cases run in a process of their own.
import { NEWEST_SDKS, run } from "../../support/processes";

const RUNS: [string, string[]][] = [
  ["ai-sdk", []],
  ["langchain", []],
  ["openai-agents", []],
  ...NEWEST_SDKS.map((loader): [string, string[]] => ["ai-sdk", ["--import", loader]]),
];

test.each(RUNS)("the adapter for %s %j", async (name, flags) => {
  const env = { OPENAI_AGENTS_DISABLE_TRACING: "1", LANGSMITH_TRACING: "false" };
  const args = [...flags, "--test-reporter=tap", `test/hosts/adapters/frameworks/${name}.mjs`];
  const { code, stdout } = await run(process.execPath, args, { env });
  expect(stdout).toMatch(/^# pass [1-9]\d*\n# fail 0$/m);
  expect(code).toBe(0);
});
