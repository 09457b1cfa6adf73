import { atBest, evaluate } from "../engine";
import { factsOf, leavesOf, type Condition, type Fact, type Leaf } from "../policy/model";
import type { Value } from "../policy/terms";

const MOST_TRIES = 400;

export type Assignment = ReadonlyMap<Fact, Value>;

export interface Search {
  /** The values to try. Undefined leaves the fact open: its comparisons are taken to go whichever way helps. */
  valuesOf(fact: Fact): readonly Value[] | undefined;
  /** Whether a comparison stays open although its facts have values. */
  isOpen?(leaf: Leaf, assignment: Assignment): boolean;
}

/**
 * Looks for values that make a condition hold. It only chooses values: json-rules-engine says whether each partial
 * choice can still succeed.
 */
export async function solve(condition: Condition, search: Search): Promise<Assignment | "none" | "unknown"> {
  const domains = [...new Set(leavesOf(condition).flatMap(factsOf))].flatMap((fact) => {
    const values = search.valuesOf(fact);
    return values ? [{ fact, values }] : [];
  });
  let tries = 0;

  const extend = async (assignment: Assignment, next: number): ReturnType<typeof solve> => {
    if (++tries > MOST_TRIES) return "unknown";
    const isOpen = (leaf: Leaf): boolean =>
      factsOf(leaf).some((fact) => !assignment.has(fact)) || (search.isOpen?.(leaf, assignment) ?? false);
    const [verdict] = await evaluate([atBest(condition, isOpen)], (fact) => assignment.get(fact)!);
    if (!verdict!.holds) return "none";
    const domain = domains[next];
    if (!domain) return assignment;
    for (const value of domain.values) {
      const found = await extend(new Map([...assignment, [domain.fact, value]]), next + 1);
      if (found !== "none") return found;
    }
    return "none";
  };
  return extend(new Map(), 0);
}
