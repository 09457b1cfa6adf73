import { compareUtf8 } from "../common/text";
import { isAlive } from "../policy/events/tool-events";
import type { Phase } from "../policy/model";
import type { Value } from "../policy/terms";
import { applyEvents } from "./apply";
import type { CompiledPolicy } from "./caches/compiled-policy";
import { judgeClasses, judgeEach, type Partition } from "./classes";
import type { Draft } from "./draft";
import { readerOf, type Facts } from "./facts";
import type { Target, TargetClass } from "./tool";

function compare(left: Value, right: Value): number {
  return typeof left === "string" ? compareUtf8(left, right as string) : Number(left) - Number(right);
}

function inOrder(targets: readonly Target[], { order }: Phase, facts: Facts): readonly Target[] {
  if (order.length === 0) return targets;
  const readers = order.map(({ fact }) => readerOf(fact));
  const rows = targets.map((target) => ({ target, keys: readers.map((read) => read(target, facts)) }));
  rows.sort((a, b) => {
    let at = 0;
    while (at < order.length && a.keys[at] === b.keys[at]) at++;
    return at === order.length ? 0 : (order[at]!.descending ? -1 : 1) * compare(a.keys[at]!, b.keys[at]!);
  });
  return rows.map(({ target }) => target);
}

/** Judges every target against the state at the phase's start, then applies the events in order. */
export async function runPhase(phase: Phase, all: Partition, draft: Draft, compiled: CompiledPolicy): Promise<void> {
  if (phase.rules.length === 0) return;
  const [{ facts }, { decisions }] = [draft, compiled];
  const isJudged = ({ state }: TargetClass): boolean => !state || phase.scope === "entry" || isAlive(state);
  const judged = await (decisions
    ? judgeClasses(phase, all, isJudged, facts, decisions)
    : judgeEach(phase, all, isJudged, facts));
  const members = (): readonly Target[] =>
    inOrder(
      all.targets.filter(({ itsClass }) => judged.has(itsClass)),
      phase,
      facts,
    );
  if (judged.size > 0) applyEvents(judged, all, phase.order.length > 0 ? members() : all.targets, draft, compiled);
}
