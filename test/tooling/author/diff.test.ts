// One smoke test with the solver, and the cases that need none. The others are in the slow tier.
import { diff } from "../../../src/tooling/author/diff/diff";
import { diffMarkdown } from "../../../src/tooling/author/diff/report";
import { listed, planWith, server } from "../../support/plans";
import { snapshot, policy } from "./diff-policies";

test("it finds a boundary that moved with no step given, and its example shows the change", async () => {
  const [before, after] = [policy(5), policy(4)];
  const { effects, coverage } = await diff(snapshot(before), snapshot(after));
  expect(new Set(effects.map(({ direction, rule }) => `${direction} ${rule}`))).toEqual(
    new Set(["widened acme/juniors"]),
  );
  const { example } = effects.find(({ gained }) => gained.includes("listed"))!;
  expect(example).toMatchObject({ attributes: { role: "ops", level: 4 } });
  expect(listed(await planWith(before, example))).toEqual([]);
  expect(listed(await planWith(after, example))).toEqual([expect.stringMatching(/^db\/drop_/)]);
  expect(coverage).toMatchObject({ changedRules: ["acme/juniors"], notExercised: [] });
});

test("it says which changed rules the given steps never fired", async () => {
  const steps = new Map([["one.json", { mcp: { db: server("drop_all") } }]]);
  const { effects, coverage } = await diff(snapshot(["portable"]), snapshot(policy(5)), { steps, derive: false });
  expect([effects, coverage.notExercised]).toEqual([[], ["acme/juniors"]]);
});

test("a tool's name stays text in Markdown", async () => {
  const steps = new Map([["one.json", { mcp: { s: server("<img src=x>[a](b)") } }]]);
  const text = diffMarkdown(
    await diff(snapshot(["portable"]), snapshot(["portable"], { deny: ["s/*"] }), { steps, derive: false }),
  );
  expect(text).toContain("img src");
  expect(text).not.toMatch(/(?<!\\)<img|(?<!\\)\[a/);
});
