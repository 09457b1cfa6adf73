import { entry, keys, listed, numbered, portable, SEARCH, server, tool } from "../support/plans";

const github = server(
  tool("create_pull_request", { description: "Opens a pull request from a branch." }),
  tool("listIssues", { description: "Shows what is open." }),
  tool("get_file", {
    description: "Reads a file.",
    inputSchema: { type: "object", properties: { sha: { type: "string" } } },
  }),
);
const step = { model: SEARCH, mcp: { github } };
const chatCall = (args: unknown) => ({
  id: "c",
  function: { arguments: typeof args === "string" ? args : JSON.stringify(args) },
});

test.each([
  ["opening pull requests", "github/create_pull_request"],
  ["issue", "github/listIssues"],
  ["sha", "github/get_file"],
  ["select:mcp__github__get_file", "github/get_file"],
])("%j finds %s first", async (query, key) => {
  expect((await portable("chat", step)).search(query)[0].key).toBe(key);
});

test("eight are found unless a limit is given, and none that is listed or denied", async () => {
  const plan = await portable(
    "chat",
    { model: SEARCH, mcp: { s: numbered(20) }, dynamicTools: [tool("d")] },
    { deny: ["s/t3"] },
  );
  expect(plan.search("about")).toHaveLength(8);
  expect(plan.search("about t3 d", { limit: 99 })).toHaveLength(19);
  expect(plan.search("zebra")).toEqual([]);
  expect(() => plan.search(" ")).toThrow("not blank");
});

describe("answerSearch", () => {
  const query = { query: "get_file", limit: 1 };

  test("Responses gets the definitions", async () => {
    const answer = (await portable("responses", step)).answerSearch({
      type: "tool_search_call",
      call_id: "c",
      arguments: query,
    });
    expect(answer).toMatchObject({
      reply: {
        type: "tool_search_output",
        call_id: "c",
        tools: [{ name: "mcp__github", tools: [{ name: "get_file", defer_loading: true }] }],
      },
      loadedTools: ["github/get_file"],
    });
  });

  test("Anthropic gets references, and Chat words", async () => {
    expect((await portable("anthropic", step)).answerSearch({ id: "c", input: query }).reply).toEqual({
      type: "tool_result",
      tool_use_id: "c",
      content: [{ type: "tool_reference", tool_name: "mcp__github__get_file" }],
    });
    expect((await portable("chat", step)).answerSearch(chatCall(query)).reply).toEqual({
      role: "tool",
      tool_call_id: "c",
      content: expect.stringContaining("- mcp__github__get_file: Reads a file."),
    });
  });

  test.each([
    ["{", "valid JSON"],
    [{}, "query"],
    [{ query: "a", limit: 0 }, "limit"],
  ])("the arguments %j get a reply that says what is wrong", async (args, cause) => {
    const answer = (await portable("chat", step)).answerSearch(chatCall(args));
    expect(answer).toMatchObject({ reply: { content: expect.stringContaining(cause) }, loadedTools: [] });
  });

  test("another API's call is format_mismatch", async () => {
    const plan = await portable("anthropic", step);
    expect(() => plan.answerSearch(chatCall(query))).toThrow(expect.objectContaining({ code: "format_mismatch" }));
  });
});

describe("loaded tools", () => {
  test("one that has gone or been denied is dropped, with a warning", async () => {
    const loadedTools = ["github/get_file", "github/listIssues", "gone/x"];
    const plan = await portable("chat", { ...step, loadedTools }, { deny: ["listIssues"] });
    expect(plan.loadedTools).toEqual(["github/get_file"]);
    expect(plan.warnings.map((warning) => warning.tool)).toEqual(loadedTools.slice(1));
  });

  test("the oldest leaves a full request first, and search brings it back", async () => {
    const toggles = { values: { "chat.maxTools": 3 } };
    const full = { model: SEARCH, mcp: { s: numbered(3) }, loadedTools: ["s/t0", "s/t1", "s/t2"] };
    const plan = await portable("chat", full, toggles);
    expect(listed(plan)).toEqual(["s/t1", "s/t2", "functions.tool_search"]);
    expect(plan.resolve({ name: "mcp__s__t0" })).toMatchObject({ code: "not_loaded" });

    const { loadedTools, entries } = plan.answerSearch(chatCall({ query: "t0", limit: 1 }));
    expect(keys(entries)).toEqual(["s/t0"]);
    expect(entry(await portable("chat", { ...full, loadedTools }, toggles), "s/t0").listed).toBe(true);
  });
});
