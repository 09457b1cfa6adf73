// Each test first shows json-rules-engine's own behaviour, then that it cannot reach a plan.
import { Engine } from "json-rules-engine";
import { createPlanner } from "../../../src";
import { all, deny, entry, expose, failure, is, layer, listed, numbered, planWith, server } from "../../support/plans";

const ticks = async (count: number) => {
  for (let tick = 0; tick < count; tick++) await undefined;
};
const fires = async (conditions: any, facts: object) =>
  (await new Engine([{ conditions, event: { type: "x" } }]).run(facts)).events.length > 0;

test("overlapping runs skip rules on one Engine, and never in a planner", async () => {
  const engine = new Engine(
    [3, 2, 1].map((priority) => ({ priority, conditions: all(is("a", 1)) as any, event: { type: "x" } })),
  );
  const raw = await Promise.all(Array.from({ length: 50 }, (_, n) => ticks(n * 3).then(() => engine.run({ a: 1 }))));
  expect(raw.some(({ events }) => events.length < 3)).toBe(true);

  const rules = [
    "portable",
    layer([3, 2, 1].map((priority) => ({ ...deny(`r${priority}`, is("tool.name", `t${priority}`)), priority }))),
  ];
  for (const cache of [true, false]) {
    const planner = await createPlanner({ rules, cache });
    const plans = await Promise.all(
      Array.from({ length: 30 }, (_, n) => ticks(n * 7).then(() => planner.plan({ mcp: { s: numbered(4) } }))),
    );
    expect(new Set(plans.flatMap(listed))).toEqual(new Set(["s/t0"]));
  }
});

test("events of equal priority come in completion order, and apply in file order", async () => {
  const [slow, quick] = [all(all(all(all(is("tool.name", "a"))))), all(is("tool.name", "a"))];
  const { events } = await new Engine(
    [slow, quick].map((conditions: any, index) => ({ conditions, event: { type: `${index}` } })),
  ).run({ "tool.name": "a" });
  expect(events.map(({ type }) => type)).toEqual(["1", "0"]);

  const plan = await planWith(
    ["portable", layer([expose("slow", slow, "hidden"), expose("quick", quick, "deferred")])],
    { mcp: { s: server("a") } },
  );
  expect(entry(plan, "s/a").exposure).toBe("hidden");
});

test.each([
  ["an empty any holds", { any: [] }, "empty_any"],
  ["in with a string matches a substring", all(is("tool.server", "github", "in")), "in_with_string"],
  ["a mistyped path with notEqual fires", all({ ...is("tool", true, "notEqual"), path: "$.readonly" }), "json_path"],
  [
    "an unknown operator throws only when reached",
    { any: [{ ...is("tool.server", "git"), priority: 2 }, is("tool.server", "x", "equals")] },
    "unknown_operator",
  ],
])("%s, and is refused at load", async (_, conditions, code) => {
  expect(await fires(conditions, { "tool.server": "git", tool: { readOnly: true } })).toBe(true);
  const { diagnostics } = await failure(createPlanner({ rules: [layer([deny("r", conditions)])] }));
  expect(diagnostics).toContainEqual(expect.objectContaining({ code }));
});
