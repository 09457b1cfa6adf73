// The cells that hold a list of texts: the values that a fact gathers from results, and the user's messages.
import type { UserWords } from "../../../core/engine";
import { NONE } from "../../../util/json";
import { LIMITS } from "../../../util/limits";
import { jsonBytes } from "../../../util/text";
import type { Cell } from "./formats";
import { isInWindow } from "./totals";

/** The values in the window. Undefined if some are missing. */
export function gatheredValues(cell: Cell, now: number, withinMs?: number): readonly string[] | undefined {
  const { values = NONE, times, incompleteAt } = cell;
  if (incompleteAt !== undefined && isInWindow(incompleteAt, now, withinMs)) return undefined;
  return times ? values.filter((_, at) => isInWindow(times[at]!, now, withinMs)) : values;
}

/** @param added Null if the result's values are unknown. */
export function withGathered(cell: Cell, added: readonly string[] | null, now: number, withinMs?: number): Cell {
  const { values = NONE, times, incompleteAt } = cell;
  // With no window, a list that has lost a value stays unknown, so its other values are of no use.
  if (withinMs === undefined && incompleteAt !== undefined) return cell;
  if (added === null) return { incompleteAt: now };
  if (withinMs === undefined) {
    const all = new Set([...values, ...added]);
    return all.size === values.length ? cell : { values: [...all] };
  }
  const current = values
    .map((value, at) => [value, times![at]!] as const)
    .filter(([, at]) => isInWindow(at, now, withinMs));
  const seenAt = new Map([...current, ...added.map((value) => [value, now] as const)]);
  return { values: [...seenAt.keys()], times: [...seenAt.values()], incompleteAt };
}

export const userWordsIn = ({ values = NONE, incompleteAt }: Cell): UserWords => ({
  messages: values,
  hasGaps: incompleteAt !== undefined,
});

/** Adds the user's messages. If they do not all fit, the latest ones stay. */
export function withUserMessages(cell: Cell, added: readonly string[], now: number): Cell {
  const { values = NONE } = cell;
  const all = [...new Set([...values, ...added])];
  if (all.length === values.length) return cell;
  let capacity = LIMITS.historyValueBytes - jsonBytes({ values: [], incompleteAt: now });
  const fits = (message: string): boolean => {
    const bytes = jsonBytes(message) + 1;
    if (bytes > capacity) return false;
    capacity -= bytes;
    return true;
  };
  const kept = all.toReversed().filter(fits).reverse();
  return { values: kept, incompleteAt: cell.incompleteAt ?? (kept.length < all.length ? now : undefined) };
}
