import type { Policy } from "../../../core/policy/model";
import type { PlanDifference } from "../../../runtime/planner/compare/plans";

/** The name of each locked rule, with the number of layers that unlock it. */
function locksOf({ locks, layers }: Policy): Map<string, number> {
  return new Map(
    locks.map(({ rule: { name } }) => [name, layers.filter(({ unlock }) => unlock.includes(name)).length]),
  );
}

/**
 * Compares the locks of two policies directly, since a lock affects no plan until a layer or a toggle conflicts with
 * it.
 */
export function compareLocks(before: Policy, after: Policy): PlanDifference[] {
  const [was, is] = [locksOf(before), locksOf(after)];
  const difference = (rule: string, direction: PlanDifference["direction"], note: string): PlanDifference[] => [
    { tool: null, direction, gained: [], lost: [], note, rule },
  ];
  return [...before.rules.keys()].flatMap((rule) => {
    if (!was.has(rule)) return is.has(rule) ? difference(rule, "narrowed", "is now locked") : [];
    if (!is.has(rule)) return difference(rule, "widened", "is no longer locked");
    return is.get(rule)! > was.get(rule)! ? difference(rule, "widened", "is unlocked by a layer") : [];
  });
}
