import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createPlanner, createSession } from "../../src";
import { createSandbox, said, text } from "../support/sessions";

const read = (name: string) => readFileSync(join(__dirname, "cases", name), "utf8").trim();
const { mcp, ...step } = JSON.parse(read("scripts.step.json"));
const cases = read("scripts.jsonl")
  .split("\n")
  .map((line) => JSON.parse(line));

const servers = { catalogs: mcp, call: async (_, args) => args.result ?? text(JSON.stringify(args)) };
const [planner, sandbox] = [createPlanner({ rules: ["codex-0.177"] }), createSandbox()];
afterAll(() => sandbox.close());

test.each(cases)("$id", async ({ script, expect: { status, output } }) => {
  const session = createSession({ planner: await planner, step, servers, sandbox });
  const result = await session.call({ name: "exec", arguments: script });
  await session.close();
  const last = { failed: /./, running: /cell_id "1"/, completed: output.length === 0 && /no output/ }[status];
  expect(said(result)).toEqual([...output, ...(last ? [expect.stringMatching(last)] : [])]);
  expect(!!result.isError).toBe(status === "failed");
});
