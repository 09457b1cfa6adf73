import fc from "fast-check";
import { createPlanner } from "../../src";
import { Solver } from "../../src/tooling/prove/solver";
import { admits, runOf } from "../support/formulas";
import { policies, stackOf, STEPS } from "./proof-policies";
import { count, FEW, planOrNot } from "./proof-runs";

test("the formula allows the real planner's outcome for each step and tool", () =>
  fc.assert(
    fc.asyncProperty(
      policies(true).withClaims,
      fc.array(fc.constantFrom(...STEPS), { minLength: 3, maxLength: 3 }),
      async ({ rules }, steps) => {
        const planner = await createPlanner({ rules: stackOf({ rules }), toggles: { deny: ["b/dr*"] }, cache: false });
        await Solver.use(60_000, async (solver) => {
          const run = runOf(planner.snapshot);
          for (const step of steps) {
            const plan = await planOrNot(planner, step);
            for (const [index, { key }] of plan?.entries.entries() ?? []) {
              expect([key, await admits(solver, run, plan, index)]).toEqual([key, true]);
              count("outcomes admitted");
            }
          }
        });
      },
    ),
    FEW,
  ));
