// The frameworks need Node's own module loader, so each file in frameworks/ runs in a separate process. On Node 24, the
// AI SDK's files also run against its newest major version.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { NEWEST_SDKS, run } from "../../support/processes";

const FOLDER = join(__dirname, "frameworks");
const FILES = readdirSync(FOLDER).filter((name) => name.endsWith(".mjs") && !name.includes("support"));

const RUNS = FILES.flatMap((name): [string, string[]][] => {
  const loaders = name.startsWith("ai-sdk") ? NEWEST_SDKS : [];
  return [[name, []], ...loaders.map((loader): [string, string[]] => [name, ["--import", loader]])];
});

test.each(RUNS)("%s %j", async (name, flags) => {
  const env = { OPENAI_AGENTS_DISABLE_TRACING: "1", LANGSMITH_TRACING: "false" };
  const { code, stdout } = await run(process.execPath, [...flags, "--test-reporter=tap", join(FOLDER, name)], { env });
  expect(stdout).toMatch(/^# pass [1-9]\d*\n# fail 0$/m);
  expect(code).toBe(0);
});
