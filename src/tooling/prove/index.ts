// The public function `prove`. It loads the prover and the solver only when it is called.
//
// The prover executes the policy symbolically: model/ mirrors the engine, but computes formulas (logic/) over symbolic
// values (values/, strings/), so that one run covers every step. solver.ts then searches for inputs that break an
// invariant. If there are none, the invariant is proved. Whatever is not modelled exactly is over-approximated, so
// proofs stay sound but a solution may be spurious. examples.ts therefore replays each solution on the real planner.
import type { Toggles } from "../../core/policy/toggles";
import { createPlanner } from "../../runtime/planner/planner";
import type { LayerSource } from "../../runtime/planner/planner-options";
import { checkOptions } from "../../util/errors";
import { BOOLEAN, closed, checkOptionalFunction, validator } from "../../util/validate";
import type { ProofOptions, Proofs } from "./types";

export interface ProveOptions extends ProofOptions {
  /** The layers of the policy, as for `createPlanner`. */
  readonly rules?: LayerSource | readonly LayerSource[];
  /** Toggles, as file names or objects. For toggles that a function supplies at run time, use `anyToggles`. */
  readonly toggles?: string | Toggles | readonly (string | Toggles)[];
}

const SOURCE = { type: ["string", "object"] };
const validateOptions = validator(
  closed({
    rules: {},
    toggles: { type: [...SOURCE.type, "array"], items: SOURCE },
    anyToggles: BOOLEAN,
    timeoutMs: { type: "number", exclusiveMinimum: 0 },
    onResult: {},
  }),
);

/**
 * Proves each invariant of a stack for every step, catalog and call, or finds a counterexample.
 *
 * @throws SpecplanError with the code `invalid_call` if the optional package `z3-solver` is not installed.
 * @example
 * const { invariants } = await prove({ rules: ["portable", "./policy"] });
 * const unproved = invariants.filter(({ result }) => result !== "proved");
 */
export async function prove(options: ProveOptions = {}): Promise<Proofs> {
  checkOptions(validateOptions(options));
  checkOptions(checkOptionalFunction(["onResult"], options.onResult));
  const { snapshot } = await createPlanner({ rules: options.rules, toggles: options.toggles });
  return (await import("./prove.js")).proveSnapshot(snapshot, options);
}
