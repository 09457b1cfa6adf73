// Ordinary uses of the LangChain adapter. The middleware must not cost an agent its inferred types.
import { Command } from "@langchain/langgraph";
import { createAgent, humanInTheLoopMiddleware, todoListMiddleware, tool } from "langchain";
import type { Session } from "specplan";
import { policyMiddleware, withHints, type AdapterOptions, type RunInfo, type ToolHints } from "specplan/langchain";
import { z } from "zod";

declare const session: Session;
declare function sessionOf(id: string | undefined): Promise<Session>;

const hints: ToolHints = { readOnlyHint: true };
const lookup = withHints(
  tool(({ id }) => id.toFixed(), { name: "lookup", schema: z.object({ id: z.number() }) }),
  hints,
);
// @ts-expect-error A tool with hints keeps the type of its input.
await lookup.invoke({ id: "7" });

const options: AdapterOptions = { userApproves: true };
const agent = createAgent({
  model: "anthropic:a-model",
  tools: [lookup],
  contextSchema: z.object({ user: z.string() }),
  responseFormat: z.object({ total: z.number() }),
  middleware: [
    todoListMiddleware(),
    humanInTheLoopMiddleware({ interruptOn: { lookup: true } }),
    policyMiddleware(session, options),
  ],
});
const result = await agent.invoke({ messages: [{ role: "user", content: "Go." }] }, { context: { user: "a" } });
result.structuredResponse.total.toFixed();
result.todos.map(({ status }) => status.toUpperCase());
// @ts-expect-error The context keeps its type.
await agent.invoke(new Command({ resume: true }), { context: { user: 7 } });

createAgent({
  model: "anthropic:a-model",
  middleware: [policyMiddleware(({ configurable }) => sessionOf(configurable.thread_id))],
});
policyMiddleware<{ user: string }>(({ context }) => sessionOf(context.user));
policyMiddleware(({ context }: RunInfo<{ user: string }>) => sessionOf(context.user));
// @ts-expect-error The option is misspelled.
policyMiddleware(session, { userApprove: true });
