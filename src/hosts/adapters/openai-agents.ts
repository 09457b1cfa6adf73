// The adapter for the OpenAI Agents SDK. Start reading at openai-agents/agent.ts, and then turn.ts.
import { installGlobalRequire } from "../../util/io/bundling";

const removeGlobalRequire = installGlobalRequire();

import type { Agent, RunContext } from "@openai/agents";
import { wrapAgent } from "./openai-agents/agent";
import { Run } from "./openai-agents/run";
import { Turn } from "./openai-agents/turn";
import type { SessionSource } from "./openai-agents/types";
import { checkAdapterOptions, type AdapterOptions } from "./shared/options";

export { withHints, type AdapterOptions, type ToolHints } from "./shared/options";

/** The type of an agent's context. It is read from a method, so that it fits both builds of the SDK. */
type ContextOf<T> = T extends { getSystemPrompt(runContext: infer R): unknown }
  ? R extends { context: infer Context }
    ? Context
    : unknown
  : unknown;

/**
 * Returns the agent under the session's policy, with every agent that it hands off to. The original is not changed.
 *
 * @param source The session, or a function that gets a run's `context` and is called once for each run.
 * @example
 * const session = createSession({ planner });
 * const result = await run(withPolicy(session, agent), input, runOptions);
 */
export function withPolicy<T extends { readonly tools: unknown; readonly handoffs: unknown }, Context = ContextOf<T>>(
  source: SessionSource<Context>,
  agent: T,
  options?: AdapterOptions,
): T {
  checkAdapterOptions(options);
  return wrapAgent({ ...options, source: source as SessionSource }, agent as unknown as Agent) as unknown as T;
}

/**
 * Options to pass to `run` or `new Runner`. The policy holds without them, but a call to a tool that the model was not
 * shown then ends the run.
 */
export const runOptions: {
  readonly toolNotFoundBehavior: "return_error_to_model";
  readonly toolErrorFormatter: (error: {
    kind: string;
    toolName: string;
    callId?: string;
    runContext: object;
  }) => Promise<string | undefined>;
} = {
  toolNotFoundBehavior: "return_error_to_model",
  async toolErrorFormatter({ kind, toolName, callId, runContext }) {
    const context = runContext as RunContext;
    if (kind === "approval_rejected" && callId !== undefined)
      for (const run of Run.allOf(context)) await run.declineRejected(context, [callId]);
    const turn = Turn.current();
    return kind === "tool_not_found" && turn?.runContext === context ? turn.refusalOf(toolName, callId) : undefined;
  },
};

removeGlobalRequire();
