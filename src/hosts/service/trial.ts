// Plans a step with trial toggles: toggles that apply to one request, and are not saved.
import { snapshotOf, type PolicySnapshot } from "../../core/policy/snapshot";
import type { Toggles } from "../../core/policy/toggles";
import { changedRules } from "../../runtime/planner/compare/changed-rules";
import { comparePlans, type PlanDifference, type PlanOrError } from "../../runtime/planner/compare/plans";
import type { Plan } from "../../runtime/planner/plan";
import type { Planner } from "../../runtime/planner/planner";
import { SpecplanError } from "../../util/errors";

/** A step, with the time and the policy snapshot that stay fixed for the whole request. */
export interface RequestContext {
  readonly planner: Planner;
  readonly snapshot: PolicySnapshot;
  readonly step: unknown;
  readonly now: number;
}

export interface TrialPlan {
  readonly snapshot: PolicySnapshot;
  readonly plan: Plan;
  /** How `plan` differs from the plan without the trial toggles. */
  readonly changes: readonly PlanDifference[];
}

/** @param inForce The plan without the trial toggles, or its error. The trial toggles may fix that error. */
export async function tryToggles(context: RequestContext, inForce: PlanOrError, toggles: Toggles): Promise<TrialPlan> {
  const { planner, snapshot: live, step, now } = context;
  const snapshot = snapshotOf(live.policy, [live.toggles, toggles]);
  if (snapshot.revision === live.revision) {
    if (inForce instanceof SpecplanError) throw inForce;
    return { snapshot, plan: inForce, changes: [] };
  }
  const plan = await planner.preview(snapshot, step, now);
  const changed = new Set(changedRules(live, snapshot).map(({ rule }) => rule.name));
  return { snapshot, plan, changes: comparePlans(inForce, plan, changed, true) };
}
