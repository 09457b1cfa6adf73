import { LimitExceededError } from "../../util/errors";
import { LIMITS } from "../../util/limits";

/** Bounds the work on one call's action. Variables, folders and globs can multiply each other. */
export class ActionBudget {
  #spent = 0;

  /** @throws LimitExceededError, which makes the action's lists unknown. */
  spend(steps: number): void {
    this.#spent += steps;
    if (this.#spent > LIMITS.actionSteps) throw new LimitExceededError("The call", LIMITS.actionSteps, "steps");
  }
}

/** What work costs, in steps. To handle one character is one step. */
export const COSTS = { value: 40, folderEntry: 100, lookup: 400, pattern: 4_000 } as const;
