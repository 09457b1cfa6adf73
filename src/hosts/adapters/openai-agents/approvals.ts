// Connects stored approvals with the SDK's interruptions.
import type { RunContext } from "@openai/agents";
import { isArray } from "../../../util/json";
import type { FrameworkCall } from "../shared/types";
import type { Plan } from "./types";

/** True if the run must pause, because the call waits for a stored approval. */
export async function mustPause(plan: Plan, call: FrameworkCall): Promise<boolean> {
  return plan.pauses && (await plan.seekApproval(call)) !== undefined;
}

/** True if the SDK has a yes for the call. After `alwaysApprove` it has a yes for every later call too. */
export function hasYes(runContext: RunContext, toolName: string, callId: string | undefined): boolean {
  // `isToolApproved` would need the SDK's private key for a deferred tool, or for a tool in a namespace.
  const approved = runContext.toJSON().approvals[toolName]?.approved;
  return callId !== undefined && (isArray(approved) ? approved.includes(callId) : approved === true);
}

/** A yes decides an approval only for a call that the policy has paused, so a standing yes is harmless. */
export const isResumed = (plan: Plan, runContext: RunContext, toolName: string, callId: string | undefined): boolean =>
  plan.pauses && hasYes(runContext, toolName, callId);

/** The ids of the calls that `state.reject` has named. For `alwaysReject` the SDK keeps an id only with a message. */
export function rejectedCalls(runContext: RunContext): string[] {
  return Object.values(runContext.toJSON().approvals).flatMap(({ rejected, messages = {} }) =>
    isArray(rejected) ? rejected : rejected ? Object.keys(messages) : [],
  );
}
