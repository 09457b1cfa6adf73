// Checks the symbolic model against the real planner: each real outcome must satisfy the formula.
import { createPlanner } from "../../../src";
import { Solver } from "../../../src/tooling/prove/solver";
import { casesOf, RELEASES } from "../../conformance/observe";
import { RUNS } from "../../properties/arbitraries";
import { admits, runOf } from "../../support/formulas";

test.each(Object.keys(RELEASES))(
  "the formula of %s allows the real planner's outcome for recorded cases",
  async (pack) => {
    const planner = await createPlanner({ rules: pack, cache: false });
    const cases = casesOf(pack).filter(({ expect }) => !expect.error);
    await Solver.use(60_000, async (solver) => {
      for (let turn = 0; turn < Math.ceil(RUNS.numRuns / 10); turn++) {
        const { id, step } = cases[((RUNS.seed + turn) * 7919) % cases.length];
        const [plan, run] = [await planner.plan(step), runOf(planner.snapshot)];
        solver.reset();
        for (const index of new Set([
          turn % plan.entries.length,
          plan.entries.length - 1 - ((turn >> 1) % plan.entries.length),
        ])) {
          const { key } = plan.entries[index] ?? {};
          if (key) expect([id, key, await admits(solver, run, plan, index)]).toEqual([id, key, true]);
        }
      }
    });
  },
);
