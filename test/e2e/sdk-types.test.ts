import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { folder, ROOT } from "../support/files";
import { APIS, PACKS, planWith, SEARCH, server, tool } from "../support/plans";
import { run } from "../support/processes";

const TYPES = {
  responses: ["Partial<OpenAI.Responses.ResponseCreateParams>", "OpenAI.Responses.ResponseInputItem"],
  chat: ["Partial<OpenAI.ChatCompletionCreateParams>", "OpenAI.ChatCompletionMessageParam"],
  anthropic: ["Partial<Anthropic.MessageCreateParams>", "Anthropic.ToolResultBlockParam"],
};
const query = { query: "get" };
const CALLS = {
  responses: { type: "tool_search_call", call_id: "1", arguments: query },
  chat: { id: "1", function: { arguments: JSON.stringify(query) } },
  anthropic: { id: "1", input: query },
};
const location = { country: "GB", city: "London" };
const STEPS = [
  { config: { web_search: "live", tools: { web_search: { context_size: "low", location } } } },
  { model: SEARCH, config: { web_search: "live", tools: { web_search: { allowed_domains: ["example.com"] } } } },
  { model: { ...SEARCH, tool_mode: "code_mode" }, loadedTools: ["s/get"], config: { web_search: "cached" } },
  { model: { ...SEARCH, use_responses_lite: true } },
];

test("requests and search replies, written out as literals, satisfy the types of openai 7 and Anthropic's SDK", async () => {
  const lines = ['import type OpenAI from "openai7";', 'import type Anthropic from "@anthropic-ai/sdk";'];
  const targets = PACKS.flatMap((pack) =>
    (pack === "portable" ? APIS : APIS.slice(0, 1)).map((api) => [pack, api] as const),
  );
  for (const [pack, api] of targets) {
    for (const step of STEPS) {
      const tools = { mcp: { s: server("get") }, dynamicTools: [tool("own")], environments: [{}] };
      const plan = await planWith(pack, { ...step, ...tools, provider: { api } });
      lines.push(`(${JSON.stringify(plan.request())}) satisfies ${TYPES[api][0]};`);
      lines.push(`(${JSON.stringify(plan.answerSearch(CALLS[api] as any).reply)}) satisfies ${TYPES[api][1]};`);
    }
  }
  const cwd = folder({ "literals.mts": lines.join("\n") });
  symlinkSync(join(ROOT, "node_modules"), join(cwd, "node_modules"));
  const flags = "--noEmit --strict --skipLibCheck --module node20 literals.mts".split(" ");
  expect(await run(process.execPath, [require.resolve("typescript/bin/tsc"), ...flags], { cwd })).toMatchObject({
    code: 0,
    stdout: "",
  });
});
