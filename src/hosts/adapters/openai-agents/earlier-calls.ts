// Reads a run's input: its answered calls, and its messages.
import type { AgentInputItem, FunctionCallResultItem, Tool } from "@openai/agents";
import { isObject, toArray } from "../../../util/json";
import type { EarlierCall } from "../shared/types";
import { userMessage, type InputMessage } from "../shared/user-messages";
import { qualifiedName } from "./describe";
import { hostedCallsIn } from "./hosted-tools";
import { DEFAULT_ERROR_TEXT } from "./invocation";

/** The SDK's own texts for a call that did not run. */
const NOT_RUN = /^(Tool execution was not approved\.|Tool '.*' not found\.|An error occurred while parsing tool .*)$/;
const HANDOFF = /^\{"assistant":".*"\}$/;

const textIn = ({ output }: FunctionCallResultItem): string =>
  toArray<unknown>(output)
    .map((part) => (isObject(part) ? part.text : part))
    .filter((text) => typeof text === "string")
    .join("\n");

/** The messages of a run's input, as `noteRunInputs` reads them. */
export function inputMessagesIn(input: string | readonly AgentInputItem[]): InputMessage[] {
  if (typeof input === "string") return [userMessage(input)];
  return input.flatMap((item): InputMessage | [] => {
    if (!("role" in item)) return { kind: "other" };
    if (item.role === "user") return userMessage(item.content);
    return item.role === "assistant" ? { kind: "answer" } : [];
  });
}

export function earlierCallsIn(items: readonly AgentInputItem[], tools: readonly Tool[]): EarlierCall[] {
  // A result that a program has stored may lack the tool's name, so the name comes from the call where there is one.
  const calls = new Map(items.flatMap((item) => (item.type === "function_call" ? [[item.callId, item]] : [])));
  const nameOfType = (type: Tool["type"]): string => tools.find((tool) => tool.type === type)?.name ?? type;
  return items.flatMap((item): EarlierCall[] => {
    if (item.type === "shell_call_output") return [{ name: nameOfType("shell"), text: item.output[0]?.stderr }];
    if (item.type === "apply_patch_call_output") return [{ name: nameOfType("apply_patch"), text: item.output }];
    if (item.type === "computer_call_result") return [{ name: nameOfType("computer") }];
    if (item.type !== "function_call_result") return hostedCallsIn(item, tools);

    const { name, namespace } = calls.get(item.callId) ?? item;
    const text = textIn(item);
    if (HANDOFF.test(text) && !tools.some((tool) => tool.name === name)) return [];
    const isError = item.status === "incomplete" || NOT_RUN.test(text) || text === DEFAULT_ERROR_TEXT;
    return [{ name: qualifiedName(name, namespace), text, isError }];
  });
}
