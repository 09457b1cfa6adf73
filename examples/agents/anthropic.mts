// An agent loop on Anthropic's Messages API. From the project's root, with ANTHROPIC_API_KEY set:
//   npx tsx examples/agents/anthropic.mts MODEL "Remember that the release is on Friday."
import Anthropic from "@anthropic-ai/sdk";
import { createPlanner } from "specplan";
import { connectServers } from "specplan/mcp";
import { answerCalls } from "./answer-calls.mjs";

const [model, prompt] = process.argv.slice(2);
const anthropic = new Anthropic();
const planner = await createPlanner({ rules: ["portable"], toggles: { deny: ["memory/delete_*"] } });
const servers = await connectServers("examples/agents/mcp.json");

const messages: Anthropic.MessageParam[] = [{ role: "user", content: prompt }];
let request: Anthropic.MessageCreateParamsNonStreaming = { model, max_tokens: 1024, messages };
const loadedTools = new Set<string>();
try {
  for (let turn = 0; turn < 20; turn++) {
    const plan = await planner.plan({
      provider: { api: "anthropic" },
      model: { slug: model, supports_search_tool: true },
      mcp: servers.catalogs,
      loadedTools: [...loadedTools],
    });
    // The last request's tools go in again, so that they can stay as thinking blocks need them.
    request = plan.applyTo({ ...request, messages });
    const response = await anthropic.messages.create(request);

    const answers = await answerCalls(plan, response, servers, loadedTools);
    if (answers.length === 0) {
      console.log(response.content.map((block) => (block.type === "text" ? block.text : "")).join(""));
      break;
    }
    messages.push({ role: "assistant", content: response.content }, ...plan.replies(answers, "anthropic"));
  }
} finally {
  await servers.close();
}
