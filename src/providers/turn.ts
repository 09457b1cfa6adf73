// Reads the tool calls in a model's response, and writes the replies to them, on any API.
import type { PlanResult } from "../core/engine";
import { FormatMismatchError, SpecplanError } from "../util/errors";
import { isArray, isObject } from "../util/json";
import { FORMATS } from ".";
import type { AnsweredCall } from "./format";
import { toolOutputOf, textResult } from "./tool-output";
import type { Answer, ModelCall } from "./types";

/** @param given A call in the API's own format, or a `ModelCall` from `callsIn`. */
export function readCall(given: unknown, { api }: PlanResult): ModelCall {
  const item = isObject(given) && isObject(given.item) ? given.item : given;
  const call = isObject(item) && FORMATS[api].readCall(item);
  if (call) return { ...call, item };
  throw new FormatMismatchError(`This plan is for the ${api} API, and the call is not a tool call of that API.`);
}

export function callsIn(response: unknown, result: PlanResult): ModelCall[] {
  const items = isObject(response) && FORMATS[result.api].callsIn(response);
  if (items) return items.map((item) => readCall(item, result));
  throw new FormatMismatchError(
    `This plan is for the ${result.api} API, and that is not a whole response of that API.`,
  );
}

function readAnswer(answer: Answer, result: PlanResult): AnsweredCall {
  const { reply, error, result: given } = { reply: undefined, error: undefined, result: undefined, ...answer };
  const outcome = given ?? (typeof error === "string" ? textResult(error, true) : undefined);
  if (!isObject(reply) && typeof outcome !== "string" && !isObject(outcome))
    throw new SpecplanError("invalid_call", 'An answer has a "call", and its "result", "error" or "reply".');
  const call = readCall(answer.call, result);
  return reply ? { call, reply } : { call, outcome: toolOutputOf(outcome!, result.wording) };
}

export function repliesTo(answers: readonly Answer[], result: PlanResult): object[] {
  if (!isArray(answers)) throw new SpecplanError("invalid_call", "replies takes a list of answers.");
  const all = answers.map((answer) => readAnswer(answer, result));
  return all.length === 0 ? [] : FORMATS[result.api].replies(all, result.wording);
}
