import { Engine } from "json-rules-engine";
import { createPlanner } from "../../../src";
import { deny, failure, is, layer, listed, numbered } from "../../support/plans";

const facts = { "attributes.tenant": { type: "string" }, "attributes.allowed": { type: "string[]", default: ["*"] } };
const rules = [
  "portable",
  layer(
    [
      deny("tenant", is("attributes.tenant", "admin", "notEqual"), is("tool.name", "t0")),
      deny("list", is("tool.key", { fact: "attributes.allowed" }, "not:glob")),
    ],
    { facts },
  ),
];
const step = (tenant: string, count = 3, allowed?: string[]) => ({
  attributes: { tenant, allowed },
  mcp: { s: numbered(count) },
});

afterEach(() => jest.restoreAllMocks());

test("a new tenant, or more tools of known classes, do not run the engine again", async () => {
  const planner = await createPlanner({ rules });
  await planner.plan(step("one"));
  const run = jest.spyOn(Engine.prototype, "run");
  expect(listed(await planner.plan(step("two", 100)))).toHaveLength(99);
  expect(run).not.toHaveBeenCalled();
  await planner.plan(step("admin"));
  expect(run).toHaveBeenCalled();
});

test("tenants that share a decision never see each other's facts or lists", async () => {
  const planner = await createPlanner({ rules });
  await planner.plan(step("first-secret", 3, ["s/t1"]));
  const plan = await planner.plan(step("second", 3, ["s/t2"]));
  expect(listed(plan)).toEqual(["s/t2"]);
  expect(plan.explain("t0").text).toContain('attributes.tenant = "second"');
  expect(JSON.stringify(plan.explain("*"))).not.toContain("first-secret");
});

test("an error while evaluating fails the plan, and is not cached", async () => {
  const planner = await createPlanner({ rules });
  jest.spyOn(Engine.prototype, "run").mockRejectedValueOnce(new Error("broken"));
  expect((await failure(planner.plan(step("one")))).message).toBe("broken");
  expect(listed(await planner.plan(step("one")))).toEqual(["s/t1", "s/t2"]);
});
