// Compiles programs against the package's published types.
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { WIRE } from "../support/apis";
import { folder, ROOT } from "../support/files";
import { APIS, PACKS, planWith, SEARCH, server, tool } from "../support/plans";
import { run } from "../support/processes";

const TYPES = {
  responses: ["Partial<OpenAI.Responses.ResponseCreateParams>", "OpenAI.Responses.ResponseInputItem"],
  chat: ["Partial<OpenAI.ChatCompletionCreateParams>", "OpenAI.ChatCompletionMessageParam"],
  anthropic: ["Partial<Anthropic.MessageCreateParams>", "Anthropic.ToolResultBlockParam", "Anthropic.MessageParam"],
  gemini: ["Google.GenerateContentConfig", "Google.Part", "Google.Content"],
};
const RESULT = {
  content: [
    { type: "text", text: "A chart." },
    { type: "image", data: "AAAA", mimeType: "image/png" },
  ],
  isError: true,
} as const;
const query = { query: "get" };
const CALLS = {
  responses: { type: "tool_search_call", call_id: "1", arguments: query },
  chat: { id: "1", function: { arguments: JSON.stringify(query) } },
  anthropic: { id: "1", input: query },
  gemini: { functionCall: { name: "tool_search", args: query } },
};
const location = { country: "GB", city: "London" };
const STEPS = [
  { config: { web_search: "live", tools: { web_search: { context_size: "low", location } } } },
  { model: SEARCH, config: { web_search: "live", tools: { web_search: { allowed_domains: ["example.com"] } } } },
  { model: { ...SEARCH, tool_mode: "code_mode" }, loadedTools: ["s/get"], config: { web_search: "cached" } },
  { model: { ...SEARCH, use_responses_lite: true } },
];

async function expectToCompile(source: string) {
  const cwd = folder({ "app/program.mts": source });
  symlinkSync(join(ROOT, "node_modules"), join(cwd, "node_modules"));
  mkdirSync(join(cwd, "app/node_modules"));
  symlinkSync(ROOT, join(cwd, "app/node_modules/specplan"));
  const flags = "--noEmit --strict --skipLibCheck --module node20 app/program.mts".split(" ");
  const tsc = require.resolve("typescript/bin/tsc");
  expect(await run(process.execPath, [tsc, ...flags], { cwd })).toMatchObject({ code: 0, stdout: "" });
}

test("requests and replies, written out as literals, satisfy the types of the providers' SDKs", async () => {
  const lines = [
    'import type OpenAI from "openai7";',
    'import type Anthropic from "@anthropic-ai/sdk";',
    'import type * as Google from "@google/genai";',
  ];
  const targets = PACKS.flatMap((pack) =>
    (pack === "portable" ? APIS : APIS.slice(0, 1)).map((api) => [pack, api] as const),
  );
  for (const [pack, api] of targets) {
    for (const step of STEPS) {
      const tools = { mcp: { s: server("get") }, dynamicTools: [tool("own")], environments: [{}] };
      const plan = await planWith(pack, { ...step, ...tools, provider: { api } });
      lines.push(`(${JSON.stringify(plan.request())}) satisfies ${TYPES[api][0]};`);
      lines.push(`(${JSON.stringify(plan.answerSearch(CALLS[api] as any).reply)}) satisfies ${TYPES[api][1]};`);
      const [call] = plan.calls(WIRE[api].response([{ name: "own" }]));
      lines.push(`(${JSON.stringify(plan.replies([{ call, result: RESULT }]))}) satisfies ${TYPES[api].at(-1)}[];`);
    }
  }
  await expectToCompile(lines.join("\n"));
});

