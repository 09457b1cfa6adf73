import { PolicyFailureError } from "../common/errors";
import type { Policy, Scope } from "../policy/model";
import { isRegistration } from "../policy/phases";
import type { ActiveToggles } from "../policy/toggles";
import { UnusableSchema } from "../specs/schema-refs";
import type { Context } from "../step/context";
import type { DecisionCache } from "./decision-cache";
import { STEP } from "./facts";
import { Intake } from "./intake";
import { PhaseRunner } from "./phase-runner";
import { PlanState } from "./state";
import type { Subject, Tool } from "./tool";

function subjectsOf(scope: Scope, { facts, registry }: PlanState): readonly Subject[] {
  if (scope === "step") return [STEP];
  if (scope === "server") return facts.servers;
  return scope === "entry" ? registry.offered : registry.offered.filter((tool) => tool.isRegistered);
}

function applyPatch(tool: Tool): void {
  try {
    if (tool.isRegistered && tool.state.patch) tool.spec = tool.spec!.edited(tool.state.patch);
  } catch (error) {
    if (!(error instanceof UnusableSchema)) throw error;
    throw new PolicyFailureError("patch", `The patched schema of ${tool.offer.key} cannot be used: ${error.message}.`);
  }
}

/** Takes one step through all the phases of a policy. It does no I/O and reads no clock. */
export async function runPolicy(
  policy: Policy,
  context: Context,
  toggles: ActiveToggles,
  cache: DecisionCache,
): Promise<PlanState> {
  const plan = new PlanState(policy, context, toggles);
  const runner = new PhaseRunner(plan, cache);
  const intake = new Intake(plan, runner);
  for (const phase of policy.phases) {
    if (isRegistration(phase)) continue;
    await runner.run(phase, () => subjectsOf(phase.scope, plan));
    if (plan.waiting.length > 0) await intake.admit(plan.waiting.splice(0));
  }
  plan.registry.offered.forEach(applyPatch);
  return plan;
}
