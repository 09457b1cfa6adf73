// An agent loop on Anthropic's Messages API. From the project's root, with ANTHROPIC_API_KEY set:
//   npx tsx examples/agents/anthropic.mts MODEL "Remember that the release is on Friday."
import Anthropic from "@anthropic-ai/sdk";
import { createPlanner } from "specplan";
import { connectServers } from "specplan/mcp";

const [model, prompt] = process.argv.slice(2);
const anthropic = new Anthropic();
const planner = await createPlanner({ rules: ["portable"], toggles: { deny: ["memory/delete_*"] } });
const servers = await connectServers("examples/agents/mcp.json");

const messages: Anthropic.MessageParam[] = [{ role: "user", content: prompt }];
let loadedTools: string[] = [];
try {
  for (let turn = 0; turn < 20; turn++) {
    const plan = await planner.plan({
      provider: { api: "anthropic" },
      model: { supports_search_tool: true },
      mcp: servers.catalogs,
      loadedTools,
    });
    const { content } = await anthropic.messages.create(plan.applyTo({ model, max_tokens: 1024, messages }));

    const replies: Anthropic.ToolResultBlockParam[] = [];
    for (const call of content.filter((block) => block.type === "tool_use")) {
      const verdict = await plan.authorize({ name: call.name, arguments: call.input });
      if (verdict.decision !== "allow") {
        const refusal = verdict.message ?? "Nobody is here to approve this call.";
        replies.push({ type: "tool_result", tool_use_id: call.id, content: refusal, is_error: true });
      } else if (verdict.entry.kind === "search") {
        const answer = plan.answerSearch(call);
        loadedTools = [...new Set([...loadedTools, ...answer.loadedTools])];
        replies.push(answer.reply);
      } else {
        const result = await servers.call(verdict.entry, verdict.arguments);
        replies.push({ type: "tool_result", tool_use_id: call.id, content: JSON.stringify(result) });
      }
    }
    if (replies.length === 0) {
      console.log(content.map((block) => (block.type === "text" ? block.text : "")).join(""));
      break;
    }
    messages.push({ role: "assistant", content }, { role: "user", content: replies });
  }
} finally {
  await servers.close();
}
