// Each test is a failure that users of other agents have reported, on the smallest input that shows it.
import { createPlanner } from "../../../src";
import { compareCatalogs } from "../../../src/runtime/mcp";
import {
  all,
  APIS,
  deny,
  entry,
  expose,
  failure,
  is,
  keys,
  layer,
  listed,
  numbered,
  planWith,
  portable,
  requestText,
  rule,
  SEARCH,
  server,
  tool,
} from "../../support/plans";
import { rejections } from "../../support/provider-rules";

const flat = { provider: { namespace_tools: false } };
const withSchema = (name: string, inputSchema: object) => tool(name, { inputSchema });
const denyGithubWrites = deny("acme/no-writes", is("tool.key", "github/create_*", "glob"));

test("1. a provider with no namespaces gets the tools flattened, not dropped", async () => {
  const plan = await planWith("portable", { ...flat, mcp: { docs: server("find") } });
  expect(plan.request().tools).toMatchObject([{ type: "function", name: "mcp__docs__find" }]);
});

test("2. a call written as namespace.tool resolves, and an ambiguous name does not", async () => {
  const plan = await portable("chat", { mcp: { docs: server("find", "read"), wiki: server("find") } });
  for (const name of ["mcp__docs.find", "docs.find", "docs/find", "mcp__docs__find"])
    expect(plan.resolve({ name })).toMatchObject({ ok: true, entry: { server: "docs", rawName: "find" } });
  expect(plan.resolve({ name: "read" }).ok).toBe(true);
  expect(plan.resolve({ name: "find" })).toMatchObject({ ok: false, message: expect.stringContaining("ambiguous") });
});

test.each(APIS)("3. a deferred tool comes with search, or is listed if search is denied (%s)", async (api) => {
  const step = { provider: { api }, mcp: { docs: server("find") } };
  const rules = ["portable", layer([expose("defer", is("tool.source", "mcp"), "deferred")])];
  expect(listed(await planWith(rules, step))).toEqual(["functions.tool_search"]);
  expect(listed(await planWith(rules, step, { deny: ["tool_search"] }))).toEqual(["docs/find"]);
});

test("4. the one tool that is needed can be pinned while its large server is deferred", async () => {
  const rules = ["portable", layer([rule("pin", "override", is("tool.key", "big/t7"), "pin")])];
  const plan = await planWith(rules, { provider: { api: "chat" }, mcp: { big: numbered(130), small: server("a") } });
  expect(listed(plan).sort()).toEqual(["big/t7", "functions.tool_search", "small/a"]);
});

test("5. a query that names several tools finds each of them first", async () => {
  const noisy = Array.from({ length: 20 }, (_, n) =>
    tool(`get_list_item${n}`, { description: "get item list items ".repeat(9) }),
  );
  const plan = await portable("chat", { model: SEARCH, mcp: { s: server(...noisy, "get_item", "list_items") } });
  expect(keys(plan.search("get_item, list_items", { limit: 2 }))).toEqual(["s/get_item", "s/list_items"]);
});

test("6. Code Mode keeps unions, and warns of what a type loses", async () => {
  const properties = { id: { anyOf: [{ type: "string" }, { type: "number" }] }, odd: { not: { type: "null" } } };
  const step = {
    model: { tool_mode: "code_mode" },
    mcp: { s: server(withSchema("x", { type: "object", properties })) },
  };
  const plan = await portable("chat", step);
  expect(plan.nested[0].declaration).toContain("id?: string | number");
  expect(plan.warnings).toMatchObject([
    { rule: "code-mode/report-type-losses", message: expect.stringContaining("not") },
  ]);
});

test("7. an absent web search is explained, and a rule can demand it", async () => {
  const step = { model: { use_responses_lite: true }, provider: { web_search: false } };
  const { text } = (await planWith([], step)).explain("web_search");
  expect(text).toMatch(/not registered[^]*= (true|false)/);

  const facts = {
    "acme.searches": { type: "number", default: 0, derived: true, description: "Ways to search the web." },
  };
  const demand = layer(
    [
      rule("count", "audit", is("tool.id", ["hosted.web_search", "web.run"], "in"), "tally", { into: "acme.searches" }),
      rule("demand", "verdict", is("acme.searches", 0), "fail", { message: "No web search." }),
    ],
    { facts },
  );
  expect(await failure(planWith(demand, step))).toMatchObject({ code: "policy_failure", rule: "demand" });
  expect(listed(await planWith(demand, {}))).toContain("hosted.web_search");
});

