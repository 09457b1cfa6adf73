// A load test: requests keep coming while the policy files are edited.
import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createPlanner } from "../../../src";
import { folder, until, write } from "../../support/files";
import { deny, is, layer, numbered } from "../../support/plans";
import { serve } from "../../support/processes";

const step = { mcp: { s: numbered(6) } };
const rulesOf = (n: number) => [deny("acme/one", is("tool.key", `s/t${n}`))];
const togglesOf = (n: number) => ({ deny: [`s/t${n}`] });
const ARGS = "--rules portable --rules rules.json --toggles toggles.json".split(" ");
const files = () => folder({ "rules.json": { rules: rulesOf(0) }, "toggles.json": togglesOf(0) });

test("during 100 edits, some invalid, every response equals the plan that a fresh planner gives for its revision", async () => {
  const planByRevision = new Map<string, string>();
  const revisions: string[][] = [[], [], []];
  for (const [rules, toggles] of [0, 1, 2].flatMap((r) => [0, 1, 2].map((t) => [r, t]))) {
    const plan = await (
      await createPlanner({ rules: ["portable", layer(rulesOf(rules))], toggles: togglesOf(toggles) })
    ).plan(step);
    planByRevision.set((revisions[rules][toggles] = plan.revision), JSON.stringify(plan));
  }

  const cwd = files();
  const { ask, log } = await serve(ARGS, { cwd });
  const answers = new Set<string>();
  let isRunning = true;
  const clients = Array.from({ length: 3 }, async () => {
    while (isRunning) answers.add((await ask("/v1/plan", step)).text);
  });

  const state = { rules: 0, toggles: 0 };
  const policy = async () => (await ask("/v1/policy")).json;
  try {
    for (let swap = 0; swap < 100; swap++) {
      const part = swap % 10 < 7 ? "toggles" : "rules";
      const path = join(cwd, `${part}.json`);
      // Each invalid edit is followed by a valid edit of the same file.
      const isBroken = [2, 5, 8].includes(swap % 10);
      if (!isBroken) state[part] = (state[part] + 1) % 3;
      const content = part === "rules" ? { rules: rulesOf(state.rules) } : togglesOf(state.toggles);
      if (isBroken && swap % 3 === 0) rmSync(path);
      else if (isBroken) write(path, swap % 3 === 1 ? JSON.stringify(content).slice(0, -4) : { typo: [] });
      else if (swap % 2 === 0) write(path, content);
      else renameSync(write(`${path}.new`, content), path);

      await until(async () => {
        const { revision, lastError } = await policy();
        return revision === revisions[state.rules][state.toggles] && (lastError !== null) === isBroken;
      });
    }
  } finally {
    isRunning = false;
    await Promise.all(clients);
  }

  expect(answers.size).toBeGreaterThan(5);
  for (const answer of answers) expect(answer).toBe(planByRevision.get(JSON.parse(answer).revision));
  expect(log().filter(({ msg }) => msg.startsWith("reload failed")).length).toBeGreaterThanOrEqual(30);
});
