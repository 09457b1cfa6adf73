import flatten from "lodash/flatten";
import { compareUtf8 } from "../../util/text";
import { isAlive } from "../policy/events/tool-events";
import type { Phase } from "../policy/model";
import type { Value } from "../policy/terms";
import { applyEvents } from "./apply";
import type { CompiledPolicy } from "./caches/compiled-policy";
import { judgeClasses, judgeEach, type Judged, type Partition } from "./classes";
import type { Draft } from "./draft";
import { readerOf, type Facts } from "./facts";
import type { Target, TargetClass } from "./tool";

function compare(left: Value, right: Value): number {
  return typeof left === "string" ? compareUtf8(left, right as string) : Number(left) - Number(right);
}

/** The members of the judged classes, in the phase's order. Neighbours with equal keys are sorted as one. */
function inOrder({ targets }: Partition, judged: Judged, { order }: Phase, facts: Facts): Target[] {
  const readers = order.map(({ fact }) => readerOf(fact));
  const runs: { keys: Value[]; members: Target[] }[] = [];
  for (const target of targets) {
    if (!judged.has(target.itsClass)) continue;
    const last = runs.at(-1);
    if (last?.keys.every((key, at) => key === readers[at]!(target, facts))) last.members.push(target);
    else runs.push({ keys: readers.map((read) => read(target, facts)), members: [target] });
  }
  runs.sort((a, b) => {
    const at = a.keys.findIndex((key, index) => key !== b.keys[index]);
    return at < 0 ? 0 : (order[at]!.descending ? -1 : 1) * compare(a.keys[at]!, b.keys[at]!);
  });
  return flatten(runs.map(({ members }) => members));
}

/** Judges every target against the state at the phase's start. */
export function judgePhase(phase: Phase, all: Partition, facts: Facts, { decisions }: CompiledPolicy): Promise<Judged> {
  const isJudged = ({ state }: TargetClass): boolean => !state || phase.scope === "entry" || isAlive(state);
  return decisions ? judgeClasses(phase, all, isJudged, facts, decisions) : judgeEach(phase, all, isJudged, facts);
}

/** Judges, then applies the events in order. */
export async function runPhase(phase: Phase, all: Partition, draft: Draft, compiled: CompiledPolicy): Promise<void> {
  if (phase.rules.length === 0) return;
  const { facts } = draft;
  const judged = await judgePhase(phase, all, facts, compiled);
  if (judged.size === 0) return;
  applyEvents(judged, all, phase.order.length > 0 ? inOrder(all, judged, phase, facts) : all.targets, draft, compiled);
}
