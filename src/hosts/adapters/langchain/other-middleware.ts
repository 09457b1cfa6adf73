// Finds out whether the agent has other middleware that acts on tool calls. LangChain does not give a middleware the
// agent's list, so each function reads a trace that other middleware leaves. Each answers true if it cannot tell.
import { callersOf } from "./callers";
import type { GraphTask } from "./graph-task";

/**
 * True if another middleware has a `wrapToolCall` hook. A sole hook is called by LangChain's wrapper, which is called
 * by `ToolNode.runTool`. With several hooks, the function that chains them comes between the two.
 *
 * @param hook The running hook, which must not have awaited anything yet.
 */
export const hasOtherToolWrapper = (hook: (...parameters: never[]) => unknown): boolean =>
  callersOf(hook)[1] !== "runTool";

/**
 * True if a middleware has an `afterModel` hook, which may hold, limit or edit the model's calls. Each such hook is a
 * step of the graph between the model's step and the tools' step.
 *
 * @param modelStep The step of the run's last model request. Undefined if the run resumed after that request.
 */
export async function hasAfterModelHook(task: GraphTask, modelStep: number | undefined): Promise<boolean> {
  if (modelStep !== undefined) return task.step !== modelStep + 1;
  return (await task.earlierNodes())?.some((node) => node.endsWith(".after_model")) ?? true;
}

/** The one guard that shows before the first tool call, so that the first request can already allow for it. */
export const hasHumanInTheLoop = (task: GraphTask): boolean => task.hasNode("HumanInTheLoopMiddleware.after_model");
