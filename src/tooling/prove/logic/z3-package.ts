// Finds z3-solver, which is an optional dependency.
import { createRequire } from "node:module";
import { messageOf, SpecplanError } from "../../../util/errors";

/** The range is that of `optionalDependencies` in package.json. */
export const SOLVER_MISSING = "The solver is not installed. Install it with: npm install z3-solver@^5.2.0";

/**
 * False only if there is no such package.
 *
 * @throws Node's own error if the package is there but damaged.
 */
export function isSolverInstalled(): boolean {
  try {
    createRequire(__filename).resolve("z3-solver");
    return true;
  } catch (error) {
    if (messageOf(error).startsWith("Cannot find module 'z3-solver'")) return false;
    throw error;
  }
}

/**
 * Loads the package in a way that bundlers do not follow, because Z3 starts threads from its own files.
 *
 * @throws SpecplanError that says what to install, if the package is missing.
 */
export function requireSolver(): unknown {
  if (!isSolverInstalled()) throw new SpecplanError("invalid_call", SOLVER_MISSING);
  return createRequire(__filename)("z3-solver");
}
