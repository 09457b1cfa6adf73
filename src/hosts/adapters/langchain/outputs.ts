// Completes a call with what its tool returned, and puts the text that the policy has cut back into that output.
import { ToolMessage, type ContentBlock } from "@langchain/core/messages";
import clone from "lodash/clone";
import partition from "lodash/partition";
import { listOf } from "../../../providers/request-tools";
import { textOf } from "../../../providers/tool-output";
import { isObject } from "../../../util/json";
import type { StartedCall } from "../shared/types";

async function completeMessage(started: StartedCall, message: ToolMessage): Promise<ToolMessage> {
  const { content, status, name, id, tool_call_id, metadata, additional_kwargs, response_metadata } = message;
  const blocks: ContentBlock[] = typeof content === "string" ? [{ type: "text", text: content }] : content;
  const [texts, others] = partition(blocks, ({ type }) => type === "text");
  const cut = await started.complete({ result: { content: texts, isError: status === "error" } });
  if (!cut) return message;
  const text = textOf(cut.outcome);
  return new ToolMessage({
    ...{ status, name, id, tool_call_id, metadata, additional_kwargs, response_metadata },
    content: typeof content === "string" ? text : [{ type: "text", text }, ...others],
    artifact: message.artifact as unknown,
  });
}

/** @param output A `ToolMessage`, a `Command`, or a value that LangChain will turn into text. */
export async function completeWith(started: StartedCall, output: unknown, callId?: string): Promise<unknown> {
  if (ToolMessage.isInstance(output)) return completeMessage(started, output);
  if (!isObject(output) || output.lg_name !== "Command") {
    const cut = await started.complete({ result: typeof output === "string" ? output : JSON.stringify(output) });
    return cut ? textOf(cut.outcome) : output;
  }
  const update = isObject(output.update) ? output.update : {};
  const messages = listOf(update.messages);
  const reply = messages.find(
    (each): each is ToolMessage => ToolMessage.isInstance(each) && each.tool_call_id === callId,
  );
  if (!reply) return started.complete({ result: undefined }).then(() => output);
  const completed = await completeMessage(started, reply);
  if (completed === reply) return output;
  return Object.assign(clone(output), {
    update: { ...update, messages: messages.with(messages.indexOf(reply), completed) },
  });
}
