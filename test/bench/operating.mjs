import { setImmediate } from "node:timers/promises";
import { createPlanner } from "specplan";
import { catalogs, newStepFor, stepFor } from "./catalogs.mjs";
import { ms, prepared, quantile, report, sideBySide } from "./measure.mjs";

export async function scoped(folder) {
  const mcp = prepared(catalogs(1000, folder));
  const entries = Array.from({ length: 1000 }, (_, at) => ({
    name: `entry ${at}`,
    ...(at % 100 === 0 ? { percent: 1, by: "attributes.tenant" } : { where: { "attributes.tenant": [`other ${at}`] } }),
    until: "2999-01-01T00:00:00Z",
    deny: ["server0/*"],
  }));
  const planners = [await createPlanner({ toggles: { scoped: entries } }), await createPlanner()];
  const [more, none] = await sideBySide(
    planners.map((planner) => async (turn) => (await planner.plan(stepFor(turn, mcp))).request()),
  );
  report("A step seen before, with 1,000 scoped entries", `${ms(more)} / ${ms(none)} with none`, more / none);
}

export async function shadow(folder) {
  const mcp = prepared(catalogs(1000, folder));
  const [server] = Object.keys(mcp);
  const candidates = {
    "one server is denied": { deny: [`${server}/*`] },
    "every tool moves": { values: { toolMode: "code_mode_only" } },
  };
  for (const [label, toggles] of Object.entries(candidates)) {
    const [shadowed, alone] = [await createPlanner({ shadow: { toggles } }), await createPlanner()];
    const answer = (planner) => async (turn) => (await planner.plan(newStepFor(turn, mcp))).request();
    const holds = [];
    const backlog = async () => {
      let [isDone, longest] = [false, 0];
      shadowed.shadowReport().then(() => (isDone = true));
      while (!isDone) {
        const start = performance.now();
        await setImmediate();
        longest = Math.max(longest, performance.now() - start);
      }
      holds.push(longest);
    };
    const [withIt, after, without] = await sideBySide([answer(shadowed), backlog, answer(alone)]);
    report(
      `A new step's answer beside a shadow in which ${label}`,
      `${ms(withIt)} / ${ms(without)} with none`,
      withIt / without,
    );
    const measured = `${ms(after)}, ${ms(quantile(holds, 0.5))} at a stretch / ${ms(without)}`;
    report("That shadow's own work, against the plan", measured, after / without);
  }
}
