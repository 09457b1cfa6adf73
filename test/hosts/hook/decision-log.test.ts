import { appendFileSync, readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { decisionText } from "../../../src/hosts/hook/decision-log";
import { write } from "../../support/files";
import { agent, rule } from "./support";

const policy = { rules: [rule({ "action.command": { runs: "npm publish" } })] };

test("lists each decision with its rule, in a private file that has no secret and no content", async () => {
  const a = await agent("claude", { policy });
  await a.before(a.shell(`NPM_TOKEN=npm_${"a1B2".repeat(9)} npm publish`));
  await a.before({ tool_name: "Write", tool_input: { file_path: `${a.project}/b.txt`, content: "plans" } });
  await a.before(a.mcp("db/query", { command: "plans" }));
  expect(a.decisions()).toMatchObject([
    { decision: "deny", conversation: "s1", tool: "functions.Bash", reasons: [{ rule: "t/deny" }] },
    { decision: "allow", tool: "functions.Write", subject: `${a.project}/b.txt` },
    { decision: "allow", tool: "db/query" },
  ]);
  expect(readFileSync(a.logFile, "utf8")).not.toMatch(/a1B2|plans/);
  expect(statSync(a.logFile).mode & 0o777).toBe(0o600);
});

test("shows a command as text", async () => {
  const a = await agent("claude", { policy });
  await a.before(a.shell("echo \u001b[2J\u202e\nnpm publish"));
  const [head, why, ...rest] = decisionText(a.decisions()[0]!).split("\n");
  expect(head).toMatch(/ claude {2}deny +functions.Bash {2}echo \\u001b\[2J\\u202e\\nnpm publish$/);
  expect([why, rest]).toEqual([expect.stringMatching(/^ {2}t\/deny: The rule says deny\./), []]);
});

test("starts a new file when the log is full, and skips a line that was cut short", async () => {
  const a = await agent("claude");
  await a.before(a.shell("ls"));
  appendFileSync(a.logFile, `{"time":"${"x".repeat(1024 * 1024)}`);
  await a.before(a.shell("pwd"));
  expect(statSync(a.logFile).size).toBeLessThan(1000);
  expect(a.decisions().map(({ subject }) => subject)).toEqual(["ls", "pwd"]);
});

test("blocks nothing if it cannot be written", async () => {
  const a = await agent("claude");
  write(dirname(a.logFile), "A file is in the way.");
  expect(await a.verdict(a.shell("ls"))).toBe("run");
});
