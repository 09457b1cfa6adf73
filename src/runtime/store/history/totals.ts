// Adds to a count or a sum, and reads it. Amounts are decimal, so 0.1 and 0.2 make exactly 0.3.
import Big from "big.js";
import minBy from "lodash/minBy";
import range from "lodash/range";
import type { Slot } from "./formats";

/** A window keeps the exact times of this many calls. Beyond that, calls that are close in time share a slot. */
const MAX_SLOTS = 100;

export const isInWindow = (at: number, now: number, withinMs = Infinity): boolean => now - at < withinMs;

function merged([at, total, unknown]: Slot, [laterAt, more, moreUnknown]: Slot): Slot {
  return [Math.max(at, laterAt), new Big(total).plus(more).toString(), unknown + moreUnknown];
}

/**
 * Merges two neighbours, so that the earlier calls count until the later ones leave the window. The pair that covers
 * the least time is chosen, which is at most a fiftieth of the window.
 */
function compacted(slots: readonly Slot[]): readonly Slot[] {
  if (slots.length <= MAX_SLOTS) return slots;
  const at = minBy(range(1, slots.length - 1), (index) => slots[index + 1]![0] - slots[index - 1]![0])!;
  return slots.toSpliced(at, 2, merged(slots[at]!, slots[at + 1]!));
}

/** @param amount Null if it is unknown. */
export function withAmount(
  slots: readonly Slot[],
  amount: string | null,
  now: number,
  withinMs?: number,
): readonly Slot[] {
  const slot: Slot = [now, amount ?? "0", amount === null ? 1 : 0];
  if (withinMs === undefined) return [slots.reduce(merged, slot)];
  // Another replica's clock may be ahead.
  const current = slots.filter(([at]) => isInWindow(at, now, withinMs));
  return compacted(current.toSpliced(current.findLastIndex(([at]) => at <= now) + 1, 0, slot));
}

/** Takes back an amount that was added at `addedAt`, and has not left the window. */
export function withoutAmount(slots: readonly Slot[], amount: string | null, addedAt: number): readonly Slot[] {
  const holdsAmount = ([, total, unknown]: Slot): boolean =>
    amount === null ? unknown > 0 : new Big(total).gte(amount);
  const index = slots.findIndex((slot) => slot[0] >= addedAt && holdsAmount(slot));
  if (index < 0) return slots;
  const [at, total, unknown] = slots[index]!;
  return slots.with(index, [at, new Big(total).minus(amount ?? 0).toString(), unknown - (amount === null ? 1 : 0)]);
}

/** Undefined if a call in the window had an unknown amount. */
export function totalOf(slots: readonly Slot[], now: number, withinMs?: number): string | undefined {
  const current = slots.filter(([at]) => isInWindow(at, now, withinMs));
  if (current.some(([, , unknown]) => unknown > 0)) return undefined;
  return current.reduce((sum, [, total]) => sum.plus(total), new Big(0)).toString();
}
