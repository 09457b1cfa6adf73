import { folder } from "../../support/files";
import {
  all,
  deny,
  entry,
  expose,
  failure,
  is,
  keys,
  layer,
  listed,
  planWith,
  requestText,
  rule,
  SEARCH,
  server,
  tool,
} from "../../support/plans";

const env = { environments: [{}] };
const STRICT = { features: { tool_registry: { error_on_tool_collisions: true } } };
const plugin = (format: string, tools: object[]) => ({ plugin: { name: "demo", format }, tools });
const large = (name: string, size: number) =>
  tool(name, { inputSchema: { type: "object", properties: { a: { type: "string", description: "x".repeat(size) } } } });

test("sources register as built-in, MCP, extension, dynamic", async () => {
  const plan = await planWith([], { mcp: { s: server("m") }, extensionTools: [tool("e")], dynamicTools: [tool("d")] });
  expect([...new Set(plan.entries.map(({ source }) => source))]).toEqual([
    "builtin",
    "mcp",
    "extension",
    "dynamic",
    "hosted",
  ]);
  expect(entry(plan, "hosted.web_search")).toMatchObject({ registered: false, exposure: null, listed: true });
});

test("a collision's loser keeps its entry, with a reason and a warning", async () => {
  const plan = await planWith([], { ...env, dynamicTools: [tool("view_image")] });
  expect(plan.entries.filter(({ name }) => name === "view_image")).toMatchObject([
    { registered: true },
    { registered: false, reason: { rule: "builtins/view-image" } },
  ]);
  expect(plan.warnings).toMatchObject([{ tool: "functions.view_image" }]);
});

describe("a deny is final", () => {
  test("its id stays reserved, with no collision", async () => {
    const rules = layer([deny("r", is("tool.source", "builtin"), is("tool.name", "view_image"))]);
    const plan = await planWith(rules, { ...env, config: STRICT, dynamicTools: [tool("view_image")] });
    expect(requestText(plan)).not.toContain("view_image");
  });

  test("it renames nothing", async () => {
    const step = { mcp: { s: server("x-y", "x_y") } };
    expect(entry(await planWith([], step, { deny: ["x-y"] }), "s/x_y").name).toBe(
      entry(await planWith([], step), "s/x_y").name,
    );
  });

  test("a denied exec evicts nothing, nests nothing and takes wait with it", async () => {
    const plan = await planWith(layer([deny("r", is("tool.name", "exec"), is("tool.generated", true))]), {
      model: { tool_mode: "code_mode" },
      config: STRICT,
      dynamicTools: [tool("exec")],
    });
    expect(plan.entries.filter(({ name, listed }) => listed && /^(exec|wait)$/.test(name))).toMatchObject([
      { source: "dynamic" },
    ]);
    expect(plan.nested).toEqual([]);
  });

  test("override does not lift it", async () => {
    const plan = await planWith(
      layer([expose("e", all(), "direct"), rule("p", "override", all(), "pin")]),
      { mcp: { s: server("x") } },
      { deny: ["s/x"] },
    );
    expect(entry(plan, "s/x")).toMatchObject({ registered: false, listed: false });
  });
});

describe("agent-plugin budgets", () => {
  const forty = Array.from({ length: 40 }, (_, n) => large(`t${10 + n}`, 3950));
  const hidden = (plan: any) => keys(plan.entries.filter(({ exposure }) => exposure === "hidden"));

  test("the overflow is hidden for good, a later small tool still fits, and a legacy plugin is untouched", async () => {
    const mcp = {
      a: plugin("agent", [...forty, tool("z")]),
      b: plugin("legacy", [tool("huge", { description: "x".repeat(70_000) })]),
    };
    const plan = await planWith(layer([expose("e", all(), "direct"), rule("p", "override", all(), "pin")]), { mcp });
    expect(hidden(plan)).toEqual(forty.slice(15).map(({ name }) => `a/${name}`));
    expect(entry(plan, "a/z").description).toBe("About z. This tool is part of plugin `demo`.");
    expect(entry(plan, "b/huge").description.length).toBeGreaterThan(70_000);
  });

  test("a denied tool takes no budget, and one off the allow-list does", async () => {
    const step = { mcp: { a: plugin("agent", forty) } };
    expect(hidden(await planWith([], step, { deny: ["a/t1?"] }))).toHaveLength(15);
    expect(hidden(await planWith([], { ...step, toolPolicy: { allowedTools: ["mcp__a.t49"] } }))).toEqual(["a/t49"]);
  });
});

test("a pin beats a deferral in any order and any mode, but does not show a hidden tool", async () => {
  const rules = layer([
    expose("defer", is("tool.name", "x"), "deferred"),
    rule("pin", "override", is("tool.source", "mcp"), "pin"),
  ]);
  const config = { mcp_servers: { h: { omit_tools_from: ["direct", "deferred", "code_mode"] } } };
  for (const tool_mode of ["direct", "code_mode_only"]) {
    const plan = await planWith(rules, {
      model: { ...SEARCH, tool_mode },
      config,
      mcp: { s: server("x"), h: server("y") },
    });
    expect([entry(plan, "s/x").listed, entry(plan, "h/y").exposure]).toEqual([true, "hidden"]);
  }
});

