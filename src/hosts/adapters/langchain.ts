// The adapter for LangChain agents. Its middleware has two hooks: model-request.ts plans each request, and tool-call.ts
// takes each call through the session.
import { installGlobalRequire } from "../../util/io/bundling";

const removeGlobalRequire = installGlobalRequire();

import { createMiddleware } from "langchain";
import { AgentRun } from "./langchain/agent-run";
import { keepingErrors } from "./langchain/errors";
import { GraphTask } from "./langchain/graph-task";
import { requestModel } from "./langchain/model-request";
import { hasOtherToolWrapper } from "./langchain/other-middleware";
import type { RunInfo, SessionSource } from "./langchain/session-source";
import { PolicyToolCall } from "./langchain/tool-call";
import type { ToolHook } from "./langchain/types";
import { checkAdapterOptions, type AdapterOptions } from "./shared/options";

export { withHints, type AdapterOptions, type ToolHints } from "./shared/options";
export type { RunInfo };

// LangChain's ESM and CommonJS types are incompatible with each other, so the public signature uses neither.
interface Middleware {
  readonly name: string;
}

/**
 * Creates middleware that applies a session's policy to an agent. List it last, so that it judges the requests and
 * calls as other middleware has changed them.
 *
 * @param source The session, or a function that returns the session. The function is called once for each run.
 * @example
 * const session = createSession({ planner });
 * const agent = createAgent({ model, tools, middleware: [policyMiddleware(session)] });
 * await agent.invoke({ messages: [{ role: "user", content: "Is ticket 7 open?" }] });
 */
export function policyMiddleware<Context = unknown>(
  source: SessionSource<Context>,
  options: AdapterOptions = {},
): Middleware {
  checkAdapterOptions(options);
  const runOf = (task: GraphTask, runtime: object): AgentRun =>
    AgentRun.of(task, source as SessionSource, runtime as RunInfo, options);

  const wrapToolCall: ToolHook = (request, handler) => {
    const hasOtherWrapper = hasOtherToolWrapper(wrapToolCall);
    const task = new GraphTask();
    return keepingErrors(request, handler, () =>
      new PolicyToolCall(runOf(task, request.runtime), task, request, handler, hasOtherWrapper).answer(),
    );
  };

  return createMiddleware({
    name: "specplan",
    wrapToolCall,
    // A hook is a step of the graph, which shows in streams. So only a policy that needs the user's words gets one.
    ...(typeof source !== "function" &&
      source?.readsUserMessages && {
        async beforeAgent({ messages }, runtime) {
          const task = new GraphTask();
          await runOf(task, runtime).input.noteAtStart(source, task, messages);
        },
      }),
    wrapModelCall(request, handler) {
      const task = new GraphTask();
      return keepingErrors(request, handler, () => requestModel(runOf(task, request.runtime), task, request, handler));
    },
  });
}

removeGlobalRequire();
