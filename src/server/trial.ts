// A step under toggles that are not saved.
import { SpecplanError } from "../common/errors";
import { changedRules } from "../plan/compare/changed-rules";
import { comparePlans, type Difference, type Outcome } from "../plan/compare/plans";
import type { Plan } from "../plan/plan";
import type { Planner } from "../plan/planner";
import { releaseOf, type Release } from "../policy/store";
import type { Toggles } from "../policy/toggles";

/** A step at one moment, under one release. */
export interface Occasion {
  readonly planner: Planner;
  readonly release: Release;
  readonly step: unknown;
  readonly now: number;
}

export interface Trial {
  readonly release: Release;
  readonly plan: Plan;
  readonly changes: readonly Difference[];
}

/** @param inForce It may be a failure, which the toggles mend. */
export async function tryToggles(occasion: Occasion, inForce: Outcome, toggles: Toggles): Promise<Trial> {
  const { planner, release: live, step, now } = occasion;
  const release = releaseOf(live.policy, [live.toggles, toggles]);
  if (release.revision === live.revision) {
    if (inForce instanceof SpecplanError) throw inForce;
    return { release, plan: inForce, changes: [] };
  }
  const plan = await planner.preview(release, step, now);
  const changed = new Set(changedRules(live, release).map(({ rule }) => rule.name));
  return { release, plan, changes: comparePlans(inForce, plan, changed, true) };
}
