// The frameworks need Node's own module loader, so each framework's tests run in a separate process. On Node 24, the AI
// SDK's tests also run against its newest major version.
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
