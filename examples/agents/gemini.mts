// An agent loop on Gemini's generateContent. From the project's root, with GEMINI_API_KEY set:
//   npx tsx examples/agents/gemini.mts MODEL "Remember that the release is on Friday."
import { GoogleGenAI, type Content } from "@google/genai";
import { createPlanner } from "specplan";
import { connectServers } from "specplan/mcp";
import { answerCalls } from "./answer-calls.mjs";

const [model, prompt] = process.argv.slice(2);
const google = new GoogleGenAI({});
const planner = await createPlanner({ rules: ["portable"], toggles: { deny: ["memory/delete_*"] } });
const servers = await connectServers("examples/agents/mcp.json");

const contents: Content[] = [{ role: "user", parts: [{ text: prompt }] }];
const loadedTools = new Set<string>();
try {
  for (let turn = 0; turn < 20; turn++) {
    const plan = await planner.plan({
      provider: { api: "gemini" },
      model: { slug: model, supports_search_tool: true },
      mcp: servers.catalogs,
      loadedTools: [...loadedTools],
    });
    const response = await google.models.generateContent(plan.applyTo({ model, contents }));

    const answers = await answerCalls(plan, response, servers, loadedTools);
    if (answers.length === 0) {
      console.log(response.text);
      break;
    }
    // The model's turn goes back whole, with its thoughtSignature.
    contents.push(response.candidates?.[0].content ?? {}, ...plan.replies(answers, "gemini"));
  }
} finally {
  await servers.close();
}
