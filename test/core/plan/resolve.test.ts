import { planWith, portable, server, tool } from "../../support/plans";

const mcp = { github: server("get_issue", tool("delete_repo", { description: "A secret." })) };
const toggles = { deny: ["github/delete_*"] };

test("a name in a namespace maps back to its server and raw name", async () => {
  const plan = await portable("responses", { mcp: { "my.server": server("get-it") } });
  const { wireName, wireNamespace } = plan.entries[0];
  expect(plan.resolve({ name: wireName, namespace: wireNamespace })).toMatchObject({
    entry: { server: "my.server", rawName: "get-it" },
  });
});

test("a name that differs only in separators passes, unless it matches two tools", async () => {
  const plan = await portable("chat", { mcp: { "team-wiki": server("find-page", "a-b", "a_b") } });
  for (const name of ["mcp__team-wiki__find-page", "mcp_team_wiki_find_page", "team wiki: find.page"])
    expect(plan.resolve({ name })).toMatchObject({ entry: { rawName: "find-page" } });
  expect(plan.resolve({ name: "team-wiki/a-b" })).toMatchObject({ entry: { rawName: "a-b" } });
  expect(plan.resolve({ name: "team-wiki/a.b" })).toMatchObject({ message: expect.stringContaining("ambiguous") });
  expect(["findpage", "Find-Page", "--"].map((name) => plan.resolve({ name }).ok)).toEqual([false, false, false]);
});

test("an unknown name gets a suggestion, but never of a denied tool", async () => {
  const plan = await portable("chat", { mcp }, toggles);
  expect(plan.resolve({ name: "get_isue" })).toEqual({
    ok: false,
    code: "unknown",
    message: 'There is no tool "get_isue". Did you mean "mcp__github__get_issue"?',
  });
  expect(plan.resolve({ name: "delete_rep" })).toEqual({
    ok: false,
    code: "unknown",
    message: 'There is no tool "delete_rep".',
  });
});

test("a denied tool's refusal contains only the name that was asked for", async () => {
  const plan = await portable("chat", { mcp }, toggles);
  expect(plan.resolve({ name: "delete_repo" })).toEqual({
    ok: false,
    code: "denied",
    message: '"delete_repo" is not available. Do not call it again.',
  });
});

test("a call to a denied tool is not routed to another tool of the same name", async () => {
  const plan = await portable("chat", { mcp: { a: server("drop"), b: server("drop") } }, { deny: ["a/drop"] });
  expect(["drop", "mcp__a__drop", "mcp__b__drop"].map((name) => plan.resolve({ name }).ok)).toEqual([
    false,
    false,
    true,
  ]);
});

test("a tool passes only on its own surface", async () => {
  const plan = await portable("chat", { mcp, model: { tool_mode: "code_mode_only" } });
  const name = "mcp__github__get_issue";
  expect(plan.resolve({ name })).toMatchObject({
    code: "wrong_surface",
    message: expect.stringContaining(`tools.${name}`),
  });
  expect(plan.resolve({ name, caller: "code" }).ok).toBe(true);
  expect(plan.resolve({ name: "exec", caller: "code" })).toMatchObject({ code: "wrong_surface" });
  expect((await planWith([], {})).resolve({ name: "web_search" })).toMatchObject({ code: "wrong_surface" });
});

test("a call to a failed server says that it failed", async () => {
  const plan = await portable("chat", { mcp: { crm: { status: "failed" } } });
  expect(plan.resolve({ name: "mcp__crm__find" })).toMatchObject({
    message: expect.stringContaining('The server "crm"'),
  });
});

test.each([undefined, {}, { name: "x", caller: "admin" }])("%j is not a valid call", async (call: any) => {
  const plan = await portable("chat", { mcp });
  expect(() => plan.resolve(call)).toThrow(expect.objectContaining({ code: "invalid_call" }));
});
