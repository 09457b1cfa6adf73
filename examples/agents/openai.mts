// An agent loop on OpenAI's Responses API. setup.mts says how to run it.
import OpenAI from "openai";
import { toResponseInputItems } from "openai/lib/responses/ResponseInputItems";
import { createSession } from "specplan";
import { abilities, approve, model, planner, prompt, sandbox, servers } from "./setup.mjs";

const openai = new OpenAI();
const session = createSession({ planner, servers, sandbox, approve, step: { model: abilities } });
const input: OpenAI.Responses.ResponseInput = [{ role: "user", content: prompt }];

for (let turn = 0; turn < 20; turn++) {
  const response = await openai.responses.create(await session.prepare({ model, input }));
  if (response.output_text) console.log(response.output_text);
  const replies = await session.handle(response);
  if (replies.length === 0) break;
  input.push(...toResponseInputItems(response.output), ...replies);
}
await servers.close();
