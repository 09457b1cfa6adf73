import { createPlanner } from "../../../src";
import {
  all,
  deny,
  entry,
  expose,
  failure,
  is,
  layer,
  listed,
  numbered,
  planWith,
  rule,
  server,
  tool,
} from "../../support/plans";

const mcp = { gh: server("get", "erase") };
const ERASE = is("tool.rawName", "erase");

describe.each([true, false])("with cache: %s", (cache) => {
  const plan = async (rules: object[], facts: object, step: object) =>
    (await createPlanner({ rules: ["portable", layer(rules, { facts })], cache })).plan({ mcp, ...step });

  test("a tool's missing fact fails the plan only if a rule could fire on it", async () => {
    const facts = { "tool.risk": { type: "string", from: "attributes.risk.{tool.rawName}" } };
    const rules = [deny("r", ERASE, is("tool.risk", "high"))];
    expect(listed(await plan(rules, facts, { attributes: { risk: { erase: "high" } } }))).toEqual(["gh/get"]);
    const error = await failure(plan(rules, facts, { attributes: { risk: { get: "low" } } }));
    expect(error.problems).toMatchObject([{ code: "missing_key", path: ["attributes", "risk", "erase"] }]);
  });

  test.each(["", "__proto__", "constructor", "a.b", "0"])(
    "the key %j finds nothing, like an unknown one",
    async (tenant) => {
      const facts = {
        "attributes.tenant": { type: "string" },
        "tenant.blocked": { type: "boolean", from: "attributes.tenants.{attributes.tenant}.blocked" },
      };
      const attributes = { tenant, tenants: { a: { b: { blocked: false } } } };
      const error = await failure(plan([deny("r", is("tenant.blocked", true))], facts, { attributes }));
      expect(error.problems).toMatchObject([{ path: ["attributes", "tenants", tenant, "blocked"] }]);
    },
  );

  test("a path through the server passes over a tool with none, but not over a server with an empty name", async () => {
    const facts = { "server.trusted": { type: "boolean", from: "attributes.trusted.{tool.server}" } };
    const rules = [deny("r", is("tool.source", "mcp"), is("server.trusted", false))];
    const step = { attributes: { trusted: { gh: true } }, dynamicTools: [tool("own")] };
    expect(listed(await plan(rules, facts, step))).toHaveLength(3);
    expect((await failure(plan(rules, facts, { ...step, mcp: { "": server("x") } }))).code).toBe("invalid_step");
  });
});

test("an event that does nothing overrules nothing", async () => {
  const rules = [
    rule("pin", "override", ERASE, "pin"),
    expose("defer", ERASE, "deferred"),
    expose("hide", ERASE, "hidden"),
  ];
  const plan = await planWith(["portable", layer(rules)], { mcp });
  expect(entry(plan, "gh/erase").exposure).toBe("hidden");
  const steps = plan.explain("erase").matches[0].steps.filter(({ phase }) => phase === "override");
  expect(steps.map(({ outcome }) => outcome)).toEqual(["applied", "overruled", "applied"]);
});

describe("a fact in a parameter", () => {
  const facts = { "attributes.org": { type: "string" } };
  const patching = (params: object) => ["portable", layer([rule("p", "override", ERASE, "patch", params)], { facts })];

  test("is filled in at any depth, and in any text", async () => {
    const owner = { enum: [{ fact: "attributes.org" }, "x"], description: "Always {{attributes.org}}." };
    const params = {
      description: "{{tool.rawName}} in {{attributes.org}}, not {{mustache}}.",
      parameters: { owner, fact: { type: "string" } },
    };
    const plan = await planWith(patching(params), { mcp, attributes: { org: "{{tool.id}}" } });
    expect(plan.definitionOf(entry(plan, "gh/erase"))).toMatchObject({
      description: "erase in {{tool.id}}, not {{mustache}}.",
      parameters: {
        properties: {
          owner: { enum: ["{{tool.id}}", "x"], description: "Always {{tool.id}}." },
          fact: { type: "string" },
        },
      },
    });
  });

  test.each([
    [{ fact: "attributes.orgs" }, "unknown_fact"],
    [{ fact: "attributes.org", path: "$.name" }, "unknown_key"],
  ])("%j is refused at load", async (value, code) => {
    const error = await failure(createPlanner({ rules: patching({ parameters: { owner: { const: value } } }) }));
    expect(error.diagnostics).toMatchObject([{ code }]);
  });

  test("may be missing for a rule that is switched off, which is still explained", async () => {
    const off = { ...rule("w", "override", ERASE, "warn", { message: "{{tool.owner}}" }), enabled: false };
    const facts = { "tool.owner": { type: "string", from: "attributes.owners.{tool.key}" } };
    expect((await planWith(["portable", layer([off], { facts })], { mcp })).explain("erase").text).toContain("off");
  });

  test("sees the earlier events of its phase, which conditions do not", async () => {
    const warn = rule("w", "override", all(ERASE, is("tool.exposure", "direct")), "warn", {
      message: "{{tool.exposure}}",
    });
    const plan = await planWith(["portable", layer([expose("hide", ERASE, "hidden"), warn])], { mcp });
    expect(plan.warnings).toMatchObject([{ message: "gh/erase: hidden" }]);
  });
});

test("a patch lifts no byte budget, even for a tool whose exposure is final", async () => {
  const rules = [
    rule("long", "override", all(), "patch", { description: "x".repeat(900) }),
    rule("keep", "override", is("tool.source", "mcp"), "setExposure", { exposure: "direct", final: true }),
  ];
  const plugin = { plugin: { name: "p", format: "agent" }, ...numbered(100) };
  const plan = await planWith(["codex-0.163", layer(rules)], { mcp: { plugin } });
  const { tools, bytes } = plan.cost.bySource.find(({ server }) => server === "plugin")!.listed;
  expect(bytes).toBeLessThanOrEqual(64_000);
  expect(tools).toBeGreaterThan(50);
  expect(plan.warnings.filter(({ rule }) => rule === "budgets/drop-patched")).toHaveLength(100 - tools);
});

test("a layer that charges plugins its own way loses no tool to the second count", async () => {
  const params = { into: "base.tool.pluginBudgetFit", amount: 1, limit: 1000 };
  const own = layer([
    rule("budgets/charge", "budgets", { condition: "tool-is-from-an-agent-plugin" }, "charge", params),
  ]);
  const plugin = { plugin: { name: "p", format: "agent" }, ...numbered(500) };
  const plan = await planWith(["codex-0.163", own], { mcp: { plugin } });
  expect(listed(plan).filter((key) => key.startsWith("plugin/"))).toHaveLength(500);
});
