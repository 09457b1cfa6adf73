// What the property tests of the prover share.
import { createPlanner } from "../../src";
import { RUNS } from "./arbitraries";
import { stackOf } from "./proof-policies";

/** Fewer runs than other properties, since each takes the solver and hundreds of plans. */
export const FEW = { ...RUNS, numRuns: Math.ceil(RUNS.numRuns / 6), endOnFailure: true };
const counts: Record<string, number> = {};
export const count = (what: string) => (counts[what] = (counts[what] ?? 0) + 1);
afterAll(() => process.env.RUNS && console.info(counts));

export const plannerOf = (content: object, toggles?: object) => createPlanner({ rules: stackOf(content), toggles });
export const planOrNot = (planner: any, step: object) =>
  planner.plan(step).catch((error: any) => expect(error.code).toMatch(/policy_failure|invalid_step/));
