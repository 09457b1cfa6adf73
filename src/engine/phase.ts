import { compareUtf8 } from "../common/text";
import type { Phase } from "../policy/model";
import type { Value } from "../policy/terms";
import { applyEvents } from "./apply";
import type { CompiledPolicy } from "./caches/compiled-policy";
import { classify, classifyEach, type Classified } from "./classes";
import type { Draft } from "./draft";
import { readerOf, type Facts } from "./facts";
import type { Target } from "./tool";

function compare(left: Value, right: Value): number {
  return typeof left === "string" ? compareUtf8(left, right as string) : Number(left) - Number(right);
}

/** The targets for which a rule holds, in the phase's order. */
function inOrder({ targets, classes }: Classified, { order }: Phase, facts: Facts): Classified {
  const readers = order.map(({ fact }) => readerOf(fact));
  const places = [...targets.keys()].filter((place) => classes[place]!.decision.length > 0);
  const rows = places.map((place) => ({ place, keys: readers.map((read) => read(targets[place]!, facts)) }));
  rows.sort((a, b) => {
    const at = a.keys.findIndex((key, index) => key !== b.keys[index]);
    return at < 0 ? 0 : (order[at]!.descending ? -1 : 1) * compare(a.keys[at]!, b.keys[at]!);
  });
  return { targets: rows.map(({ place }) => targets[place]!), classes: rows.map(({ place }) => classes[place]!) };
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
  const classified = await (decisions ? classify(phase, select, facts, decisions) : classifyEach(phase, select, facts));
  applyEvents(phase.order.length > 0 ? inOrder(classified, phase, facts) : classified, draft);
}
