import { compareUtf8 } from "../common/text";
import type { Phase } from "../policy/model";
import { applyEvents } from "./apply";
import type { CompiledPolicy } from "./caches/compiled-policy";
import { classify, classifyEach } from "./classes";
import type { Draft } from "./draft";
import { readerOf, type Facts } from "./facts";
import type { Target } from "./tool";

function inOrder(targets: readonly Target[], { order }: Phase, facts: Facts): readonly Target[] {
  if (order.length === 0) return targets;
  const keys = order.map(({ fact, descending }) => ({ read: readerOf(fact), sign: descending ? -1 : 1 }));
  return targets.toSorted((a, b) => {
    for (const { read, sign } of keys) {
      const left = read(a, facts);
      const right = read(b, facts);
      if (left !== right)
        return sign * (typeof left === "string" ? compareUtf8(left, right as string) : Number(left) - Number(right));
    }
    return 0;
  });
}

/** Judges every target against the state at the phase's start, then applies the events in order. */
export async function runPhase(
  phase: Phase,
  select: () => readonly Target[],
  draft: Draft,
  { decisions }: CompiledPolicy,
): Promise<void> {
  if (phase.rules.length === 0) return;
  const { facts } = draft;
  const targets = (): readonly Target[] => inOrder(select(), phase, facts);
  applyEvents(
    await (decisions ? classify(phase, targets, facts, decisions) : classifyEach(phase, targets, facts)),
    draft,
  );
}