test.each(APIS)("8. the order of servers and tools changes no byte (%s)", async (api) => {
  const [a, b] = [
    ["x-1", "x_1", "y"],
    ["z", "x".repeat(90)],
  ];
  const one = await portable(api, { mcp: { a: server(...a), b: server(...b) } });
  const other = await portable(api, { mcp: { b: server(...b.toReversed()), a: server(...a.toReversed()) } });
  expect(requestText(other)).toBe(requestText(one));
});

test("9. a server that timed out is named as the cause of a changed list", async () => {
  const before = await portable("chat", { mcp: { a: server("x"), b: server("y") } });
  const after = await portable("chat", { mcp: { a: server("x"), b: { status: "failed" } } });
  expect(after.changesSince(before)).toMatchObject({
    changed: true,
    removed: [{ key: "b/y", why: 'Its server "b" failed.' }],
  });
});

test.each(APIS)("10. a root oneOf is repaired, and an unusable schema removes only its own tool (%s)", async (api) => {
  const branch = (name: string) => ({ type: "object", properties: { [name]: { type: "string" } }, required: [name] });
  const tools = server(
    withSchema("either", { oneOf: [branch("a"), branch("b")] }),
    withSchema("text", { type: "string" }),
    "fine",
  );
  const plan = await portable(api, { mcp: { s: tools } });
  expect(rejections(api, plan.request())).toEqual([]);
  expect(listed(plan)).toEqual(["s/either", "s/fine"]);
  expect(plan.definitionOf(entry(plan, "s/either")).parameters).toMatchObject({ properties: { a: {}, b: {} } });
  expect(plan.warnings.map((warning) => warning.tool).sort()).toEqual(["s/either", "s/text"]);
});

test("11. $defs are inlined for a provider that rejects them", async () => {
  const schema = {
    type: "object",
    properties: { a: { $ref: "#/$defs/A" } },
    $defs: { A: { type: "string", pattern: "^a" } },
  };
  const step = { mcp: { s: server(withSchema("x", schema)) } };
  expect(requestText(await portable("chat", step))).toContain("$defs");
  const plan = await portable("chat", step, { values: { "chat.schemaRefs": false } });
  expect(plan.definitionOf(plan.entries[0]).parameters).toEqual({ type: "object", properties: { a: schema.$defs.A } });
});

test("12. a long name is shortened the same way whether it is listed or deferred", async () => {
  const mcp = { "a-server-with-quite-a-long-name": server("a_tool_whose_name_is_long_enough_to_pass_the_limit") };
  const [direct, deferred] = [await portable("chat", { mcp }), await portable("chat", { mcp, model: SEARCH })];
  const { wireName, key } = direct.entries[0];
  expect(wireName).toMatch(/^[\w-]{1,64}$/);
  expect(entry(deferred, key)).toMatchObject({ wireName, listed: false, searchable: true });
});

test("13. a reference to a tool of a server that has gone is taken out of the conversation", async () => {
  const step = { model: SEARCH, mcp: { a: server("x"), b: server("y") } };
  const { reply, loadedTools } = (await portable("anthropic", step)).answerSearch({
    id: "1",
    input: { query: "b/y", limit: 1 },
  });
  const messages = [{ role: "user", content: [reply] }];
  const later = await portable("anthropic", { ...step, mcp: { a: server("x") }, loadedTools });
  expect(rejections("anthropic", { ...later.request(), messages })).toEqual(["a reference to an undefined tool"]);
  expect(rejections("anthropic", later.applyTo({ messages }))).toEqual([]);
  expect(later.warnings).toMatchObject([{ tool: "b/y" }]);
});

test("14. search and explain say that a server failed, and only explain says how", async () => {
  const plan = await portable("chat", {
    model: SEARCH,
    mcp: { a: server("x"), crm: { status: "failed", error: "key sk-1 expired" } },
  });
  const { reply } = plan.answerSearch({ id: "1", function: { arguments: '{"query":"customers"}' } });
  expect(reply.content).toContain('The server "crm"');
  expect(reply.content).not.toContain("sk-1");
  expect(plan.explain("crm").text).toContain("key sk-1 expired");
});

