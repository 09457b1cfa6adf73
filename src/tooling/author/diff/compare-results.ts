// Compares what two plans do once the same call has started: what they hide of its result, and which labels they add.
import difference from "lodash/difference";
import type { AddedLabel, CallFacts, ResultFacts } from "../../../core/engine";
import { labelNames, labelRoles } from "../../../core/policy/label-roles";
import type { Rule } from "../../../core/policy/model";
import type { ComparedTool } from "../../../runtime/planner/compare/plans";
import { labelReadersOf, maskedBy } from "../../../runtime/planner/compare/result-restrictions";
import { policyOf } from "../../../runtime/planner/make-plan";
import { SpecplanError } from "../../../util/errors";
import { NONE } from "../../../util/json";
import { quote } from "../../../util/text";

/** What one plan does with a call that starts, and with its result. */
export interface OutcomeUnderPlan {
  readonly version: ComparedTool;
  readonly isWithheld: boolean;
  readonly masked: readonly string[];
  /** The labels that are added by the time the call starts, and by the time it ends. */
  readonly labels: readonly (readonly AddedLabel[])[];
  readonly fired: readonly Rule[];
}

/** Something that only one of two outcomes holds back, with a note for each direction of the change. */
export interface LostRestriction {
  readonly widened: string;
  readonly narrowed: string;
  /** The rules that are concerned, in either plan. */
  readonly rules: readonly Rule[];
}

export async function outcomeOf(
  version: ComparedTool,
  call: CallFacts,
  result: ResultFacts,
): Promise<OutcomeUnderPlan> {
  const { plan, index, tool } = version;
  const { calls } = plan.result;
  const started = await calls.judge(index, call);
  const ended = await calls.results
    .judge({ key: tool.names.key, source: tool.source }, { ...call, result })
    .catch((error) => {
      if (error instanceof SpecplanError) return undefined;
      throw error;
    });
  const atStart = started.effects?.labels ?? NONE;
  const steps = [...started.steps(), ...(ended?.steps() ?? NONE)];
  return {
    version,
    isWithheld: !ended || ended.withheld !== undefined,
    masked: ended?.redactions.flatMap(maskedBy) ?? NONE,
    labels: [atStart, [...atStart, ...(ended?.effects.labels ?? NONE)]],
    fired: steps.flatMap(({ rule, outcome }) => (outcome === "failed" ? [] : policyOf(plan).rules.get(rule)!)),
  };
}

function lostHiding(strict: OutcomeUnderPlan, lax: OutcomeUnderPlan): LostRestriction[] {
  const lost = difference(strict.masked, lax.masked).join(", ");
  if (strict.version.tool.kind === "search" || lax.isWithheld || (!strict.isWithheld && lost === "")) return [];
  const [type, what] = strict.isWithheld ? ["withhold", "withheld"] : ["redact", `redacted for ${lost}`];
  const rules = strict.fired.filter(({ event }) => event.type === type);
  return [{ widened: `results are no longer ${what}`, narrowed: `results are now ${what}`, rules }];
}

/** Whether `more` adds the label where `less` adds it later, less certainly, or not at all. */
function addsMore(more: OutcomeUnderPlan, less: OutcomeUnderPlan, label: string): boolean {
  const rankIn = (labels: readonly AddedLabel[]): number =>
    Math.max(0, ...labels.map(({ name, isCertain }) => (name === label ? 1 + Number(isCertain) : 0)));
  return more.labels.some((labels, at) => rankIn(labels) > rankIn(less.labels[at]!));
}

function changedLabels(strict: OutcomeUnderPlan, lax: OutcomeUnderPlan): LostRestriction[] {
  const [policy, other] = [policyOf(strict.version.plan), policyOf(lax.version.plan)];
  const { restricting, permitting } = labelRoles(labelReadersOf(policy), policy, labelNames(policy, other));
  const describe = (label: string, role: string, widened: string, narrowed: string): LostRestriction => ({
    widened: `calls ${widened} add the label ${quote(label)}, which can ${role} later calls`,
    narrowed: `calls ${narrowed} add the label ${quote(label)}, which can ${role} later calls`,
    rules: [...strict.fired, ...lax.fired].filter(({ event }) => event.type === "label" && event.params.name === label),
  });
  return [
    ...[...restricting].flatMap((label) =>
      addsMore(strict, lax, label) ? describe(label, "restrict", "no longer", "now") : [],
    ),
    ...[...permitting].flatMap((label) =>
      addsMore(lax, strict, label) ? describe(label, "permit", "now", "no longer") : [],
    ),
  ];
}

/** All that `strict` holds back and `lax` does not, in this result or in later calls. */
export function lostRestrictions(strict: OutcomeUnderPlan, lax: OutcomeUnderPlan): LostRestriction[] {
  return [...lostHiding(strict, lax), ...changedLabels(strict, lax)];
}
