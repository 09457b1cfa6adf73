import type { Result, TraceStep } from "../engine";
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
  { calls, trace }: Result,
): Promise<CallExplanation> {
  const admitted = authorizer.admit(call);
  if ("decision" in admitted) return { verdict: admitted, steps: [], text: callText(call.name, admitted, []) };
  const [verdict, judged] = await Promise.all([
    authorizer.judge(admitted, call),
    calls.steps(admitted.index, admitted),
  ]);
  const steps = [...trace.steps(admitted.index).filter(({ event }) => event.type === "bind"), ...judged];
  return { verdict, steps, text: callText(admitted.entry.id, verdict, steps, authorizer.hasCheck(admitted.index)) };
}
