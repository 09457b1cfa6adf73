// An agent loop on OpenAI's Responses API. From the project's root, with OPENAI_API_KEY set:
//   npx tsx examples/agents/openai.mts MODEL "Remember that the release is on Friday."
import OpenAI from "openai";
import { createPlanner } from "specplan";
import { connectServers } from "specplan/mcp";
import { answerCalls } from "./answer-calls.mjs";

const [model, prompt] = process.argv.slice(2);
const openai = new OpenAI();
const planner = await createPlanner({ rules: ["portable"], toggles: { deny: ["memory/delete_*"] } });
const servers = await connectServers("examples/agents/mcp.json");

const input: OpenAI.Responses.ResponseInput = [{ role: "user", content: prompt }];
const loadedTools = new Set<string>();
try {
  for (let turn = 0; turn < 20; turn++) {
    const plan = await planner.plan({
      model: { slug: model, supports_search_tool: true },
      mcp: servers.catalogs,
      loadedTools: [...loadedTools],
    });
    const response = await openai.responses.create(plan.applyTo({ model, input }));

    const answers = await answerCalls(plan, response, servers, loadedTools);
    if (answers.length === 0) {
      console.log(response.output_text);
      break;
    }
    for (const item of response.output) {
      if (item.type === "message" || item.type === "reasoning") input.push(item);
      if (item.type === "function_call" || item.type === "tool_search_call") input.push(item);
    }
    input.push(...plan.replies(answers));
  }
} finally {
  await servers.close();
}
