import { diff } from "../../../src/tooling/author/diff/diff";
import { diffMarkdown, diffText } from "../../../src/tooling/author/diff/report";
import { PolicyStore } from "../../../src/runtime/planner/load/policy-store";
import { file as written } from "../../support/files";
import {
  all,
  ask,
  bind,
  deny,
  denyCall,
  expose,
  is,
  layer,
  listed,
  planWith,
  rule,
  server,
  taking,
  verdictOn,
} from "../../support/plans";

const release = (rules: string[], toggles = {}) => new PolicyStore(rules, [toggles]).snapshot;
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
  const report = await diff(release(policy(5)), release(policy(5)));
  expect(report.effects).toEqual([]);
  expect(diffText(report)).toMatch(
    /Proved for every step, catalog and call: nothing changes.\nRoom that one tool frees/,
  );
});

const TEXT = { type: "string" };
const more = {
  ...facts,
  "attributes.tenant": { ...TEXT, default: "" },
  "arguments.amount": { type: "number" },
  "arguments.path": TEXT,
  allowed: { type: "string[]", default: [], from: "values.allow.{attributes.tenant}" },
};
const file = (rules: object[], rest: object = {}) => ({ facts: more, rules, ...rest });
const key = (glob: unknown, operator = "glob") => is("tool.key", glob, operator);
const OWN = is("tool.generated", false);
const exception = {
  not: all(is("attributes.role", "ops"), is("attributes.level", 7), is("attributes.tenant", "globex")),
};
const tenants = (...globs: string[]) =>
  file([deny("d", OWN, key({ fact: "allowed" }, "not:glob"))], {
    values: { "allow.globex": { type: "string[]", default: globs } },
  });
const over = (limit: number) => is("arguments.amount", limit, "greaterThan");
const patch = (params: object, when: object = key("a/*")) => file([rule("p", "override", when, "patch", params)]);
const owner = (schema: object) => patch({ parameters: { owner: { ...TEXT, ...schema } } });
const roles = (...allowed: string[]) => ({ facts: { "attributes.role": { ...TEXT, enum: allowed } } });
const resultsOf = async (before: object, after: object) => {
  const [was, now] = [before, after].map((content) => release(["portable", written(content)]));
  const { proofs } = await diff(was, now);
  return [proofs.widened, proofs.narrowed, proofs.any].map((proof: any) => proof.reason ?? proof.result);
};

test.each<[string, object, object]>([
  ["an exception on three facts", file([deny("d", OWN)]), file([deny("d", OWN, exception)])],
  ["a tenant's longer list", tenants("a/*"), tenants("a/*", "b/get_*")],
  [
    "a second glob",
    file([deny("d", key("*/delete_*"))]),
    file([deny("d", key("*/delete_*"), key("*_prod", "not:glob"))]),
  ],
  ["a lock that goes", file([{ ...deny("d", key("a/*")), locked: true }]), file([deny("d", key("a/*"))])],
  ["a constraint that goes", owner({ const: "acme" }), file([])],
  ["a longer enum for a parameter", owner({ enum: ["a"] }), owner({ enum: ["a", "b"] })],
  ["a higher bound", owner({ maxLength: 5 }), owner({ maxLength: 6 })],
  ["a parameter that is no longer omitted", patch({ omitParameters: ["force"] }), file([])],
  ["a bind that holds for fewer", file([bind("b", "owner", "acme")]), file([bind("b", "owner", "acme", exception)])],
  ["a higher limit on calls", file([ask("a", over(50))]), file([ask("a", over(51))])],
  ["a deny that becomes an ask", file([denyCall("a", over(50))]), file([ask("a", over(50))])],
  [
    "a wider folder",
    ...(["/srv/a", "/srv"].map((folder) => file([denyCall("f", is("arguments.path", folder, "not:under"))])) as [
      object,
      object,
    ]),
  ],
  ["a caller that is let in", file([denyCall("c", OWN)]), file([denyCall("c", OWN, is("caller", "code", "notEqual"))])],
  [
    "one more domain",
    ...([["a.example"], ["a.example", "b.example"]].map((allowedDomains) =>
      patch({ allowedDomains }, is("tool.source", "hosted")),
    ) as [object, object]),
  ],
  ["a role that was refused", roles("dev"), roles("dev", "ops")],
  [
    "a rule on calls to the search tool",
    file([ask("a", is("tool.generated", true), is("tool.name", "tool_search"))]),
    file([]),
  ],
  ["an enum that goes with its fact", { facts: { "attributes.role": { ...TEXT, enum: ["dev"], default: "dev" } } }, {}],
  ["a failure that goes", file([rule("f", "settings", is("attributes.level", 3), "fail")]), file([])],
])("%s widens, and is proved to narrow nothing", async (_, before, after) => {
  const forwards = await resultsOf(before, after);
  expect([forwards, await resultsOf(after, before)]).toEqual([
    ["refuted", "proved", "refuted"],
    ["proved", "refuted", "refuted"],
  ]);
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
    "a call rule that is turned round",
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
  const { proofs } = await diff(release([pack], before), release([pack], after));
  expect([proofs.widened, proofs.narrowed]).toEqual([{ result: "proved" }, { result: "refuted" }]);
});

test("a call's example is decided as it says", async () => {
  const [before, after] = [50, 60].map((limit) => ["portable", written(file([ask("a", key("pay/*"), over(limit))]))]);
  const [{ example, call, note, rule: name }] = (await diff(release(before), release(after))).effects;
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
  const { effects } = await diff(release(["portable", written(before)]), release(["portable", written(file([]))]), {
    catalogs,
  });
  expect(effects.map(({ rule: name, tools }) => [name, tools]).sort()).toEqual([
    ["a", ["a/tool", "a/real"]],
    ["b", ["b/tool"]],
  ]);
});

test("past the time limit nothing is proved", async () => {
  const { proofs } = await diff(release(policy(5)), release(policy(4)), { timeoutMs: 0.001 });
  expect(proofs.widened).toEqual({ result: "unknown", reason: expect.stringContaining("time limit") });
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
