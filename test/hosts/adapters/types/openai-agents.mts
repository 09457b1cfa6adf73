// Ordinary uses of the OpenAI Agents adapter. This file is only compiled.
import { Agent, handoff, run, Runner, RunState, tool, webSearchTool } from "@openai/agents";
import type { Session } from "specplan";
import { runOptions, withHints, withPolicy, type AdapterOptions, type ToolHints } from "specplan/openai-agents";
import { z } from "zod";

interface Chat {
  id: string;
}

declare const session: Session;
declare function sessionOf(id: string): Promise<Session>;

const hints: ToolHints = { readOnlyHint: true };
const options: AdapterOptions = { userApproves: true };
const lookup = withHints(
  tool({
    name: "lookup",
    description: "",
    parameters: z.object({ id: z.number() }),
    execute: ({ id }) => id.toFixed(),
  }),
  hints,
);

// The agent's output type survives, in a plain and in a streamed run.
const reader = new Agent({ name: "Reader", tools: [lookup], outputType: z.object({ total: z.number() }) });
export const total: number | undefined = (await run(withPolicy(session, reader), "Go.", runOptions)).finalOutput?.total;
(await run(withPolicy(session, reader), "Go.", { ...runOptions, stream: true })).toTextStream();

// The session function gets the agent's context.
const support = new Agent<Chat>({ name: "Support", tools: [lookup, webSearchTool()] });
const agent = withPolicy(({ id }) => sessionOf(id), support, options);
// @ts-expect-error The context has no such key.
withPolicy(({ user }) => sessionOf(user), support);
withPolicy((chat: Chat) => sessionOf(chat.id), new Agent({ name: "Untyped" }));

const triage = Agent.create({
  name: "Triage",
  handoffs: [agent, handoff(reader)],
  tools: [withPolicy(session, reader).asTool({ toolName: "read" })],
});
await new Runner(runOptions).run(withPolicy(session, triage), "Go.", { context: { id: "chat" } });

const paused = await run(agent, "Go.", { ...runOptions, context: { id: "chat" } });
const state = await RunState.fromString<Chat, typeof agent>(agent, paused.state.toString());
for (const item of state.getInterruptions()) state.approve(item);
await run(agent, state, runOptions);
