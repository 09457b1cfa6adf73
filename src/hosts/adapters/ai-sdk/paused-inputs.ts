// The SDK resumes a call only if the input in the messages equals what the tool's validator gives. That fails for an
// input that JSON cannot describe, such as a `Date`, once the messages have been saved or sent as JSON.
import isEqual from "lodash/isEqual";
import type { ModelMessage } from "ai";
import { isArray, type JsonObject } from "../../../util/json";
import { toJson } from "../../../util/to-json";
import { approvalAnswersIn, type ApprovalAnswer } from "./messages";
import type { Plan } from "./sdk-types";

/** What the validator gives for a call that the policy has paused. */
async function pausedInputOf(plan: Plan, { callId, name = "", sent }: ApprovalAnswer): Promise<unknown> {
  const parse = plan.shownTool(name)?.frameworkTool?.parse;
  if (!parse || sent === undefined || !(await plan.pauseOf(callId))) return undefined;
  try {
    const parsed = await parse(sent as JsonObject);
    return parsed.issues ? undefined : parsed.value;
  } catch {
    // The SDK reports the invalid input.
    return undefined;
  }
}

/** The messages with the inputs of the paused calls as they were before JSON. Undefined if no input needs that. */
export async function withPausedInputs(
  plan: Plan,
  messages: readonly ModelMessage[],
): Promise<ModelMessage[] | undefined> {
  const inputs = new Map<string, unknown>();
  for (const answer of plan.pauses ? approvalAnswersIn(messages) : []) {
    const input = answer.approved ? await pausedInputOf(plan, answer) : undefined;
    if (!isEqual(input, toJson(input))) inputs.set(answer.callId, input);
  }
  if (inputs.size === 0) return undefined;
  return messages.map((message) => {
    if (message.role !== "assistant" || !isArray(message.content)) return message;
    const content = message.content.map((part) => {
      const input = part.type === "tool-call" ? inputs.get(part.toolCallId) : undefined;
      return "input" in part && input !== undefined && isEqual(toJson(input), part.input) ? { ...part, input } : part;
    });
    return { ...message, content };
  });
}
