// Explains the verdict on one call: which rules were tried, and the values that they read.
import type { PlanResult, TraceStep } from "../../../core/engine";
import type { TracedVerdict, Verdict } from "../../../core/plan/authorize";
import { callText } from "./explain-text";

/** Why a call got its verdict. It contains the arguments that rules read, so do not log it if those may be secret. */
export interface CallExplanation {
  readonly verdict: Verdict;
  /**
   * The tool's `bind` rules, then each call rule that could fire. Empty if the call was denied before the rules ran.
   */
  readonly steps: readonly TraceStep[];
  /** The explanation for people to read. Control characters are escaped. */
  readonly text: string;
}

/** @param name The name that the tool was called by. */
export function explainVerdict(
  name: string,
  { verdict, judged }: TracedVerdict,
  { trace }: PlanResult,
): CallExplanation {
  if (!judged) return { verdict, steps: [], text: callText(name, verdict, []) };
  const steps = [...trace.steps(judged.index).filter(({ event }) => event.type === "bind"), ...judged.steps()];
  return { verdict, steps, text: callText(judged.entry.id, verdict, steps) };
}
