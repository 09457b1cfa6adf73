import { setTimeout as sleep } from "node:timers/promises";
import { createPlanner } from "specplan";
import { ms, report, saved } from "./measure.mjs";

const EDITS = 20;
const CONTENT = {
  toggles: (turn) => ({ deny: [`server0/tool_${turn}`] }),
  rules: (turn) => ({
    phase: "admission",
    rules: [
      {
        name: `bench/${turn}`,
        conditions: { fact: "tool.key", operator: "equal", value: "a/b" },
        event: { type: "deny" },
      },
    ],
  }),
};

/** The time from saving a file to its being in force. The edits fall on every point of the watcher's cycle. */
export async function reload() {
  for (const [part, content] of Object.entries(CONTENT)) {
    const save = (turn) => saved(`reload-${part}.json`, content(turn));
    const planner = await createPlanner({ [part]: [save(0)], watch: true });
    let slowest = 0;
    for (let turn = 1; turn <= EDITS; turn++) {
      await sleep(turn * 10);
      const [revision, start] = [planner.revision, performance.now()];
      save(turn);
      while (planner.revision === revision) await sleep(2);
      slowest = Math.max(slowest, performance.now() - start);
    }
    await planner.close();
    report(`Slowest of ${EDITS} reloads of ${part}, against a second`, ms(slowest), slowest / 1000, { most: 1 });
  }
}
