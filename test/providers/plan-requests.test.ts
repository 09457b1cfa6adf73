import { APIS, failure, listed, planWith, portable, requestText, SEARCH, server, tool } from "../support/plans";

const parameters = {
  type: "object",
  properties: { id: { type: "string", pattern: "^[a-z]+$" }, size: { type: "integer", minimum: 1, default: 5 } },
  required: ["id"],
};
const mcp = { s: { ...server(tool("get", { inputSchema: parameters })), instructions: "Things." } };
const description = "About get.";

describe("request", () => {
  test("Responses has a namespace, and every constraint", async () => {
    const tools = [{ type: "function", name: "get", description, strict: false, parameters }];
    expect((await portable("responses", { mcp })).request()).toEqual({
      tools: [{ type: "namespace", name: "mcp__s", description: "Things.", tools }],
    });
  });

  test("Chat has plain functions, and no empty list", async () => {
    expect((await portable("chat", { mcp })).request()).toEqual({
      tools: [{ type: "function", function: { name: "mcp__s__get", description, parameters } }],
    });
    expect((await portable("chat", {})).request()).toEqual({});
  });

  test("Anthropic gets a deferred definition, which is not listed", async () => {
    const plan = await portable("anthropic", { mcp, model: SEARCH });
    expect(plan.request().tools).toMatchObject([
      { name: "tool_search" },
      { name: "mcp__s__get", input_schema: parameters, defer_loading: true },
    ]);
    expect(listed(plan)).toEqual(["functions.tool_search"]);
  });

  test("Chat puts loaded tools last, in the order of their loading", async () => {
    const plan = await portable("chat", {
      model: SEARCH,
      mcp: { s: server("a", "b") },
      dynamicTools: [tool("z")],
      loadedTools: ["s/b", "s/a"],
    });
    expect(plan.request("chat").tools!.map((each) => each.function.name)).toEqual([
      "z",
      "tool_search",
      "mcp__s__b",
      "mcp__s__a",
    ]);
  });

  test("each API gets its own web search", async () => {
    const requests = await Promise.all(
      APIS.map(async (api) => (await portable(api, { config: { web_search: "live" } })).request()),
    );
    expect(requests).toMatchObject([
      { tools: [{ type: "web_search" }] },
      { web_search_options: {} },
      { tools: [{ type: "web_search_20250305" }] },
      { tools: [{ googleSearch: {} }] },
    ]);
  });

  test("exec is a custom tool if the API has them, and otherwise a function with a code parameter", async () => {
    const step = { mcp, model: { tool_mode: "code_mode_only" } };
    expect((await portable("responses", step)).request().tools).toMatchObject([{ type: "custom", name: "exec" }]);
    expect((await portable("anthropic", step)).request().tools).toMatchObject([
      { name: "exec", input_schema: { required: ["code"] } },
    ]);
  });

  test("the wrong API is format_mismatch", async () => {
    const plan = await portable("chat", { mcp });
    const mismatch = expect.objectContaining({ code: "format_mismatch" });
    expect(() => plan.request("anthropic")).toThrow(mismatch);
    expect(() => plan.applyTo({ input: [] })).toThrow(mismatch);
    expect(await failure(planWith([], { provider: { api: "chat" } }))).toEqual(mismatch);
  });

  test("changing a request does not change the plan", async () => {
    const plan = await portable("responses", { mcp });
    const before = requestText(plan);
    plan.request().tools!.pop();
    expect(requestText(plan)).toBe(before);
  });
});

describe("applyTo", () => {
  const own = { type: "function", function: { name: "mine" } };

  test("keeps the caller's other keys and tools, and leaves the given request alone", async () => {
    const plan = await portable("chat", { mcp });
    const given = Object.freeze({ model: "m", tools: Object.freeze([own]) });
    expect(plan.applyTo(given)).toEqual({ model: "m", tools: [own, ...plan.request().tools!] });
  });

  test("a later plan replaces an earlier plan's tools, so a denied tool does not stay", async () => {
    const first = (await portable("chat", { mcp })).applyTo({ tools: [own] });
    const later = await portable("chat", { mcp }, { deny: ["s/get"] });
    for (const request of [first, structuredClone(first)]) expect(later.applyTo(request)).toEqual({ tools: [own] });
  });

  test("the additional_tools item goes before the conversation, once", async () => {
    const plan = await planWith([], { mcp, model: { use_responses_lite: true } });
    expect(plan.applyTo(plan.applyTo({ input: "Hello" })).input).toMatchObject([
      { type: "additional_tools" },
      { role: "user", content: "Hello" },
    ]);
  });

  test("a search result in the conversation loses the tools that are now denied", async () => {
    const step = { model: SEARCH, mcp: { s: server("a1", "b1") } };
    const { reply } = (await portable("responses", step)).answerSearch({
      type: "tool_search_call",
      call_id: "1",
      arguments: { query: "a1 b1" },
    });
    const { input } = (await portable("responses", step, { deny: ["s/a1"] })).applyTo({ input: [reply] });
    expect(input).toMatchObject([{ call_id: "1", tools: [{ name: "mcp__s", tools: [{ name: "b1" }] }] }]);
  });
});
