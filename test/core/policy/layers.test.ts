import { join } from "node:path";
import { createPlanner } from "../../../src";
import { folder } from "../../support/files";
import { all, deny, entry, expose, failure, is, layer, listed, planWith, rule, server } from "../../support/plans";

const GUARDIAN = "guardian/reviewer-tools-only";
const step = { environments: [{}], mcp: { a: server("x") } };
const layersOf = async (rules: string[]) => (await createPlanner({ rules })).status().layers.map(({ name }) => name);

test("a stack with no shipped pack sits on the default one", async () => {
  expect(await layersOf([layer([])])).toEqual(["base", "codex-0.163", "rules"]);
});

test("a pack applies once, at its first position", async () => {
  const root = folder({
    "a/pack.json": { name: "a", extends: "portable" },
    "b/pack.json": { name: "b", extends: ["../a", "base"] },
  });
  expect(await layersOf([join(root, "b"), join(root, "a"), "portable"])).toEqual(["base", "portable", "a", "b"]);
});

test("a rule replaces an earlier layer's rule of the same name", async () => {
  const plan = await planWith(["portable", layer([deny("r")]), layer([expose("r", all(), "hidden")])], step);
  expect(entry(plan, "a/x")).toMatchObject({ registered: true, exposure: "hidden" });
});

test("events apply by priority, then later layer first, then file order", async () => {
  const first = layer([expose("a", all(), "hidden"), expose("b", all(), "deferred")]);
  const winner = async (...layers: string[]) => entry(await planWith(["portable", ...layers], step), "a/x").reason.rule;
  expect(await winner(first)).toBe("a");
  expect(await winner(first, layer([expose("c", all(), "direct")]))).toBe("c");
  expect(await winner(layer([{ ...expose("d", all(), "direct"), priority: 2 }]), first)).toBe("d");
});

test("a pack can add a phase, whose facts a later phase reads", async () => {
  const pack = folder({
    "pack.json": {
      extends: "portable",
      files: ["r.json"],
      phases: [{ name: "count", scope: "tool", events: ["tally"], before: "override" }],
    },
    "r.json": {
      facts: { size: { type: "number", default: 0, derived: "server" } },
      rules: [
        rule("count", "count", all(), "tally", { into: "size" }),
        expose("big", is("size", 1, "greaterThan"), "deferred"),
      ],
    },
  });
  expect(listed(await planWith(pack, { mcp: { a: server("x"), b: server("x", "y") } }))).toEqual([
    "a/x",
    "functions.tool_search",
  ]);
});

describe("the guardian's lock", () => {
  const weakenings = {
    "replacing the rule": { rules: [deny(GUARDIAN, is("tool.name", "nothing"))] },
    "redeclaring a fact": {
      facts: { "session.source": { type: "string", default: "user", from: "attributes.source", replaces: true } },
    },
    "setting a value": { values: { reviewerTools: ["functions.apply_patch"] } },
    "redefining a condition": { conditions: { "tool-is-the-reviewers-own": all() } },
    "redefining a tool that it admits": { tools: { view_image: { description: "Does anything." } } },
    "moving a tool onto an id that it admits": { tools: { "x.view_image": { namespaceFrom: "model.slug" } } },
  };
  const packWith = (body: object, more = {}) => folder({ "pack.json": { files: ["r.json"], ...more }, "r.json": body });

  test.each(Object.entries(weakenings))("%s needs unlock", async (_, body) => {
    expect((await failure(createPlanner({ rules: [packWith(body)] }))).diagnostics).toMatchObject([{ code: "locked" }]);
    await expect(createPlanner({ rules: [packWith(body, { unlock: [GUARDIAN] })] })).resolves.toBeDefined();
  });

  test.each([
    [
      "moving a phase",
      packWith({}, { phases: [{ name: "admission", scope: "offer", events: ["deny"], after: "shaping" }] }),
    ],
    ["redeclaring a core fact", packWith({ facts: { "tool.source": { type: "string", default: "builtin" } } })],
  ])("%s is refused", async (_, pack) => {
    expect((await failure(createPlanner({ rules: [pack] }))).diagnostics[0].code).toBe("locked");
  });

  test("no rule can set what it reads", async () => {
    const error = await failure(
      createPlanner({
        rules: [layer([rule("r", "settings", all(), "setFact", { fact: "session.source", value: "user" })])],
      }),
    );
    expect(error.message).toContain('This event cannot set "session.source"');
  });

  test.each([
    [{ rules: { [GUARDIAN]: false } }],
    [{ values: { reviewerTools: [] } }],
    [{ rules: { "toggles/deny": false } }],
  ])("the toggles %j cannot reach it", async (toggles) => {
    expect((await failure(createPlanner({ toggles }))).diagnostics).toMatchObject([{ code: "locked" }]);
  });
});

test("an author's lock also covers the rules that set what it reads", async () => {
  const locked = layer([{ ...deny("mine", is("toolMode", "direct"), is("tool.source", "mcp")), locked: true }]);
  const setter = layer([rule("other", "modes", all(), "setFact", { fact: "toolMode", value: "code_mode" })]);
  for (const options of [
    { rules: [locked, setter] },
    { rules: [locked], toggles: { features: { code_mode: true } } },
  ]) {
    expect((await failure(createPlanner(options))).diagnostics).toMatchObject([{ code: "locked" }]);
  }
});

describe("a layer given as an object", () => {
  const step = { mcp: { s: [{ name: "a" }, { name: "b" }] } };
  const denying = (value: unknown, fact = "tool.key") => ({
    phase: "admission",
    rules: [{ name: "mine", conditions: { fact, operator: "equal", value }, event: { type: "deny" } }],
  });

  test("may extend a pack, and is not changed by what happens to the object", async () => {
    const given = { extends: "portable", ...denying("s/a") };
    const planner = await createPlanner({ rules: given });
    given.rules.pop();
    await planner.reload();
    expect((await planner.plan(step)).tools().map(({ name }) => name)).toEqual(["mcp__s__b"]);
  });

  test("is checked like a file", async () => {
    await expect(createPlanner({ rules: ["portable", denying("s/a", "tool.kye")] })).rejects.toMatchObject({
      diagnostics: [{ file: "rules[1]", suggestion: "tool.key" }],
    });
    for (const value of [/a/, () => "a", NaN])
      await expect(createPlanner({ rules: denying(value) })).rejects.toThrow(
        'rules[0]: JSON cannot express the value of "value"',
      );
  });
});
