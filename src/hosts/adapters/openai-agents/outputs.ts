// Converts between the outputs of the SDK's tools and the session's results.
import { isAnyArrayBuffer } from "node:util/types";
import { dataUrl, imagesOf, textOf } from "../../../providers/tool-output";
import { isObject, toArray } from "../../../util/json";
import { toJson } from "../../../util/to-json";
import type { SessionReply, StartedCall } from "../shared/types";
import type { Plan } from "./types";

const isMedia = (item: unknown): boolean =>
  ArrayBuffer.isView(item) ||
  isAnyArrayBuffer(item) ||
  (isObject(item) && (item.type === "image" || item.type === "file"));
const isText = (item: unknown): item is { text: string } =>
  isObject(item) && item.type === "text" && typeof item.text === "string";

/** The text or JSON that the model gets for a tool's output. Undefined for media and bytes, which the SDK renders. */
export function resultOf(output: unknown): unknown {
  const items = toArray(output);
  if (items.some(isMedia)) return undefined;
  return items.length > 0 && items.every(isText) ? items.map(({ text }) => text).join("\n") : output;
}

/** The SDK has no error flag, so the text itself says that a call failed. */
export const textOfReply = (plan: Plan, { outcome }: SessionReply): string => textOf(plan.withErrorText(outcome));

/** A reply of the session as a function tool's output. */
export function outputOf(plan: Plan, reply: SessionReply): unknown {
  const outcome = plan.withErrorText(reply.outcome);
  if (imagesOf(outcome).length === 0) return textOf(outcome);
  return outcome.parts.map((part) =>
    typeof part === "string" ? { type: "text", text: part } : { type: "image", image: dataUrl(part) },
  );
}

/** The error for a failure that the SDK has turned into an output. The original error stays inside the SDK. */
export function errorOf(output: unknown): Error {
  const result = resultOf(output);
  return new Error(typeof result === "string" ? result : JSON.stringify(toJson(result)));
}

/** Runs an admitted call. If the call throws, the session and then the SDK get the error. */
export async function completingErrors<T>(started: StartedCall, run: () => T | Promise<T>): Promise<T> {
  try {
    return await run();
  } catch (error) {
    await started.complete({ error });
    throw error;
  }
}
