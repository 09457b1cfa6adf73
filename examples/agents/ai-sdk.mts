// An AI SDK agent with tools of its own, under a policy. setup.mts says how to run it.
import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, tool } from "ai";
import { createSession } from "specplan";
import { withHints, withPolicy } from "specplan/ai-sdk";
import { z } from "zod";
import { abilities, approve, MAX_TURNS, model, planner, prompt, report, sandbox, servers } from "./setup.mjs";

const inputSchema = z.object({ id: z.number() });
const getTicket = tool({ description: "Reads a ticket.", inputSchema, execute: ({ id }) => `Ticket ${id} is open.` });
const tools = {
  get_ticket: withHints(getTicket, { readOnlyHint: true }),
  close_ticket: tool({ description: "Closes a ticket.", inputSchema, execute: ({ id }) => `Closed ${id}.` }),
};

const session = createSession({ planner, servers, sandbox, approve, step: { model: abilities } });
const stopWhen = stepCountIs(MAX_TURNS);
const options = await withPolicy(session, { model: openai.chat(model), tools, prompt, stopWhen });
const { text, finishReason } = await generateText(options);
console.log(text);
if (finishReason === "tool-calls") report();
else if (finishReason !== "stop") report(`The answer is not complete (${finishReason}).`);
await servers.close();
