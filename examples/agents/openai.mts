// An agent loop on OpenAI's Responses API. From the project's root, with OPENAI_API_KEY set:
//   npx tsx examples/agents/openai.mts MODEL "Remember that the release is on Friday."
import OpenAI from "openai";
import { createPlanner, type Answer } from "specplan";
import { connectServers } from "specplan/mcp";

const [model, prompt] = process.argv.slice(2);
const openai = new OpenAI();
const planner = await createPlanner({ rules: ["portable"], toggles: { deny: ["memory/delete_*"] } });
const servers = await connectServers("examples/agents/mcp.json");

const input: OpenAI.Responses.ResponseInput = [{ role: "user", content: prompt }];
let loadedTools: string[] = [];
try {
  for (let turn = 0; turn < 20; turn++) {
    const plan = await planner.plan({
      model: { slug: model, supports_search_tool: true },
      mcp: servers.catalogs,
      loadedTools,
    });
    const response = await openai.responses.create(plan.applyTo({ model, input }));

    const answers: Answer[] = [];
    for (const call of plan.calls(response)) {
      const verdict = await plan.authorize(call);
      if (verdict.decision !== "allow") {
        answers.push({ call, error: verdict.message ?? "Nobody is here to approve this call." });
      } else if (verdict.entry.kind === "search") {
        const found = plan.answerSearch(call);
        loadedTools = [...new Set([...loadedTools, ...found.loadedTools])];
        answers.push({ call, reply: found.reply });
      } else {
        answers.push({ call, result: await servers.call(verdict.entry, verdict.arguments) });
      }
    }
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
