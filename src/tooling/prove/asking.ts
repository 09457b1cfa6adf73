import { OutOfTime } from "./logic/z3";
import { Obstacles } from "./examples";
import type { Solver } from "./solver";

export const DEFAULT_TIMEOUT_MS = 60_000;

/** Something found, or why nothing was. With neither, it is proved that there is nothing. */
export interface Answer<T> {
  readonly found?: T;
  readonly reason?: string;
}

/**
 * Asks a question with one tool of each source followed. Where the answer hangs on what other tools set, it asks again
 * with tools that stand for those.
 */
export async function askUntilSettled<T>(
  solver: Solver,
  ask: (witnessed: ReadonlySet<string>, obstacles: Obstacles) => Promise<T | undefined>,
): Promise<Answer<T>> {
  try {
    for (let witnessed = new Set<string>(); ;) {
      const obstacles = new Obstacles();
      const found = await ask(witnessed, obstacles);
      if (found !== undefined) return { found };
      if (obstacles.isEmpty) return {};
      const more = new Set([...witnessed, ...obstacles.facts]);
      if (more.size === witnessed.size) return { reason: obstacles.toString() };
      witnessed = more;
    }
  } catch (error) {
    if (!(error instanceof OutOfTime)) throw error;
    return { reason: `The time limit of ${solver.limitMs / 1000} s has passed.` };
  }
}
