// An agent loop on Anthropic's Messages API. setup.mts says how to run it.
import Anthropic from "@anthropic-ai/sdk";
import { createSession } from "specplan";
import { abilities, approve, model, planner, prompt, sandbox, servers } from "./setup.mjs";

const anthropic = new Anthropic();
const session = createSession({
  planner,
  servers,
  sandbox,
  approve,
  step: { provider: { api: "anthropic" }, model: abilities },
});
const messages: Anthropic.MessageParam[] = [{ role: "user", content: prompt }];

for (let turn = 0; turn < 20; turn++) {
  const response = await anthropic.messages.create(await session.prepare({ model, max_tokens: 1024, messages }));
  for (const block of response.content) if (block.type === "text") console.log(block.text);
  const replies = await session.handle(response);
  if (replies.length === 0) break;
  messages.push({ role: "assistant", content: response.content }, ...replies);
}
await servers.close();
