import type { PlanResult, TraceStep } from "../engine";
import type { Authorizer, ToolCall, Verdict } from "./authorize";
import { callText } from "./explain-text";

/** It shows the arguments that rules read, so it is no more fit for a log than they are. */
export interface CallExplanation {
  readonly verdict: Verdict;
  /** The tool's `bind` rules, then each call rule that could fire for it. None if the call did not get that far. */
  readonly steps: readonly TraceStep[];
  /** For people, and safe to print. */
  readonly text: string;
}

export async function explainCall(
  call: ToolCall,
  authorizer: Authorizer,
  { trace }: PlanResult,
): Promise<CallExplanation> {
  const { verdict, judged } = await authorizer.decide(call);
  if (!judged) return { verdict, steps: [], text: callText(call.name, verdict, []) };
  const steps = [...trace.steps(judged.index).filter(({ event }) => event.type === "bind"), ...judged.steps()];
  return { verdict, steps, text: callText(judged.entry.id, verdict, steps, authorizer.hasCheck(judged.index)) };
}
