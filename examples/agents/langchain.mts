// A LangChain agent with tools of its own, under a policy. setup.mts says how to run it.
import { ChatAnthropic } from "@langchain/anthropic";
import { createAgent, tool } from "langchain";
import { createSession } from "specplan";
import { policyMiddleware } from "specplan/langchain";
import { z } from "zod";
import { abilities, approve, model, planner, prompt, sandbox, servers } from "./setup.mjs";

const schema = z.object({ id: z.number() });
const tools = [
  tool(({ id }) => `Ticket ${id} is open.`, { name: "get_ticket", description: "Reads a ticket.", schema }),
  tool(({ id }) => `Closed ${id}.`, { name: "close_ticket", description: "Closes a ticket.", schema }),
];

const session = createSession({
  planner,
  servers,
  sandbox,
  approve,
  step: { provider: { api: "anthropic" }, model: abilities },
});
const agent = createAgent({ model: new ChatAnthropic({ model }), tools, middleware: [policyMiddleware(session)] });
const { messages } = await agent.invoke({ messages: [{ role: "user", content: prompt }] }, { recursionLimit: 40 });
console.log(messages.at(-1)?.text);
await servers.close();
