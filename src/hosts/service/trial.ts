// A step under toggles that are not saved.
import { SpecplanError } from "../../util/errors";
import { changedRules } from "../../runtime/planner/compare/changed-rules";
import { comparePlans, type Difference, type Outcome } from "../../runtime/planner/compare/plans";
import type { Plan } from "../../runtime/planner/plan";
import type { Planner } from "../../runtime/planner/planner";
import { snapshotOf, type PolicySnapshot } from "../../core/policy/snapshot";
import type { Toggles } from "../../core/policy/toggles";

/** A step at one moment, under one release. */
export interface Occasion {
  readonly planner: Planner;
  readonly release: PolicySnapshot;
  readonly step: unknown;
  readonly now: number;
}

export interface Trial {
  readonly release: PolicySnapshot;
  readonly plan: Plan;
  readonly changes: readonly Difference[];
}

/** @param inForce It may be a failure, which the toggles mend. */
export async function tryToggles(occasion: Occasion, inForce: Outcome, toggles: Toggles): Promise<Trial> {
  const { planner, release: live, step, now } = occasion;
  const release = snapshotOf(live.policy, [live.toggles, toggles]);
  if (release.revision === live.revision) {
    if (inForce instanceof SpecplanError) throw inForce;
    return { release, plan: inForce, changes: [] };
  }
  const plan = await planner.preview(release, step, now);
  const changed = new Set(changedRules(live, release).map(({ rule }) => rule.name));
  return { release, plan, changes: comparePlans(inForce, plan, changed, true) };
}