test("deferring everything leaves hosted search listed, and hiding removes it", async () => {
  const listedAfter = async (exposure: string) =>
    listed(await planWith(["portable", layer([expose("e", all(), exposure)])], { config: { web_search: "live" } }));
  expect([await listedAfter("deferred"), await listedAfter("hidden")]).toEqual([["hosted.web_search"], []]);
});

test("of two patches of one field the first wins, and other fields add up", async () => {
  const patch = (name: string, params: object) => rule(name, "override", is("tool.key", "s/x"), "patch", params);
  const plan = await planWith(
    [
      "portable",
      layer([patch("a", { description: "First." }), patch("b", { description: "Second.", omitParameters: ["a"] })]),
    ],
    { mcp: { s: server(large("x", 5)) } },
  );
  expect(plan.definitionOf(entry(plan, "s/x"))).toEqual({
    description: "First.",
    parameters: { type: "object", properties: {} },
  });
});

test("a rule can fail the plan", async () => {
  const error = await failure(
    planWith(layer([rule("r", "admission", is("tool.server", "s"), "fail", { message: "No {{tool.key}} here." })]), {
      mcp: { s: server("x") },
    }),
  );
  expect(error).toMatchObject({ code: "policy_failure", rule: "r", message: "No s/x here. (r)" });
});

describe("facts", () => {
  const denyIf = (facts: object, condition: unknown) => ["portable", layer([deny("r", condition)], { facts })];

  test("a path may hold a server's name, dots and all", async () => {
    const rules = denyIf(
      { banned: { type: "boolean", default: false, from: "attributes.banned.{tool.server}" } },
      is("banned", true),
    );
    expect(
      listed(
        await planWith(rules, {
          attributes: { banned: { "a.b": true, a: { c: true } } },
          mcp: { "a.b": server("x"), "a.c": server("x") },
        }),
      ),
    ).toEqual(["a.c/x"]);
  });

  test.each([[true], [{ enabled: true }]])("a flag may be %j", async (flag) => {
    const rules = denyIf({ "features.quiet": { type: "boolean", default: false } }, is("features.quiet", true));
    expect(listed(await planWith(rules, { config: { features: { quiet: flag } }, mcp: { s: server("x") } }))).toEqual(
      [],
    );
  });

  test.each([
    [{}, "attributes.role: It is missing."],
    [{ role: 7 }, "attributes.role: Expected a string"],
  ])("a required fact in %j is invalid_step", async (attributes, message) => {
    const error = await failure(
      planWith(denyIf({ "attributes.role": { type: "string" } }, is("attributes.role", "x")), { attributes }),
    );
    expect(error).toMatchObject({ code: "invalid_step", message: expect.stringContaining(message) });
  });

  test("hints count only if they are exactly true or false", async () => {
    const hinted = (name: string, annotations: object) => tool(name, { annotations });
    const mcp = {
      s: server(
        hinted("read", { readOnlyHint: true }),
        hinted("add", { destructiveHint: false }),
        hinted("odd", { readOnlyHint: "true" }),
        "none",
      ),
    };
    expect(listed(await planWith(denyIf({}, is("tool.destructive", true)), { mcp }))).toEqual(["s/add", "s/read"]);
  });
});

describe("a JSON layer alone changes", () => {
  test("exposure", async () => {
    const step = { model: SEARCH, mcp: { s: server("x") } };
    const rules = layer([], { conditions: { "may-be-deferred": is("tool.server", "s", "notEqual") } });
    expect([
      entry(await planWith([], step), "s/x").exposure,
      entry(await planWith(rules, step), "s/x").exposure,
    ]).toEqual(["deferred", "direct"]);
  });

  test("the guardian", async () => {
    const pack = folder({
      "pack.json": { unlock: ["guardian/reviewer-tools-only"], values: { reviewerTools: ["functions.view_image"] } },
    });
    expect(listed(await planWith(pack, { ...env, session: { source: "guardian" } }))).toEqual(["functions.view_image"]);
  });

  test("hosted web search", async () => {
    const step = { config: { sandbox_mode: "danger-full-access" } };
    expect(requestText(await planWith([], step))).toContain('"external_web_access":true');
    expect(
      requestText(await planWith(folder({ "pack.json": { disable: ["web-search/unsandboxed-goes-live"] } }), step)),
    ).toContain('"external_web_access":false');
  });

  test("Code Mode", async () => {
    const plan = await planWith(layer([], { conditions: { "tool-is-excluded": is("tool.readOnly", false) } }), {
      ...env,
      model: { tool_mode: "code_mode" },
    });
    expect(plan.nested.map(({ name }) => name)).toEqual(["get_goal", "view_image"]);
  });
});
