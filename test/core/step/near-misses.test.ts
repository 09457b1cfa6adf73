import { PACKS, planWith } from "../../support/plans";

const warningsOn = async (step: object, rules: any = "codex-0.163") =>
  (await planWith(rules, step)).warnings.map(({ message }) => message);

test.each([
  [{ model: { supportsSearchTool: true } }, "model.supportsSearchTool", "supports_search_tool"],
  [{ model: { suports_search_tools: true } }, "model.suports_search_tools", "supports_search_tool"],
  [{ config: { features: { "code-mode": true } } }, "config.features.code-mode", "code_mode"],
  [{ config: { mcp_servers: { s: { disabled_tool: [] } } } }, "config.mcp_servers.s.disabled_tool", "disabled_tools"],
])("the misspelt key in %j causes a warning, for that step only", async (step, path, meant) => {
  expect(await warningsOn({})).toEqual([]);
  expect(await warningsOn(step)).toEqual([`No rule reads ${path}. Did you mean "${meant}"?`]);
  expect(await warningsOn({})).toEqual([]);
});

test("a misspelling of an attribute that a layer reads causes a warning", async () => {
  const conditions = { fact: "attributes.role", operator: "equal", value: "guest" };
  const layer = {
    facts: { "attributes.role": { type: "string", default: "" } },
    rules: [{ name: "guests", phase: "admission", conditions, event: { type: "deny" } }],
  };
  expect(await warningsOn({ attributes: { Role: "guest", rule: 1 } }, ["portable", layer])).toEqual([
    expect.stringContaining("attributes.Role"),
  ]);
});

test("an unrelated key causes no warning, nor does a misspelling next to the correct key", async () => {
  const model = { context_window: 9, toolMode: "a", tool_mode: "direct" };
  expect(await warningsOn({ model, config: { features: { multi_agent_v3: true } } })).toEqual([]);
});

test.each(PACKS)("%s says that Codex refuses a top-level profile", async (pack) => {
  expect(await warningsOn({ config: { profile: "locked" } }, pack)).toEqual([
    expect.stringMatching(/"profile".*Codex refuses/),
  ]);
});
