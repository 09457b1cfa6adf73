// Gives a framework's output to the result rules, and says what the policy has changed in it.
import once from "lodash/once";
import type { Wording } from "../../../core/policy/wording";
import { textOf, toolOutputOf } from "../../../providers/tool-output";
import type { ToolResult } from "../../../providers/types";
import type { CompletedOutput } from "../../../runtime/session/completion";
import type { CallOutcome } from "../../../runtime/session/host-calls";
import { withCopiesIn } from "../../../runtime/session/redact-result";
import { resultFactsOf } from "../../../runtime/session/result-facts";
import { outputFromValue, type ExecutionResult } from "../../../runtime/session/results";
import { toJson } from "../../../util/to-json";
import { isClean, maskBlock, maskValue, readable } from "./masking";
import type { ResultChange, SessionReply, StartedCall, ToolOutcome } from "./types";

export const replyOf = ({ result, error }: CompletedOutput, wording: Wording): SessionReply => ({
  result,
  outcome: toolOutputOf(result, wording),
  error,
});

function wholeResultOf({ result, data, extras, isUnfinished }: ToolOutcome): ToolResult {
  const shown = outputFromValue(result).result;
  const others = readable(extras);
  const content = [
    ...shown.content,
    ...outputFromValue(typeof others === "object" ? JSON.stringify(others) : others).result.content,
  ];
  const structured = toJson(data) ?? resultFactsOf(shown).data ?? others;
  return {
    content,
    structuredContent: structured,
    isError: isUnfinished || shown.isError,
  };
}

/** The outcome as the session takes it. */
export function sessionOutcomeOf(outcome: ToolOutcome): CallOutcome & Pick<ExecutionResult, "wholeResult"> {
  const { result, error, ran, data, extras, isUnfinished } = outcome;
  const hasMore = error === undefined && (data !== undefined || extras !== undefined || isUnfinished);
  return { result, error, ran, wholeResult: hasMore ? once(() => wholeResultOf(outcome)) : undefined };
}

/** Undefined if the framework may use the whole output as it is. */
export function changeOf(outcome: ToolOutcome, completed: CompletedOutput, wording: Wording): ResultChange | undefined {
  const { isWithheld = false, isTruncated = false } = completed;
  if (!completed.redactor && !isWithheld && !isTruncated) return undefined;
  const redactor = completed.redactor && withCopiesIn(wholeResultOf(outcome), completed.redactor);
  const reply = replyOf(completed, wording);
  const text = textOf(reply.outcome);
  return {
    ...reply,
    text,
    isWithheld,
    isTruncated,
    mask: (value) => (redactor ? maskValue(value, redactor) : value),
    maskBlock: (block) => (redactor ? maskBlock(block, redactor) : block),
    maskError(error) {
      if (isWithheld) return new Error(text);
      return redactor && !isClean(error, redactor) ? completed.error : error;
    },
  };
}

/** The session takes an outcome with no `error` for a result, and a tool may throw `undefined`. */
export const failureOf = (error: unknown): ToolOutcome => ({ error: error ?? new Error("The tool failed.") });

/** Completes a call whose tool threw, and rejects with what the framework may see of the error. */
export async function rethrow(started: Pick<StartedCall, "complete">, error: unknown): Promise<never> {
  const change = await started.complete(failureOf(error));
  throw change ? change.maskError(error) : error;
}
