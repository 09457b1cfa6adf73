import { diff } from "../../src/authoring/diff/diff";
import { diffMarkdown } from "../../src/authoring/diff/report";
import { PolicyStore } from "../../src/policy/store";
import { deny, is, layer, listed, planWith, server } from "../support/plans";

const release = (rules: string[], toggles = {}) => new PolicyStore(rules, [toggles]).release;
const facts = {
  "attributes.role": { type: "string", default: "", description: "The role." },
  "attributes.level": { type: "number", default: 0, description: "The level." },
};
const policy = (level: number) => [
  "portable",
  layer(
    [
      deny(
        "acme/juniors",
        is("attributes.role", "ops"),
        is("attributes.level", level, "lessThan"),
        is("tool.key", "db/drop_*", "glob"),
      ),
    ],
    { facts },
  ),
];

test("it finds a boundary that moved with no step given, and its example shows the change", async () => {
  const [before, after] = [policy(5), policy(4)];
  const { effects, coverage } = await diff(release(before), release(after));
  expect(new Set(effects.map(({ direction, rule }) => `${direction} ${rule}`))).toEqual(
    new Set(["widened acme/juniors"]),
  );
  const { example } = effects.find(({ gained }) => gained.includes("listed"))!;
  expect(example).toMatchObject({ attributes: { role: "ops", level: 4 } });
  expect(listed(await planWith(before, example))).toEqual([]);
  expect(listed(await planWith(after, example))).toEqual([expect.stringMatching(/^db\/drop_/)]);
  expect(coverage).toMatchObject({ changedRules: ["acme/juniors"], notExercised: [] });
});

test("equal stacks differ in nothing", async () => {
  expect((await diff(release(policy(5)), release(policy(5)))).effects).toEqual([]);
});

test("it compares toggles: a deny, a feature and a rule", async () => {
  const narrowed = async (rules: string[], before: object, after: object) =>
    (await diff(release(rules, before), release(rules, after))).effects
      .filter(({ direction }) => direction === "narrowed")
      .flatMap(({ tools }) => tools);
  expect(await narrowed(["portable"], {}, { deny: ["crm/erase"] })).toContain("crm/erase");
  expect(await narrowed([], {}, { features: { view_image: false } })).toContain("functions.view_image");
  expect(await narrowed(policy(5), { rules: { "acme/juniors": false } }, {})).toContainEqual(
    expect.stringMatching(/^db\/drop_/),
  );
});

test("it says which changed rules the given steps never fired", async () => {
  const steps = new Map([["one.json", { mcp: { db: server("drop_all") } }]]);
  const { effects, coverage } = await diff(release(["portable"]), release(policy(5)), { steps, derive: false });
  expect([effects, coverage.notExercised]).toEqual([[], ["acme/juniors"]]);
});

test("a tool's name stays text in Markdown", async () => {
  const steps = new Map([["one.json", { mcp: { s: server("<img src=x>[a](b)") } }]]);
  const text = diffMarkdown(
    await diff(release(["portable"]), release(["portable"], { deny: ["s/*"] }), { steps, derive: false }),
  );
  expect(text).toContain("img src");
  expect(text).not.toMatch(/(?<!\\)<img|(?<!\\)\[a/);
});
