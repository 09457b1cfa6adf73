// An agent loop on Gemini's generateContent. setup.mts says how to run it.
import { GoogleGenAI, type Content } from "@google/genai";
import { createSession } from "specplan";
import { abilities, approve, model, planner, prompt, sandbox, servers } from "./setup.mjs";

const google = new GoogleGenAI({});
const session = createSession({
  planner,
  servers,
  sandbox,
  approve,
  step: { provider: { api: "gemini" }, model: abilities },
});
const contents: Content[] = [{ role: "user", parts: [{ text: prompt }] }];

for (let turn = 0; turn < 20; turn++) {
  const response = await google.models.generateContent(await session.prepare({ model, contents }));
  const content = response.candidates?.[0].content ?? {};
  for (const { text } of content.parts ?? []) if (text) console.log(text);
  const replies = await session.handle(response);
  if (replies.length === 0) break;
  // Send the model's turn back unchanged, because Gemini requires its thoughtSignature.
  contents.push(content, ...replies);
}
await servers.close();
