import { mapValues } from "lodash";
import { createPlanner, prepareCatalog } from "../../../src";
import { deny, entry, is, layer, listed, numbered, server, tool } from "../../support/plans";

const facts = { "attributes.role": { type: "string", default: "" } };
const rules = [
  "portable",
  layer([deny("r", is("attributes.role", "admin", "notEqual"), is("tool.rawName", "t0"))], { facts }),
];
const shared = prepareCatalog(numbered(20));
const step = (attributes: object, more: object = {}) => ({ attributes, mcp: { "a-b": shared }, ...more });

test("a step gets an earlier one's plan only if no rule can tell them apart", async () => {
  const planner = await createPlanner({ rules });
  const first = await planner.plan(step({ role: "support", tenant: "one" }));
  expect(await planner.plan(step({ role: "support", tenant: "two" }))).toBe(first);

  const other = await planner.plan(step({ role: "intern" }));
  expect(listed(other)).toEqual(listed(first));
  expect(other.explain("t0").text).toContain('attributes.role = "intern"');
  for (const more of [{ dynamicTools: [tool("own")] }, { loadedTools: ["a-b/t1"] }, { provider: { api: "chat" } }])
    expect(await planner.plan(step({ role: "support" }, more))).not.toBe(first);
});

test("a step that is invalid where no rule looks is refused, although a valid twin was kept", async () => {
  const planner = await createPlanner({ rules: layer([], { facts }) });
  await planner.plan(step({ role: "support" }));
  await expect(planner.plan(step({ role: 7 }))).rejects.toMatchObject({ code: "invalid_step" });
});

test.each(["responses", "chat", "anthropic"] as const)(
  "what a caller does to a %s request reaches no other",
  async (api) => {
    const planner = await createPlanner({ rules });
    const request = async () =>
      (await planner.plan(step({}, { provider: { api }, config: { web_search: "live" } }))).request(api);
    const spoil = (value: any) => {
      if (typeof value !== "object" || Object.isFrozen(value)) return;
      Object.values(value).forEach(spoil);
      value[Array.isArray(value) ? 0 : "name"] = "spoilt";
    };
    const before = JSON.stringify(await request());
    spoil(await request());
    expect(JSON.stringify(await request())).toBe(before);
  },
);

test("tenants who share one prepared catalog and differ in another each get their own tools and names", async () => {
  const planner = await createPlanner({ rules });
  const tenants = [{ crm: server("alpha") }, { crm: server("beta") }, { a_b: server("t1") }].map((own) => ({
    attributes: { role: "admin" },
    mcp: { "a-b": shared, ...mapValues(own, (catalog) => prepareCatalog(catalog!)) },
  }));
  for (const tenant of [...tenants, ...tenants]) {
    const alone = await createPlanner({ rules });
    expect(JSON.stringify(await planner.plan(tenant))).toBe(JSON.stringify(await alone.plan(tenant)));
  }
  const plans = await Promise.all(tenants.map((tenant) => planner.plan(tenant)));
  expect(plans.map((plan) => listed(plan).at(-1))).toEqual(["crm/alpha", "crm/beta", "a_b/t1"]);
  expect(plans.map((plan) => entry(plan, "a-b/t1").namespace === "mcp__a_b")).toEqual([true, true, false]);
});

test("disabling a tool gives the plain name back to the tool that collided with it", async () => {
  const planner = await createPlanner({ rules });
  const mcp = { s: prepareCatalog(server("x-y", "x_y")) };
  const nameWithout = async (...disabled_tools: string[]) =>
    entry(await planner.plan({ mcp, config: { mcp_servers: { s: { disabled_tools } } } }), "s/x-y").name;
  expect([await nameWithout(), await nameWithout("x_y")]).toEqual([expect.stringMatching(/^x_y_\w{12}$/), "x_y"]);
});

test("the same JSON is prepared once", async () => {
  const planner = await createPlanner({ rules });
  const prepared = planner.prepareOnce(server("a"));
  expect(planner.prepareOnce(server("a"))).toBe(prepared);
  expect(planner.prepareOnce(server("b"))).not.toBe(prepared);
});

test("one tenant's kill switch is not remembered for another", async () => {
  const planner = await createPlanner({
    rules: "portable",
    toggles: (given: any) => ({ deny: given.attributes.deny }),
  });
  for (const name of ["t1", "t2", "t1"]) {
    const { entries } = await planner.plan(step({ deny: [name] }));
    expect(entries.filter(({ denied }) => denied).map(({ rawName }) => rawName)).toEqual([name]);
  }
});

describe("a fact that matches globs", () => {
  const layerWith = (more: object = {}) => ({
    values: { small: { type: "string[]", default: ["*-mini"] } },
    facts: { isSmall: { type: "boolean", from: "model.slug", matches: "values.small", ...more } },
    rules: [
      {
        name: "small",
        phase: "admission",
        locked: true,
        conditions: { fact: "isSmall", operator: "equal", value: true },
        event: { type: "deny" },
      },
    ],
  });

  test("lets steps share a plan only where it comes out the same", async () => {
    const planner = await createPlanner({ rules: ["portable", layerWith()] });
    const s = prepareCatalog([{ name: "get" }]);
    const planFor = (slug?: string) => planner.plan({ model: { slug }, mcp: { s } });
    const plans = [await planFor("a"), await planFor(), await planFor("a-mini"), await planFor("b-mini")];
    expect(plans.map((plan) => [plans.indexOf(plan), plan.entries[0].denied])).toEqual([
      [0, false],
      [0, false],
      [2, true],
      [2, true],
    ]);
  });

  test("follows its globs from step to step, also where it reads a tool's definition", async () => {
    const given = layerWith({ from: "definition.name", matches: "attributes.globs" });
    const facts = { ...given.facts, "attributes.globs": { type: "string[]" } };
    const [planner, s] = [
      await createPlanner({ rules: ["portable", { ...given, facts }] }),
      prepareCatalog([{ name: "a" }, { name: "b" }]),
    ];
    for (const name of ["a", "b"]) {
      const plan = await planner.plan({ mcp: { s }, attributes: { globs: [name] } });
      expect(plan.entries.filter(({ denied }) => denied)).toMatchObject([{ name }]);
    }
  });

  test("is held by a lock, with its globs", async () => {
    const rules = ["portable", layerWith()];
    await expect(createPlanner({ rules, toggles: { values: { small: [] } } })).rejects.toThrow(/lock/);
    await expect(createPlanner({ rules: [...rules, { values: { small: [] } }] })).rejects.toThrow(/lock/);
  });

  test.each([{ type: "string" }, { matches: "model.slug" }, { from: "arguments.id" }, { matches: "calledTools" }])(
    "cannot be declared with %j",
    async (more) => {
      await expect(createPlanner({ rules: ["portable", layerWith(more)] })).rejects.toThrow('"matches" goes with');
    },
  );
});
