// An agent loop on OpenAI's Responses API. From the project's root, with OPENAI_API_KEY set:
//   npx tsx examples/agents/openai.mts MODEL "Remember that the release is on Friday."
import OpenAI from "openai";
import { createPlanner } from "specplan";
import { connectServers } from "specplan/mcp";

const [model, prompt] = process.argv.slice(2);
const openai = new OpenAI();
const planner = await createPlanner({ rules: ["portable"], toggles: { deny: ["memory/delete_*"] } });
const servers = await connectServers("examples/agents/mcp.json");

const input: OpenAI.Responses.ResponseInput = [{ role: "user", content: prompt }];
let loadedTools: string[] = [];
try {
  for (let turn = 0; turn < 20; turn++) {
    const plan = await planner.plan({ model: { supports_search_tool: true }, mcp: servers.catalogs, loadedTools });
    const response = await openai.responses.create(plan.applyTo({ model, input }));

    const replies: OpenAI.Responses.ResponseInput = [];
    for (const item of response.output) {
      if (item.type === "message" || item.type === "reasoning") input.push(item);
      if (item.type === "tool_search_call") {
        const answer = plan.answerSearch(item);
        loadedTools = [...new Set([...loadedTools, ...answer.loadedTools])];
        input.push(item);
        replies.push(answer.reply);
      }
      if (item.type === "function_call") {
        const verdict = await plan.authorize({ name: item.name, namespace: item.namespace, arguments: item.arguments });
        const output =
          verdict.decision === "allow"
            ? JSON.stringify(await servers.call(verdict.entry, verdict.arguments))
            : (verdict.message ?? "Nobody is here to approve this call.");
        input.push(item);
        replies.push({ type: "function_call_output", call_id: item.call_id, output });
      }
    }
    if (replies.length === 0) {
      console.log(response.output_text);
      break;
    }
    input.push(...replies);
  }
} finally {
  await servers.close();
}