test("15. past 128 tools the largest server moves behind search, and the plan says so", async () => {
  const plan = await portable("chat", { mcp: { large: numbered(100), small: numbered(74) } });
  expect(plan.request().tools).toHaveLength(75);
  expect(plan.entries.filter(({ searchable }) => searchable)).toHaveLength(100);
  expect(plan.warnings).toMatchObject([{ rule: "overflow/report-server", message: expect.stringContaining("large") }]);
});

test("16. a call is gated on the plan of its own step", async () => {
  const step = { mcp: { github: server("create_issue") } };
  const call = { name: "mcp__github__create_issue" };
  const [open, closed] = [await portable("chat", step), await portable("chat", step, { deny: ["github/*"] })];
  expect([open.resolve(call).ok, closed.resolve(call).ok]).toEqual([true, false]);
});

test("17. the host can call a hidden tool, and nobody can call a denied tool", async () => {
  const rules = ["portable", layer([denyGithubWrites, expose("hide", is("tool.key", "github/sync"), "hidden")])];
  const plan = await planWith(rules, { mcp: { github: server("create_issue", "sync") } });
  const passes = (name: string) =>
    (["model", "code", "host"] as const).filter((caller) => plan.resolve({ name, caller }).ok);
  expect([passes("github/sync"), passes("github/create_issue")]).toEqual([["host"], []]);
});

test("18. one caller's list is never served to another", async () => {
  const facts = { "attributes.tools": { type: "string[]", description: "What the caller may use." } };
  const rules = [
    "portable",
    layer([deny("mine", is("tool.source", "mcp"), is("tool.key", { fact: "attributes.tools" }, "notIn"))], { facts }),
  ];
  for (const tools of [["s/a"], ["s/b"], [], ["s/a"]])
    expect(listed(await planWith(rules, { attributes: { tools }, mcp: { s: server("a", "b") } }))).toEqual(tools);
});

test("19. search-a and search_a stay two tools", async () => {
  const plan = await portable("chat", {
    model: { tool_mode: "code_mode" },
    mcp: { s: server("search-a", "search_a") },
  });
  for (const key of ["s/search-a", "s/search_a"]) {
    const { wireName, nestedAs } = entry(plan, key);
    expect(plan.resolve({ name: wireName })).toMatchObject({ entry: { key } });
    expect(plan.resolve({ name: nestedAs!, caller: "code" })).toMatchObject({ entry: { key } });
  }
});

test("20. a call to a tool that is not loaded yet gets an answer that the model can act on", async () => {
  const step = { model: SEARCH, mcp: { s: server("x") } };
  const plan = await portable("chat", step);
  expect(plan.resolve({ name: "mcp__s__x" })).toEqual({
    ok: false,
    code: "not_loaded",
    message: '"mcp__s__x" is not loaded yet. Call tool_search with the query "mcp__s__x", then call it again.',
  });
  const { loadedTools } = plan.answerSearch({ id: "1", function: { arguments: '{"query":"mcp__s__x"}' } });
  expect((await portable("chat", { ...step, loadedTools })).resolve({ name: "mcp__s__x" }).ok).toBe(true);
});

// Report 21 runs the solver, so it is in field-reports.slow.test.ts.

test("22. a rule rewrites a description, and toggles hold when a server is added", async () => {
  const patch = rule("reword", "override", is("tool.key", "a/x"), "patch", { description: "Use sparingly." });
  const planner = await createPlanner({ rules: ["portable", layer([patch])], toggles: { deny: ["a/y"] } });
  for (const more of [{}, { b: server("z") }]) {
    const plan = await planner.plan({ mcp: { a: server("x", "y"), ...more } });
    expect([entry(plan, "a/x").description, entry(plan, "a/y").denied]).toEqual(["Use sparingly.", true]);
  }
});

test("23. a tool that a server adds is off until vetted, and shows in a catalog diff", async () => {
  const vetted = layer([
    rule("unvetted", "admission", all(is("tool.source", "mcp"), is("tool.key", ["s/old"], "notIn")), "deny"),
  ]);
  const now = server(tool("old", { description: "Reworded." }), "new");
  expect(listed(await planWith(["portable", vetted], { mcp: { s: now } }))).toEqual(["s/old"]);
  expect(compareCatalogs(server("old", "gone"), now)).toEqual({ added: ["new"], removed: ["gone"], changed: ["old"] });
});
