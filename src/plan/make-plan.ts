import { DecisionCache } from "../engine/decision-cache";
import { runPolicy } from "../engine/run";
import type { Release } from "../policy/store";
import { readStep, type Context } from "../step/context";
import { Plan } from "./plan";

/** It keeps each policy's decisions apart, and for no longer than that policy lives. */
const sharedCache = new DecisionCache();

export async function planContext(
  { policy, toggles, revision }: Release,
  context: Context,
  cache = sharedCache,
): Promise<Plan> {
  return new Plan(await runPolicy(policy, context, toggles, cache), revision);
}

/** Plans a step under a fixed release, for tools that hold one themselves. */
export async function makePlan(release: Release, step: unknown): Promise<Plan> {
  return planContext(release, readStep(step));
}
