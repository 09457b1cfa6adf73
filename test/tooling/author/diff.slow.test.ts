import { diff } from "../../../src/tooling/author/diff/diff";
import { diffText } from "../../../src/tooling/author/diff/report";
import { file as written } from "../../support/files";
import { all, ask, deny, expose, is, planWith, server, taking, verdictOn } from "../../support/plans";
import { snapshot, facts, policy, file, key, over, patch, resultsOf } from "./diff-policies";

test("equal stacks differ in nothing", async () => {
  const report = await diff(snapshot(policy(5)), snapshot(policy(5)));
  expect(report.effects).toEqual([]);
  expect(diffText(report)).toMatch(
    /Proved for every step, catalog and call: nothing changes.\nCapacity that one tool frees/,
  );
});

test.each<[string, object, object]>([
  [
    "a rule that is split and renamed",
    file([deny("d", key(["a/*", "b/*"]))]),
    file([deny("e", key("a/*")), deny("f", key("b/*"))]),
  ],
  [
    "a rule that adds nothing",
    file([deny("d", key("a/*"))]),
    file([deny("d", key("a/*")), deny("e", is("tool.server", "a"))]),
  ],
  [
    "a call rule that is negated twice",
    file([ask("a", over(50))]),
    file([ask("b", { not: is("arguments.amount", 50, "lessThanInclusive") })]),
  ],
  ["a fact that nothing reads", {}, { facts }],
])("%s is proved to change nothing", async (_, before, after) => {
  expect(await resultsOf(before, after)).toEqual(["proved", "proved", "proved"]);
});

test.each<[string, object]>([
  [
    "deferring",
    file([
      expose(
        "e",
        all(key("a/*"), is("tool.exposure", "direct"), is("tool.source", "mcp"), is("toolMode", "direct")),
        "deferred",
      ),
    ]),
  ],
  ["a new description", patch({ description: "New." })],
])("%s is a change, and is proved neither to widen nor to narrow", async (_, after) => {
  expect(await resultsOf(file([]), after)).toEqual(["proved", "proved", "refuted"]);
});

test.each<[string, object, object]>([
  ["codex-0.177", {}, { deny: ["github/*"] }],
  ["codex-0.163", { deny: ["a/*"] }, { deny: ["a/*", "delete_*"], ask: ["b/*"] }],
])("in %s, more entries in the toggles are proved to widen nothing", async (pack, before, after) => {
  const { proofs } = await diff(snapshot([pack], before), snapshot([pack], after));
  expect([proofs.widened, proofs.narrowed]).toEqual([{ result: "proved" }, { result: "refuted" }]);
});

test("the example of a changed call gets the verdicts that the report names", async () => {
  const [before, after] = [50, 60].map((limit) => ["portable", written(file([ask("a", key("pay/*"), over(limit))]))]);
  const [{ example, call, note, rule: name }] = (await diff(snapshot(before), snapshot(after))).effects;
  const verdicts = [before, after].map(async (rules) =>
    verdictOn(await planWith(rules, example), call!.name, call!.arguments, call),
  );
  expect([note, name, ...(await Promise.all(verdicts))]).toEqual([
    "calls move from ask to allow",
    "a",
    "ask a",
    "allow",
  ]);
});

test("it names the tools of real catalogs, and gives each changed rule its own example", async () => {
  const before = file([deny("a", key("a/*"), is("attributes.role", "ops")), deny("b", key("b/*"))]);
  const catalogs = { a: server(taking("real", {})) };
  const { effects } = await diff(snapshot(["portable", written(before)]), snapshot(["portable", written(file([]))]), {
    catalogs,
  });
  expect(effects.map(({ rule: name, tools }) => [name, tools]).sort()).toEqual([
    ["a", ["a/tool", "a/real"]],
    ["b", ["b/tool"]],
  ]);
});

test("past the time limit nothing is proved", async () => {
  const { proofs } = await diff(snapshot(policy(5)), snapshot(policy(4)), { timeoutMs: 0.001 });
  expect(proofs.widened).toEqual({ result: "unknown", reason: expect.stringContaining("time limit") });
});

test("it compares toggles: a deny, a feature and a rule", async () => {
  const narrowed = async (rules: string[], before: object, after: object) =>
    (await diff(snapshot(rules, before), snapshot(rules, after))).effects
      .filter(({ direction }) => direction === "narrowed")
      .flatMap(({ tools }) => tools);
  expect(await narrowed(["portable"], {}, { deny: ["crm/erase"] })).toContain("crm/erase");
  expect(await narrowed([], {}, { features: { view_image: false } })).toContain("functions.view_image");
  expect(await narrowed(policy(5), { rules: { "acme/juniors": false } }, {})).toContainEqual(
    expect.stringMatching(/^db\/drop_/),
  );
});
