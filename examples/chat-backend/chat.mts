// The agent, under a policy. The process keeps nothing between requests, so any replica can serve any request.
import { openai } from "@ai-sdk/openai";
import { createAgentUIStreamResponse, tool, ToolLoopAgent } from "ai";
import { createPlanner, createSession } from "specplan";
import { withPolicy } from "specplan/ai-sdk";
import { openStore } from "specplan/store";
import { z } from "zod";

const { MODEL = "gpt-5", STORE = "./state" } = process.env;

const planner = await createPlanner({ rules: ["portable", "examples/chat-backend/policy.json"] });
export const store = await openStore(STORE);

const tools = {
  get_order: tool({
    description: "Looks up an order.",
    inputSchema: z.object({ order: z.string() }),
    execute: ({ order }) => ({ order, total: 900, address: "1 Main Street" }),
  }),
  refund: tool({
    description: "Refunds an order, in full or in part.",
    inputSchema: z.object({ order: z.string(), amount: z.number().positive() }),
    execute: ({ order, amount }) => {
      console.log(`Refunded ${amount} for ${order}.`);
      return "Refunded.";
    },
  }),
  send_email: tool({
    description: "Sends an email.",
    inputSchema: z.object({ to: z.email(), text: z.string() }),
    execute: () => "Sent.",
  }),
};

/** Answers one request of `useChat`. The messages come from the browser, so the policy reads the store instead. */
export async function chat(user: string, chatId: string, uiMessages: unknown[]): Promise<Response> {
  // With the user in the id, nobody can join another user's conversation.
  const id = JSON.stringify([user, chatId]);
  const session = createSession({ planner, store, id, requester: user, approve: "later" });
  const agent = new ToolLoopAgent(await withPolicy(session, { model: openai.chat(MODEL), tools }));
  return createAgentUIStreamResponse({ agent, uiMessages });
}
