// Explains what the result rules did to one result, and shows what the model gets.
import { textOf, toolOutputOf } from "../../providers/tool-output";
import { resultText } from "../../runtime/planner/explain/explain-text";
import type { Plan } from "../../runtime/planner/plan";
import type { TraceStep } from "../../core/engine";
import type { ToolResult } from "../../providers/types";
import type { CompletedOutput } from "../../runtime/session/completion";
import { messageOf } from "../../util/errors";

export interface ResultExplanation {
  /** The result as the model gets it. */
  readonly result: ToolResult;
  readonly withheld: boolean;
  /** Each result rule that could fire. */
  readonly steps: readonly TraceStep[];
  readonly text: string;
}

function outcomeOf({ isWithheld, isRedacted, isTruncated, resultSteps, error }: CompletedOutput): string {
  if (isWithheld) return resultSteps ? "withheld" : `withheld, because the rules failed: ${messageOf(error)}`;
  return [isRedacted && "redacted", isTruncated && "truncated"].filter(Boolean).join(" and ") || "unchanged";
}

export function explainResult(output: CompletedOutput, plan: Plan): ResultExplanation {
  const { result, isWithheld: withheld = false } = output;
  const steps = output.resultSteps?.() ?? [];
  const shown = textOf(toolOutputOf(result, plan.result.wording));
  return { result, withheld, steps, text: resultText(outcomeOf(output), steps, shown) };
}
