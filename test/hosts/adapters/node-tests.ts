// The frameworks need Node's own module loader, so their tests use `node:test` and run in separate processes.
import { folder } from "../../support/files";
import { NEWEST_SDKS, run } from "../../support/processes";

/** Each name with Node's flags for one run. On Node 24, a name of the AI SDK gets a second run, with ai 7. */
export const runsOf = (names: string[]) =>
  names.flatMap((name): [string, string[]][] => {
    const loaders = name.startsWith("ai-sdk") ? NEWEST_SDKS : [];
    return [[name, []], ...loaders.map((loader): [string, string[]] => [name, ["--import", loader]])];
  });

/** Runs Node with these arguments, and expects that tests run and that all of them pass. */
export async function expectToPass(args: string[]) {
  const env = { OPENAI_AGENTS_DISABLE_TRACING: "1", LANGSMITH_TRACING: "false", TMPDIR: folder() };
  const { code, stdout, stderr } = await run(process.execPath, ["--test-reporter=tap", ...args], { env });
  const failures = stdout.match(/^ *not ok [^]*?^ *\.\.\.$/gm) ?? [];
  if (code !== 0) throw new Error([`Node exited with ${code}.`, ...failures, stderr].join("\n"));
  expect(stdout).toMatch(/^# pass [1-9]\d*\n# fail 0$/m);
}
