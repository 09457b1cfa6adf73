// Finds the messages that the user has given to a run. By the time of a model request, hooks and tools may have added
// others in the user's role, and the agent's state does not say where a message is from.
import { AIMessage, coerceMessageLikeToMessage, type BaseMessageLike } from "@langchain/core/messages";
import type { Session } from "../../../runtime/session/session";
import { isObject, toArray } from "../../../util/json";
import { noteRunInputs, userMessage, type InputMessage } from "../shared/user-messages";
import type { GraphTask } from "./graph-task";
import { isSummary } from "./messages";

const UNKNOWN_INPUT =
  "specplan cannot tell the user's messages from those that a hook or an outer graph has added, so none counts as " +
  "the user's. Give the graph a checkpointer, or call session.addUserWords.";

function inputMessagesIn(messages: unknown): InputMessage[] {
  return toArray(messages).flatMap((given): InputMessage | [] => {
    const message = coerceMessageLikeToMessage(given as BaseMessageLike);
    if (message.type === "system" || message.type === "remove") return [];
    if (message.type === "human" && !isSummary(message)) return userMessage(message.content);
    const isAnswer = AIMessage.isInstance(message) && !message.tool_calls?.length;
    return { kind: isAnswer || isSummary(message) ? "answer" : "other" };
  });
}

/** True if the state is still the input of an outermost run. Each hook is a step, and a summary is marked as such. */
const isUntouched = (task: GraphTask): boolean =>
  task.namespace === "" && task.step === (task.hasNode("SummarizationMiddleware.before_model") ? 2 : 1);

/** The user's words of one run. */
export class RunInput {
  #isNoted = false;

  /** Call this before the first hook of other middleware, or as early as possible. */
  async noteAtStart(session: Session, task: GraphTask, messages: readonly unknown[]): Promise<void> {
    if (this.#isNoted || task.namespace !== "" || task.step !== 1) return;
    await this.#note(session, () => Promise.resolve([messages]));
  }

  /** Call this once the model has answered. By then LangGraph has had time to save the run's input. */
  async noteAfterRequest(session: Session, task: GraphTask, messages: readonly unknown[]): Promise<void> {
    if (this.#isNoted || task.isInsideTool) return;
    await this.#note(session, async () => {
      if (isUntouched(task)) return [messages];
      const inputs = await task.savedInputs();
      if (inputs.length === 0) process.emitWarning(UNKNOWN_INPUT, "SpecplanWarning");
      return inputs.map((input) => (isObject(input) ? input.messages : undefined));
    });
  }

  async #note(session: Session, read: () => Promise<unknown[]>): Promise<void> {
    await noteRunInputs(session, async () => (await read()).map(inputMessagesIn), { keepsAdded: true });
    this.#isNoted = true;
  }
}
