// Runs one phase. First every condition is evaluated against the state at the start of the phase. Then the events of
// the rules that hold are applied.
import flatten from "lodash/flatten";
import { compareUtf8 } from "../../util/text";
import type { Phase } from "../policy/model";
import type { Value } from "../policy/terms";
import { applyEvents } from "./apply-events";
import type { CompiledPolicy } from "./compiled-policy";
import type { PlanDraft } from "./draft";
import type { PhaseResults } from "./evaluate/evaluator";
import { readerOf, type FactStore } from "./facts/fact-store";
import type { RuleTarget } from "./tools/offered-tool";
import type { Partition } from "./tools/partition";

function compare(left: Value, right: Value): number {
  return typeof left === "string" ? compareUtf8(left, right as string) : Number(left) - Number(right);
}

/**
 * The targets for which a rule holds, sorted by the phase's `order`. Neighbours with equal keys are sorted as a group.
 */
function inOrder({ targets }: Partition, results: PhaseResults, { order }: Phase, facts: FactStore): RuleTarget[] {
  const readers = order.map(({ fact }) => readerOf(fact));
  const groups: { keys: Value[]; members: RuleTarget[] }[] = [];
  for (const target of targets) {
    if (!results.has(target.eqClass)) continue;
    const last = groups.at(-1);
    if (last?.keys.every((key, at) => key === readers[at]!(target, facts))) last.members.push(target);
    else groups.push({ keys: readers.map((read) => read(target, facts)), members: [target] });
  }
  groups.sort((a, b) => {
    const at = a.keys.findIndex((key, index) => key !== b.keys[index]);
    return at < 0 ? 0 : (order[at]!.descending ? -1 : 1) * compare(a.keys[at]!, b.keys[at]!);
  });
  return flatten(groups.map(({ members }) => members));
}

export async function runPhase(
  phase: Phase,
  targets: Partition,
  draft: PlanDraft,
  compiled: CompiledPolicy,
): Promise<void> {
  if (phase.rules.length === 0) return;
  const results = await compiled.evaluator.evaluatePhase(phase, targets, draft.facts);
  if (results.size === 0) return;
  const ordered = phase.order.length > 0 ? inOrder(targets, results, phase, draft.facts) : targets.targets;
  applyEvents(results, targets, ordered, draft, compiled);
}
