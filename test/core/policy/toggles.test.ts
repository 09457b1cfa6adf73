import { createPlanner } from "../../../src";
import { file } from "../../support/files";
import { deny, entry, failure, is, layer, listed, planWith, portable, requestText, server } from "../../support/plans";

const step = { environments: [{}], mcp: { "my-docs": server("get-page", "get_page", "other") } };

test("a feature toggle beats the config and keeps the feature's options", async () => {
  const config = { features: { code_mode: { enabled: false, excluded_tool_namespaces: ["functions"] } } };
  const plan = await planWith([], { ...step, config }, { features: { code_mode: true } });
  expect([entry(plan, "view_image").nestedAs, entry(plan, "my-docs/other").nestedAs]).toEqual([
    null,
    "mcp__my_docs__other",
  ]);
});

test("the value webSearch outranks the config, and an open sandbox does not raise it", async () => {
  const plan = await planWith(
    [],
    { config: { web_search: "live", sandbox_mode: "danger-full-access" } },
    { values: { webSearch: "cached" } },
  );
  expect(requestText(plan)).toContain('"external_web_access":false');
});

test("a toggle switches a rule off, or on", async () => {
  const rules = [
    "portable",
    layer([deny("on", is("tool.name", "other")), { ...deny("off", is("tool.rawName", "get-page")), enabled: false }]),
  ];
  expect(listed(await planWith(rules, step))).toEqual(["my-docs/get-page", "my-docs/get_page"]);
  expect(listed(await planWith(rules, step, { rules: { on: false, off: true } }))).toEqual([
    "my-docs/get_page",
    "my-docs/other",
  ]);
});

test("the kill switch takes any name that an operator may have seen", async () => {
  const { key, id, name, rawName, wireName } = entry(await portable("chat", step), "my-docs/get-page");
  expect(name).toMatch(/^get_page_[0-9a-f]{12}$/);
  for (const glob of [key, id, name, rawName, wireName, "mcp__my_docs.get_page", "my-docs/get-*"]) {
    expect(entry(await portable("chat", step, { deny: [glob] }), key)).toMatchObject({
      denied: true,
      reason: { text: expect.stringContaining(glob) },
    });
  }
  const unprefixed = { ...step, config: { features: { non_prefixed_mcp_tool_names: true } } };
  expect(entry(await planWith([], unprefixed, { deny: ["mcp__my_docs.other"] }), "my-docs/other").denied).toBe(true);
});

test("the plan says what each glob matched", async () => {
  expect((await portable("chat", step, { deny: ["other", "nothing"] })).denyMatches).toEqual([
    { glob: "other", tools: ["my-docs/other"] },
    { glob: "nothing", tools: [] },
  ]);
});

test("a feature toggle that no rule reads gives a warning", async () => {
  expect((await portable("chat", {}, { features: { view_image: false } })).warnings[0].message).toContain(
    "features.view_image changes nothing",
  );
});

test("in a list, later toggles win and denies add up, and a function sees the step", async () => {
  const toggles = [
    file({ deny: ["other"], values: { toolMode: "code_mode" } }),
    async ({ attributes }) => ({ deny: attributes.deny }),
    { values: { toolMode: "direct" } },
  ];
  const planner = await createPlanner({ rules: ["portable"], toggles });
  expect(listed(await planner.plan({ ...step, attributes: { deny: ["get-page"] } }))).toEqual(["my-docs/get_page"]);
  expect(listed(await planner.plan({ ...step, attributes: { deny: [] } }))).toEqual([
    "my-docs/get-page",
    "my-docs/get_page",
  ]);
});

test.each([
  [() => Promise.reject(new Error("flag service down")), "policy_failure"],
  [() => undefined, "invalid_policy"],
  [() => ({ denny: ["*"] }), "invalid_policy"],
])("a function that fails or gives invalid toggles fails the plan %#", async (toggles: any, code) => {
  expect((await failure((await createPlanner({ toggles })).plan({}))).code).toBe(code);
});

test.each([
  [{ features: { view_imag: false } }, 'Unknown feature "view_imag". Did you mean "view_image"?'],
  [{ features: { view_image: "false" } }, "Remove the quotes."],
  [{ values: { toolMode: "code" } }, 'Expected one of "auto"'],
  [{ rules: { gone: false } }, 'Unknown rule "gone".'],
  [{ deny: "github/*" }, "Expected a list"],
  [{ formatVersion: 2 }, "This is format version 2"],
  ["", "It is empty"],
])("the file %j is an error at the start", async (content, message) => {
  expect(await failure(createPlanner({ toggles: file(content) }))).toMatchObject({
    code: "invalid_policy",
    message: expect.stringContaining(message),
  });
});

test("a missing file or a misspelt option is an error at the start", async () => {
  expect((await failure(createPlanner({ toggles: "no-such.json" }))).message).toContain(
    "no-such.json:1:1: error: Cannot read the file",
  );
  expect((await failure(createPlanner({ toggle: "t.json" } as any))).message).toContain('Did you mean "toggles"?');
});
