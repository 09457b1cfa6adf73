// Middleware that is listed after the policy's runs between the policy and the model or tool. It may do most things,
// but it must not send or run a tool that the policy has not seen. The run then ends with an error that says so.
import type { CallbackHandlerMethods } from "@langchain/core/callbacks/base";
import { isObject } from "../../../util/json";
import { quote } from "../../../util/text";
import { callersOf } from "./callers";
import { nameOf } from "./definitions";
import { notLast } from "./errors";
import type { GraphTask } from "./graph-task";
import type { ModelHandler, ModelRequest, ModelResponse } from "./types";

/** A proxy of the model, which shows `check` the tools that are finally bound. */
function watched<Model extends object>(model: Model, check: (tools: readonly object[]) => void): Model {
  return new Proxy(model, {
    get(target, key): unknown {
      const value: unknown = Reflect.get(target, key);
      if (key === "bound" && isObject(value)) return watched(value, check);
      if (typeof value !== "function" || key === "constructor") return value;
      return (...parameters: unknown[]): unknown => {
        if (key === "bindTools") check(parameters[0] as object[]);
        return Reflect.apply(value, target, parameters);
      };
    },
  });
}

/** A copy of the list, which calls `onRead` whenever LangChain's function of this name spreads the copy. */
function watchedList<Item>(items: readonly Item[], reader: string, onRead: (items: Item[]) => void): Item[] {
  const copy = [...items];
  const iterate = (): Iterator<Item> => {
    if (callersOf(iterate)[0] === reader) onRead(copy);
    return copy.values();
  };
  return Object.defineProperty(copy, Symbol.iterator, { value: iterate });
}

/** LangChain appends a function for each schema of `responseFormat`. A call to such a function runs no tool. */
const isPlainFunction = (tool: object): boolean => "type" in tool && tool.type === "function";

/**
 * Sends the request, and makes sure that later middleware adds no tool to it. The tools that are finally bound show
 * through the request's model or through its list of tools, so later middleware may replace either of the two.
 *
 * @param onRemoval Called if later middleware has taken a tool out of the request.
 */
export async function sendUnchanged(
  task: GraphTask,
  handler: ModelHandler,
  request: ModelRequest,
  onRemoval: () => void,
): Promise<ModelResponse> {
  const { state, model, tools, messages, ...rest } = request;
  const planned = new Set<object>(tools);
  const seen: { hasLaterMiddleware?: true; hasModelRun?: true; problem?: Error } = {};
  let [checks, checksAtLastSend] = [0, 0];
  const unchecked = (): Error => notLast("has replaced both the model and the tools, so the policy cannot see them");
  const check = (bound: readonly object[]): void => {
    checks++;
    const added = bound.filter((tool) => !planned.has(tool));
    const tool = added.find((each) => !request.responseFormat || !isPlainFunction(each));
    if (tool) throw (seen.problem = notLast(`has added or changed the tool ${quote(nameOf(tool))}`));
    if (bound.length - added.length < planned.size) onRemoval();
  };
  const beforeSend = (): void => {
    if (checks === checksAtLastSend) throw (seen.problem = unchecked());
    checksAtLastSend = checks;
  };
  const response = await handler({
    // LangChain copies the whole request for the next middleware. With none left, it never reads `state`.
    get state() {
      seen.hasLaterMiddleware = true;
      task.listen(Object.assign({ handleChatModelStart: () => (seen.hasModelRun = true) }, { awaitHandlers: true }));
      return state;
    },
    get model() {
      return seen.hasLaterMiddleware ? watched(model, check) : model;
    },
    get tools() {
      return seen.hasLaterMiddleware ? watchedList(tools, "#bindTools", check) : tools;
    },
    get messages() {
      return seen.hasLaterMiddleware ? watchedList(messages, "baseHandler", beforeSend) : messages;
    },
    ...rest,
  });
  if (seen.problem) throw seen.problem;
  // Later middleware has replaced the messages too. If no model has run, the answer came from a cache or the like.
  if (seen.hasModelRun && checks === 0) throw unchecked();
  return response;
}

/**
 * Stops any tool from starting under a call's id, except the tool that the policy has admitted. Later middleware can
 * put another tool in the request, and only LangChain's callbacks then hear of that tool.
 */
export class SwapGuard {
  /** True while the admitted tool runs, and once the call is over. */
  isOpen = false;
  /** Later middleware may have caught this error. */
  problem: Error | undefined;

  watch(task: GraphTask, callId: string): void {
    const check = (startedId: unknown): void => {
      if (startedId === callId && !this.isOpen) throw (this.problem = notLast("has replaced the tool of a call"));
    };
    const methods: CallbackHandlerMethods = {
      handleToolStart: (...parameters) => check(parameters[7]),
      // A tool from `Runnable.asTool` starts as a chain, whose input is the call.
      handleChainStart: (_, input) => check(input.type === "tool_call" && input.id),
    };
    task.listen(Object.assign(methods, { raiseError: true, awaitHandlers: true }));
  }
}
