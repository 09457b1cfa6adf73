// Reads an agent's messages, and writes the session's replies as messages.
import { AIMessage, HumanMessage, ToolMessage, type BaseMessage, type ContentBlock } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import { cutsOff, endingOf, type StopReasons } from "../../../providers/endings";
import { imagesOf, textOf, type OutputImage, type ToolOutput } from "../../../providers/tool-output";
import { isArray, isObject, type JsonObject } from "../../../util/json";
import type { MessageFormat } from "../shared/images";
import type { EarlierCall } from "../shared/types";
import { hostedCallsIn } from "./hosted";
import type { Plan } from "./types";

/** LangChain itself answers the tools of `responseFormat`, which have this prefix. */
const STRUCTURED_OUTPUT = "extract-";

/** The answered calls, and the calls that the provider has run. @param tools The items of the request's `tools`. */
export function earlierCallsIn(messages: readonly BaseMessage[], tools: readonly object[]): EarlierCall[] {
  const names = new Map<string | undefined, string>();
  return messages.flatMap((message): EarlierCall[] => {
    if (AIMessage.isInstance(message)) for (const { id, name } of message.tool_calls ?? []) names.set(id, name);
    if (!ToolMessage.isInstance(message)) return hostedCallsIn(message, tools);
    const name = names.get(message.tool_call_id) ?? message.name;
    if (name === undefined || name.startsWith(STRUCTURED_OUTPUT)) return [];
    return [{ name, isError: message.status === "error" }];
  });
}

/** True for the message with which `summarizationMiddleware` has replaced earlier messages, and their calls. */
export const isSummary = (message: BaseMessage): boolean =>
  isObject(message.additional_kwargs) && message.additional_kwargs.lc_source === "summarization";

/** Each LangChain model passes on its provider's stop reason, under one of these keys of `response_metadata`. */
const STOP_REASON_KEYS = ["finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason", "status"];
const EARLY_STOPS: StopReasons = {
  truncated: ["length", "max_tokens", "incomplete"],
  contextFull: ["model_length", "model_context_window_exceeded"],
  refused: ["content_filter", "content_filtered", "refusal", "safety"],
};

/**
 * True if the response ended before this call was complete. LangChain closes the JSON of such a call, and runs it.
 *
 * @param mayBeReordered True if the calls may have lost their order, so that any of them could have been the last.
 */
export function isCutOff({ id }: ToolCall, messages: readonly BaseMessage[], mayBeReordered: boolean): boolean {
  const response = messages.findLast((message) => AIMessage.isInstance(message));
  if (!response) return false;
  const { response_metadata: metadata, additional_kwargs: extras, tool_calls: calls } = response;
  const stated: JsonObject = { ...extras, ...metadata };
  const isLast = mayBeReordered || calls?.at(-1)?.id === id;
  // LangChain serves more providers than the table knows, so an unknown reason stops no call.
  const endings = STOP_REASON_KEYS.map((key) => endingOf(EARLY_STOPS, stated[key]));
  return endings.some((ending) => ending.kind !== "failed" && cutsOff(ending, isLast));
}

/** The message for a refusal or a session tool's result. Its images go in `artifact`, which no model is sent. */
export function replyTo({ id, name }: ToolCall, outcome: ToolOutput, plan: Plan): ToolMessage {
  const images = imagesOf(outcome);
  return new ToolMessage({
    name,
    tool_call_id: id!,
    content: textOf(plan.withErrorText(outcome)),
    status: outcome.isError ? "error" : "success",
    ...(images.length > 0 && { artifact: { specplanImages: images } }),
  });
}

const blockOf = (part: string | OutputImage): ContentBlock =>
  typeof part === "string" ? { type: "text", text: part } : { type: "image", ...part };

export const MESSAGE_FORMAT: MessageFormat<BaseMessage> = {
  split(message) {
    if (!ToolMessage.isInstance(message)) return undefined;
    const images: unknown = isObject(message.artifact) && message.artifact.specplanImages;
    return [message, isArray(images) ? [[message.tool_call_id, images as OutputImage[]]] : []];
  },
  fromUser: (parts) => new HumanMessage({ contentBlocks: parts.map(blockOf) as ContentBlock.Standard[] }),
};
