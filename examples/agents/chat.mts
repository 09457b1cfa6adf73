// An agent loop on Chat Completions, which many providers support. setup.mts says how to run it.
import OpenAI from "openai";
import { createSession } from "specplan";
import { abilities, approve, model, planner, prompt, sandbox, servers } from "./setup.mjs";

const openai = new OpenAI();
const session = createSession({
  planner,
  servers,
  sandbox,
  approve,
  step: { provider: { api: "chat" }, model: abilities },
});
const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: "user", content: prompt }];

for (let turn = 0; turn < 20; turn++) {
  const response = await openai.chat.completions.create(await session.prepare({ model, messages }));
  const { message } = response.choices[0];
  if (message.content) console.log(message.content);
  const replies = await session.handle(response);
  if (replies.length === 0) break;
  messages.push(message, ...replies);
}
await servers.close();
