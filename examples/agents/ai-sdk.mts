// An agent loop on the AI SDK's prepareStep, over Chat Completions. From the project's root, with OPENAI_API_KEY set:
//   npx tsx examples/agents/ai-sdk.mts MODEL "Remember that the release is on Friday."
import { openai } from "@ai-sdk/openai";
import { dynamicTool, generateText, jsonSchema, stepCountIs, type ToolSet } from "ai";
import { createPlanner, type Plan } from "specplan";
import { connectServers } from "specplan/mcp";

const [model, prompt] = process.argv.slice(2);
const planner = await createPlanner({ rules: ["portable"], toggles: { deny: ["memory/delete_*"] } });
const servers = await connectServers("examples/agents/mcp.json");

let loadedTools: string[] = [];
const planStep = (): Promise<Plan> =>
  planner.plan({
    provider: { api: "chat" },
    model: { supports_search_tool: true },
    mcp: servers.catalogs,
    loadedTools,
  });

try {
  // prepareStep cannot add tools, so every registered one is defined now, and each step picks among them.
  let plan = await planStep();
  const tools: ToolSet = {};
  for (const entry of plan.entries.filter(({ registered }) => registered)) {
    const { description, parameters } = plan.definitionOf(entry);
    tools[entry.wireName] = dynamicTool({
      description,
      inputSchema: jsonSchema(parameters),
      async execute(input, { toolCallId }) {
        // activeTools only hides a tool. The verdict is what keeps it from running.
        const verdict = await plan.authorize({ name: entry.wireName, arguments: input });
        if (verdict.decision !== "allow") return verdict.message ?? "Nobody is here to approve this call.";
        if (entry.kind !== "search") return servers.call(verdict.entry, verdict.arguments);
        const answer = plan.answerSearch({ id: toolCallId, function: { arguments: JSON.stringify(input) } });
        loadedTools = [...new Set([...loadedTools, ...answer.loadedTools])];
        return answer.reply.content;
      },
    });
  }

  const { text } = await generateText({
    model: openai.chat(model),
    prompt,
    tools,
    stopWhen: stepCountIs(20),
    async prepareStep() {
      plan = await planStep();
      return { activeTools: plan.entries.filter(({ listed }) => listed).map(({ wireName }) => wireName) };
    },
  });
  console.log(text);
} finally {
  await servers.close();
}
