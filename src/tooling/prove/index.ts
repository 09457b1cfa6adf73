// The library's way in. It loads nothing of the analysis until it is called.
import { checkOptions } from "../../util/errors";
import { BOOLEAN, closed, unlessFunction, validator } from "../../util/validate";
import { createPlanner } from "../../runtime/planner/planner";
import type { LayerSource } from "../../runtime/planner/planner-options";
import type { Toggles } from "../../core/policy/toggles";
import type { ProofOptions, Proofs } from "./types";

export interface ProveOptions extends ProofOptions {
  /** As for `createPlanner`. */
  readonly rules?: LayerSource | readonly LayerSource[];
  /** Files or objects. For toggles that a function gives, use `anyToggles`. */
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
 * Proves each invariant of a stack for every step, catalog and call, or finds an example that breaks it.
 *
 * @example
 * const { invariants } = await prove({ rules: ["portable", "./policy"] });
 * const open = invariants.filter(({ result }) => result !== "proved");
 */
export async function prove(options: ProveOptions = {}): Promise<Proofs> {
  checkOptions(validateOptions(options));
  checkOptions(unlessFunction(["onResult"], options.onResult));
  const { release } = await createPlanner({ rules: options.rules, toggles: options.toggles });
  return (await import("./prove.js")).proveSnapshot(release, options);
}
