// Reads the SDK's messages. They may come from a browser, so nothing in them is trusted.
import type { ModelMessage } from "ai";
import type { OutputImage } from "../../../providers/tool-output";
import { isArray, isObject } from "../../../util/json";
import type { MessageFormat } from "../shared/images";
import type { EarlierCall } from "../shared/types";
import { userMessage, type InputMessage } from "../shared/user-messages";
import { hostedServerCallOf } from "./hosted-servers";
import type { Prompt, Settings } from "./sdk-types";

type Part = Exclude<ModelMessage["content"], string>[number];

/** The user's answer to an approval request. */
export interface ApprovalAnswer {
  readonly callId: string;
  readonly name: string | undefined;
  readonly approved: boolean;
  /** The input before the tool's validator, if the two differ. The SDK checks that it gives the call's input. */
  readonly sent: unknown;
}

export function messagesOf({ messages, prompt }: Prompt): readonly ModelMessage[] {
  const list = messages ?? prompt;
  return isArray(list) ? list : [];
}

const partsOf = (messages: readonly ModelMessage[]): Part[] =>
  messages.flatMap<Part>(({ content }) => (isArray(content) ? content : []));

/** The calls whose results the messages show, and those that the provider ran, whose results may be missing. */
export function earlierCallsIn(messages: readonly ModelMessage[]): EarlierCall[] {
  return partsOf(messages).flatMap((part) => {
    if (part.type === "tool-call" && part.providerExecuted) {
      const call = hostedServerCallOf(part.toolName, part.providerOptions, undefined);
      return { ...(call ?? { name: part.toolName }), isError: true };
    }
    if (part.type !== "tool-result") return [];
    const { toolName, output, providerOptions } = part;
    const call = hostedServerCallOf(toolName, providerOptions, "value" in output ? output.value : undefined);
    return { ...(call ?? { name: toolName }), isError: !["text", "json", "content"].includes(output.type) };
  });
}

/** The messages of a run's input, as `noteRunInputs` reads them. */
export function inputMessagesIn(messages: readonly ModelMessage[]): InputMessage[] {
  return messages.flatMap((message): InputMessage | [] => {
    if (message.role === "system") return [];
    const parts = partsOf([message]);
    if (message.role === "user" && !parts.some(isCompaction)) return userMessage(message.content);
    const isAnswer =
      message.role === "assistant" && !parts.some((part) => part.type === "tool-call" && !part.providerExecuted);
    return { kind: isAnswer ? "answer" : "other" };
  });
}

/** The provider options that continue a conversation whose earlier messages the provider keeps. */
const CONTINUATIONS = ["previousResponseId", "previousInteractionId", "conversation"];

/** True for a provider's summary of earlier messages. */
const isCompaction = (part: Part): boolean =>
  "providerOptions" in part && Object.values(part.providerOptions ?? {}).some((each) => each?.type === "compaction");

/** True if the conversation may have had calls that the messages do not show. */
export function hidesHistory(providerOptions: Settings["providerOptions"], messages: readonly ModelMessage[]): boolean {
  const continues = (options: unknown): boolean => isObject(options) && CONTINUATIONS.some((key) => options[key]);
  return Object.values(providerOptions ?? {}).some(continues) || partsOf(messages).some(isCompaction);
}

/** The answers that the SDK acts on when a run starts: for each call, the first answer in the last message. */
export function approvalAnswersIn(messages: readonly ModelMessage[]): ApprovalAnswer[] {
  const last = partsOf(messages.slice(-1));
  const responses = last.filter((part) => part.type === "tool-approval-response");
  if (responses.length === 0) return [];
  const parts = partsOf(messages);
  const requests = parts.filter((part) => part.type === "tool-approval-request");
  const calls = parts.filter((part) => part.type === "tool-call");
  const answers = new Map<string, ApprovalAnswer>();
  for (const { approvalId, approved } of responses) {
    const request = requests.findLast((each) => each.approvalId === approvalId);
    if (!request || answers.has(request.toolCallId)) continue;
    const { toolCallId: callId, inputSchemaInput: sent } = request;
    const hasResult = last.some((part) => part.type === "tool-result" && part.toolCallId === callId);
    const name = calls.findLast(({ toolCallId }) => toolCallId === callId)?.toolName;
    if (!approved || !hasResult) answers.set(callId, { callId, name, approved, sent });
  }
  return [...answers.values()];
}

/** @param isOwn True for the name of one of the agent's own tools, whose images stay where the tool put them. */
export function messageFormat(isOwn: (name: string) => boolean): MessageFormat<ModelMessage> {
  return {
    split(message) {
      if (message.role !== "tool") return undefined;
      const byCall: [string, OutputImage[]][] = [];
      const content = message.content.map((part) => {
        if (part.type !== "tool-result" || part.output.type !== "content" || isOwn(part.toolName)) return part;
        const { value } = part.output;
        const texts = value.flatMap((item) => (item.type === "text" ? item.text : []));
        const images = value.flatMap((item) =>
          item.type === "image-data" ? ({ mimeType: item.mediaType, data: item.data } as OutputImage) : [],
        );
        if (images.length === 0 || texts.length + images.length < value.length) return part;
        byCall.push([part.toolCallId, images]);
        return { ...part, output: { type: "text" as const, value: texts.join("\n") } };
      });
      return [{ ...message, content }, byCall];
    },
    fromUser: (parts) => ({
      role: "user",
      content: parts.map((part) =>
        typeof part === "string"
          ? { type: "text", text: part }
          : { type: "file", data: part.data, mediaType: part.mimeType },
      ),
    }),
  };
}