test("a program needs no cast for its attributes, its model, an error's details or an image", () =>
  expectToCompile(`
    import type Anthropic from "@anthropic-ai/sdk";
    import { z } from "zod";
    import { createPlanner, InvalidStepError, SpecplanError, type Model, type Planner, type Step } from "specplan";
    import type { McpServers } from "specplan/mcp";

    interface Tenant { org: string; blocked: string[] }
    const planner = await createPlanner<Tenant>({
      rules: ["portable", { values: { "chat.maxTools": 40 } }],
      toggles: (step) => ({ deny: step.attributes?.blocked }),
      search: async (query, entries) => entries.filter(({ description }) => description.includes(query)),
    });
    planner satisfies Planner;
    const plan = await planner.plan({
      attributes: { org: "acme", blocked: [] },
      dynamicTools: [{ name: "find", inputSchema: z.object({ id: z.string() }) }],
    });
    // @ts-expect-error A required attribute is missing.
    await planner.plan({ attributes: { org: "acme" } });

    declare const [anyObject, record, fromJson]: [object, Record<string, unknown>, { tool_mode: string }];
    [anyObject, record, fromJson, { slug: "m", context_window: 9 }] satisfies Step["model"][];
    ({} as Model).supports_search_tool satisfies boolean | null | undefined;
    // @ts-expect-error The value is not a boolean.
    ({ model: { supports_search_tool: "yes" } }) satisfies Step;

    declare const error: unknown;
    if (error instanceof SpecplanError && error.code === "invalid_step") error.problems.length;
    if (error instanceof SpecplanError && error.code === "tool_collision") error.tool.length;
    // @ts-expect-error Only some error codes have problems.
    if (error instanceof SpecplanError) error.problems;
    if (error instanceof InvalidStepError) error.problems.length;
    const rule = (known: SpecplanError) => (known.code === "policy_failure" ? known.rule : "");
    rule(new SpecplanError("invalid_call", "Mine."));
    class Mine extends SpecplanError { own = 1; constructor() { super("policy_failure", "Mine."); } }
    if (error instanceof Mine) error.own.toFixed();

    declare const [servers, response, messages]: [McpServers, Anthropic.Message, Anthropic.MessageParam[]];
    const result = await servers.call(plan.entries[0]);
    result.content[0].text?.length;
    for (const block of result.content) if (block.type === "image") block.data.length + block.mimeType.length;
    messages.push(...plan.replies(plan.calls(response).map((call) => ({ call, result })), "anthropic"));
  `));

test("a session takes its types from its planner, its step and its tools' validators", () =>
  expectToCompile(`
    import type Anthropic from "@anthropic-ai/sdk";
    import { z } from "zod";
    import { createPlanner, createSession, type Session } from "specplan";

    const planner = await createPlanner<{ org: string }>({ rules: ["portable"] });
    const session = createSession({
      planner,
      step: async () => ({ provider: { api: "anthropic" }, attributes: { org: "acme" } }),
      tools: {
        typed: { inputSchema: z.object({ id: z.number() }), execute: ({ id }, { signal }) => [id.toFixed(), signal.aborted] },
        // @ts-expect-error The id is not a string.
        wrong: { inputSchema: z.object({ id: z.number() }), execute: ({ id }) => id.trim() },
        plain: { inputSchema: { type: "object" }, execute: async ({ name }) => name.trim() },
        bare: { execute: () => "done" },
      },
      state: JSON.parse("{}"),
    });
    session satisfies Session;
    session.on("call", ({ verdict }) => verdict.decision === "deny" && verdict.code);
    (await session.handle({})) satisfies Anthropic.MessageParam[];
    // @ts-expect-error The default API is Responses.
    (await createSession({ planner }).handle({})) satisfies Anthropic.MessageParam[];
    // @ts-expect-error A required attribute is missing.
    createSession({ planner, step: { attributes: {} } });
  `));

test("the example agents pass the type checker, with no cast", async () => {
  expect(await run(process.execPath, [require.resolve("typescript/bin/tsc"), "-p", "examples/agents"])).toMatchObject({
    code: 0,
    stdout: "",
  });
  const examples = readdirSync(join(ROOT, "examples/agents")).filter((name) => name.endsWith(".mts"));
  expect(examples).toContain("setup.mts");
  for (const example of examples) {
    const code = readFileSync(join(ROOT, "examples/agents", example), "utf8").replace(/\/\/.*/g, "");
    expect(code).not.toMatch(/ as |\bany\b|@ts-/);
  }
});
