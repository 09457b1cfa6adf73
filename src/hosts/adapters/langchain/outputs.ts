// Completes a call with what its tool returned, and applies the policy's changes to every part of that output.
import { ToolMessage } from "@langchain/core/messages";
import clone from "lodash/clone";
import partition from "lodash/partition";
import { isArray, isObject, toArray, withoutKeys, type JsonObject } from "../../../util/json";
import type { ResultChange, StartedCall, ToolOutcome } from "../shared/types";

/** A message, or the plain object that LangGraph takes for one. */
type Message = JsonObject;

/** The call that a tool has answered. */
export interface AnsweredCall {
  readonly id: string | undefined;
  /** The messages that the agent had before the call. A handoff's `Command` often repeats them. */
  readonly earlierMessages: readonly unknown[];
}

const DATA_KEYS = ["artifact", "metadata", "additional_kwargs", "response_metadata"];
const MESSAGE_KEYS = ["content", "status", "name", "id", "tool_call_id", "tool_calls", "usage_metadata", ...DATA_KEYS];

const isText = (block: unknown): boolean => isObject(block) && block.type === "text" && typeof block.text === "string";

const blocksOf = ({ content }: Message): readonly unknown[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : toArray(content);

/** @param others Further data of the output. */
export function outcomeOf(message: Message, others: readonly unknown[] = []): ToolOutcome {
  const { artifact, status } = message;
  const [texts, blocks] = partition(blocksOf(message), isText);
  // `@langchain/mcp-adapters` keeps a result's structured content in the artifact.
  const structured = toArray(artifact).find((each) => isObject(each) && each.type === "mcp_structured_content");
  const extras = [...(blocks.length > 0 ? [blocks] : []), ...(artifact === undefined ? [] : [artifact]), ...others];
  return {
    result: { content: texts, isError: status === "error" },
    data: (structured as JsonObject | undefined)?.data,
    extras: extras.length > 1 ? extras : extras[0],
  };
}

/** A new message of the same class. A copy would keep the old fields in `lc_kwargs`, which a checkpoint saves. */
function withFields(message: Message, fields: Message): Message {
  if (!("lc_kwargs" in message)) return { ...message, ...fields };
  const kept = Object.fromEntries(MESSAGE_KEYS.flatMap((key) => (key in message ? [[key, message[key]]] : [])));
  return new (message.constructor as new (fields: Message) => Message)({ ...kept, role: message.role, ...fields });
}

function maskedMessage(message: unknown, { mask, maskBlock }: ResultChange): unknown {
  if (!isObject(message)) return mask(message);
  const data = DATA_KEYS.flatMap((key) => (key in message ? [[key, mask(message[key])] as const] : []));
  const { content, tool_calls: calls } = message;
  return withFields(message, {
    ...Object.fromEntries(data),
    ...(isArray(calls) && {
      tool_calls: calls.map((call) => (isObject(call) ? { ...call, args: mask(call.args) } : call)),
    }),
    content: isArray(content) ? content.map(maskBlock) : mask(content),
  });
}

function changedReply(reply: Message, change: ResultChange): unknown {
  const { text } = change;
  if (change.isWithheld) {
    const { status, name, id, tool_call_id } = reply as unknown as ToolMessage;
    return new ToolMessage({ status, name, id, tool_call_id, content: text });
  }
  const masked = maskedMessage(reply, change) as Message;
  if (!change.isTruncated) return masked;
  const others = blocksOf(masked).filter((block) => !isText(block));
  return withFields(masked, {
    content: typeof reply.content === "string" ? text : [{ type: "text", text }, ...others],
  });
}

/** A `Send` carries a state of its own. */
function changedTarget(target: unknown, change: ResultChange): unknown[] {
  if (!isObject(target)) return [target];
  return change.isWithheld ? [] : [Object.assign(clone(target), { args: changedState(target.args, change) })];
}

function changedState(state: unknown, change: ResultChange): unknown {
  if (!isObject(state) || !isArray(state.messages)) return change.mask(state);
  const messages = state.messages.map((message) => maskedMessage(message, change));
  return { ...change.mask(withoutKeys(state, ["messages"])), messages };
}

async function completeCommand(started: StartedCall, command: JsonObject, call: AnsweredCall): Promise<unknown> {
  // An update is an object, or a list of its entries, in which a key may repeat.
  const { update, goto } = command;
  const entries = (isArray(update) ? update : Object.entries(update ?? {})) as [string, unknown][];
  const [ofMessages, ofState] = partition(entries, ([key]) => key === "messages");
  const earlier = new Set(call.earlierMessages);
  const added = ofMessages.flatMap(([, messages]) => toArray(messages)).filter((each) => !earlier.has(each));
  const reply = added.filter(isObject).find(({ tool_call_id: id }) => id !== undefined && id === call.id);
  const others = [
    ...(ofState.length > 0 ? [Object.fromEntries(ofState)] : []),
    ...added.filter((each) => each !== reply).map((each) => (isObject(each) ? each.content : each)),
    ...toArray(goto).flatMap((target) => (isObject(target) ? [target.args] : [])),
  ];
  const change = await started.complete(outcomeOf(reply ?? {}, others));
  if (!change) return command;

  const changedMessage = (message: unknown): unknown[] => {
    if (earlier.has(message)) return [message];
    if (message === reply) return [changedReply(reply!, change)];
    return change.isWithheld ? [] : [maskedMessage(message, change)];
  };
  const changed = entries.flatMap(([key, value]): [string, unknown][] => {
    if (key === "messages") return [[key, toArray(value).flatMap(changedMessage)]];
    return change.isWithheld ? [] : [[key, Object.values(change.mask({ [key]: value }))[0]]];
  });
  // A copy would keep the old update under a symbol.
  return new (command.constructor as new (fields: JsonObject) => unknown)({
    graph: command.graph,
    resume: command.resume,
    update: isArray(update) ? changed : update && Object.fromEntries(changed),
    goto: toArray(goto).flatMap((target) => changedTarget(target, change)),
  });
}

/** @param output A `ToolMessage`, a `Command`, or a value that LangChain will turn into text. */
export async function completeWith(started: StartedCall, output: unknown, call: AnsweredCall): Promise<unknown> {
  if (isObject(output) && output.lg_name === "Command") return completeCommand(started, output, call);
  if (ToolMessage.isInstance(output)) {
    const reply = output as unknown as Message;
    const change = await started.complete(outcomeOf(reply));
    return change ? changedReply(reply, change) : output;
  }
  const change = await started.complete({ result: typeof output === "string" ? output : JSON.stringify(output) });
  if (!change) return output;
  return change.isWithheld || change.isTruncated ? change.text : change.mask(output);
}
