import { prove } from "../../../src";
import { all, ask, bind, deny, denyCall, entry, expose, is, planWith, rule } from "../../support/plans";
import { never, resultOf } from "../../support/proofs";

const TEXT = { type: "string" };
const fact = (name: string) => ({ fact: name });
const not = (condition: object) => ({ not: condition });
const MCP = is("tool.source", "mcp");
const key = (glob: unknown) => is("tool.key", glob, "glob");

const BASE = {
  facts: {
    role: { ...TEXT, enum: ["dev", "ops", "guest"], from: "attributes.role" },
    level: { type: "number", default: 0, from: "attributes.level" },
    tenant: { ...TEXT, default: "", from: "attributes.tenant" },
    sameTenant: { ...TEXT, default: "", from: "attributes.tenant" },
    hasTenant: { type: "boolean", from: "attributes.tenant", read: "present" },
    groups: { type: "string[]", default: [], from: "attributes.groups" },
    groupCount: { type: "number", from: "attributes.groups", read: "count" },
    quota: { type: "number", default: 0, from: "attributes.quotas.{tenant}" },
    acmeQuota: { type: "number", default: 0, from: "attributes.quotas.acme" },
    isOld: { type: "boolean", from: "model.slug", matches: "values.old" },
    remotes: { type: "number", from: "environments", read: "count", where: { remote: true } },
    readyRemotes: { type: "number", from: "environments", read: "count", where: { remote: true, ready: [true, null] } },
    risk: { type: "number", default: 0, derived: true },
    sawWriter: { type: "boolean", default: false, derived: true },
    writers: { type: "number", default: 0, derived: true },
    prefix: { ...TEXT, default: "", derived: true },
    "arguments.owner": TEXT,
    "arguments.amount": { type: "number", default: 0 },
    "arguments.path": TEXT,
    "arguments.url": TEXT,
    host: { ...TEXT, from: "arguments.url", read: "host" },
  },
  values: { old: { type: "string[]", default: ["gpt-3*"] } },
  phases: [
    { name: "score", scope: "step", after: "settings", events: ["setFact", "tally"] },
    { name: "survey", scope: "tool", before: "override", events: ["setFact", "tally"] },
  ],
};
const stack = (rules: object[], invariant: object, pack = "portable") => [
  pack,
  { ...BASE, rules, invariants: [invariant] },
];

const locked = (each: object) => ({ ...each, locked: true });
const score = (name: string, when: object, amount: unknown) =>
  rule(name, "score", when, "tally", { into: "risk", amount });
const WRITES = all(is("tool.readOnly", false), is("tool.generated", false));
const SURVEY = [
  rule("saw", "survey", all(MCP, WRITES), "setFact", { fact: "sawWriter", value: true }),
  expose("hide", is("sawWriter", true), "hidden"),
];
const RISKS = [
  score("a", is("role", "guest"), 2),
  score("b", is("level", 5, "lessThan"), 2),
  deny("d", is("risk", 3, "greaterThan")),
];
const hasOwner = is("tool.parameters", "owner", "contains");

// Each row has rules, an invariant that they guarantee, and a similar invariant that they do not.
describe.each<[string, object[], object, object]>([
  [
    "an enum",
    [deny("d", is("role", "dev", "notEqual"))],
    never("reachable", is("role", ["ops", "guest"], "in")),
    never("reachable", is("role", "ops", "notEqual")),
  ],
  [
    "the rest of an enum",
    [deny("d", is("role", ["ops", "guest"], "in"))],
    never("reachable", is("role", "dev", "notEqual")),
    never("reachable", is("role", "guest", "notEqual")),
  ],
  [
    "a fraction",
    [deny("d", is("level", 4, "lessThanInclusive"))],
    never("listed", is("level", 4, "lessThan")),
    never("listed", is("level", 5, "lessThan")),
  ],
  [
    "a huge number",
    [deny("d", is("level", 1e300, "greaterThan"))],
    never("listed", is("level", 2e300)),
    never("listed", is("level", 1e-300, "greaterThan")),
  ],
  [
    "a glob inside a glob",
    [deny("d", key("*/delete_*"))],
    never("reachable", MCP, is("tool.rawName", "delete_?*_prod", "glob")),
    never("reachable", key("*delete_*")),
  ],
  [
    "globs that cover one between them",
    [deny("d", key(["a/?", "a/??*"]))],
    never("reachable", key("a/?*")),
    never("reachable", key("a/*")),
  ],
  [
    "a server and its keys",
    [deny("d", key("github/*"))],
    never("reachable", is("tool.server", "github")),
    never("reachable", is("tool.server", "github*", "glob")),
  ],
  [
    "a key with two slashes",
    [deny("d", is("tool.server", "github"))],
    never("reachable", MCP, is("tool.key", "github/push")),
    never("reachable", MCP, key("github/*")),
  ],
  [
    "a character outside the Basic Multilingual Plane",
    [deny("d", is("tenant", "??*", "glob"))],
    never("listed", is("tenant", "😀😀")),
    never("listed", is("tenant", "😀")),
  ],
  [
    "facts that share a path",
    [deny("d", is("hasTenant", true))],
    never("listed", is("sameTenant", "a")),
    never("listed", is("sameTenant", "")),
  ],
  [
    "a fact in a path",
    [deny("d", is("quota", 5, "greaterThan"))],
    never("listed", is("tenant", "acme"), is("acmeQuota", 6)),
    never("listed", is("acmeQuota", 6)),
  ],
  [
    "two facts compared",
    [deny("d", is("tool.server", fact("tenant"), "notEqual"))],
    never("listed", is("tenant", "a"), is("tool.server", "b")),
    never("listed", is("tenant", "a*", "glob"), is("tool.server", "*b", "glob")),
  ],
  [
    "a list",
    [deny("d", is("groups", "ext-*", "someFact:glob"))],
    never("listed", is("groups", ["ext-a", "ext-b"], "someValue:contains")),
    never("listed", is("groups", "ext-*", "everyFact:glob")),
  ],
  [
    "a list and its count",
    [deny("d", is("groupCount", 0, "greaterThan"))],
    never("listed", is("groups", "a", "contains")),
    never("listed", is("groups", "a", "doesNotContain")),
  ],
  [
    "a list of globs",
    [deny("d", is("tool.key", fact("groups"), "notIn"))],
    never("listed", not(key(fact("groups")))),
    never("listed", is("groupCount", 3), key(fact("groups"))),
  ],
  [
    "globs from the step",
    [deny("d", not(key(fact("groups"))))],
    never("listed", is("groupCount", 0)),
    never("listed", is("tool.key", fact("groups"), "notIn")),
  ],
  [
    "counts that overlap",
    [deny("d", is("remotes", 1, "greaterThan"))],
    never("listed", is("readyRemotes", 2)),
    never("listed", is("remotes", 1), is("readyRemotes", 0)),
  ],
  [
    "matches",
    [deny("d", is("isOld", true))],
    never("listed", is("model.slug", "gpt-3.5*", "glob")),
    never("listed", is("model.slug", "gpt-*", "glob")),
  ],
  ["a sum", RISKS, never("listed", is("role", "guest"), is("level", 1)), never("listed", is("role", "guest"))],
  [
    "a template",
    [
      rule("t", "score", all(), "setFact", { fact: "prefix", value: "{{tenant}}/*" }),
      deny("d", not(key(fact("prefix")))),
    ],
    never("listed", is("tenant", "a"), key("b/*")),
    never("listed", is("tenant", "a"), key("*b")),
  ],
  ["a fact that the tool itself sets", SURVEY, never("reachable", MCP, WRITES), never("reachable", MCP)],
  [
    "a fact that only another tool could set",
    [...SURVEY.slice(0, 1), deny("d", WRITES), expose("e", is("sawWriter", true), "deferred")],
    never("searchable", MCP, is("tool.exposedIn", "override")),
    never("searchable", MCP),
  ],
  ["a pin", [rule("p", "override", key("a/*"), "pin")], never("searchable", key("a/*")), never("nested", key("a/*"))],
  [
    "priority",
    [{ ...expose("show", is("role", "ops"), "direct"), priority: 2 }, expose("hide", MCP, "hidden")],
    never("reachable", MCP, is("role", "dev")),
    never("reachable", MCP),
  ],
  [
    "a lock that wins",
    [{ ...expose("show", all(), "direct"), priority: 2 }, locked(expose("hide", MCP, "hidden"))],
    never("reachable", MCP),
    never("reachable"),
  ],
  [
    "a locked name",
    [locked(deny("d", is("tool.id", "mcp__a.b")))],
    never("reachable", is("tool.key", "a/b"), MCP),
    never("reachable", is("tool.server", "a")),
  ],
  [
    "a name that a prefix changes",
    [deny("d", is("tool.namespace", "mcp__a"))],
    never("reachable", is("tool.id", "mcp__a.b"), MCP),
    never("reachable", is("tool.server", "a")),
  ],
  [
    "a name that a hash changes",
    [deny("d", is("tool.name", "drop"))],
    never("reachable", is("tool.id", "functions.drop")),
    never("reachable", is("tool.key", "github/drop")),
  ],
  [
    "a size",
    [rule("big", "registration", is("tool.tokens", 500, "greaterThan"), "drop")],
    never("listed", is("tool.tokens", 600, "greaterThan")),
    never("listed", is("tool.tokens", 400, "greaterThan")),
  ],
  [
    "an overflow",
    [],
    never("nested", is("toolMode", "direct")),
    never("searchable", MCP, is("model.supports_search_tool", false), is("toolMode", "direct")),
  ],
  [
    "the search tool",
    [deny("d", is("role", "guest"), is("tool.generated", false))],
    never("listed", is("role", "guest"), is("tool.name", "tool_search")),
    never("listed", is("tool.id", "functions.tool_search"), is("tool.generated", true)),
  ],
  [
    "a call rule",
    [ask("a", is("arguments.amount", 50, "greaterThan"))],
    never("allowed", is("arguments.amount", 51, "greaterThanInclusive")),
    never("allowed", is("arguments.amount", 50, "greaterThanInclusive")),
  ],
  [
    "a caller",
    [denyCall("d", is("caller", "model"))],
    never("allowed", is("caller", "model")),
    never("allowed", is("caller", "code")),
  ],
  [
    "the host",
    [expose("hide", MCP, "hidden")],
    never("allowed", MCP, is("caller", "host", "notEqual")),
    never("allowed", MCP),
  ],
  [
    "a bound argument",
    [bind("b", "owner", fact("tenant"))],
    never("allowed", hasOwner, is("arguments.owner", fact("tenant"), "notEqual")),
    never("allowed", is("arguments.owner", fact("tenant"), "notEqual")),
  ],
  [
    "an omitted argument",
    [rule("o", "override", MCP, "patch", { omitParameters: ["amount"] })],
    never("allowed", MCP, is("arguments.amount", 7)),
    never("allowed", is("arguments.amount", 7)),
  ],
  [
    "a folder",
    [denyCall("d", is("arguments.path", "/srv/a", "not:under"))],
    never("allowed", is("arguments.path", "/etc", "under")),
    never("allowed", is("arguments.path", "/srv/a/b", "not:under")),
  ],
  [
    "a glob in place of a folder",
    [denyCall("d", is("arguments.path", "/srv/*", "not:glob"))],
    never("allowed", is("arguments.path", "/etc/passwd")),
    never("allowed", is("arguments.path", "/etc", "under")),
  ],
  [
    "a glob in place of a host",
    [denyCall("d", is("arguments.url", "https://a.example*", "not:glob"))],
    never("allowed", is("arguments.url", "https://b.example/")),
    never("allowed", is("host", "*.test", "glob")),
  ],
  [
    "a history",
    [denyCall("d", is("calledTools", "fs/*", "someFact:glob"))],
    never("allowed", is("calledTools", "fs/read", "contains")),
    never("allowed", is("calledTools", "*/read", "someFact:glob")),
  ],
  [
    "a hosted tool",
    [ask("a", is("tool.source", "hosted"), is("role", "guest"))],
    never("allowed", is("tool.source", "hosted"), is("role", "guest")),
    never("allowed", is("tool.source", "hosted")),
  ],
])("%s", (_, rules, holds, fails) => {
  test("the true invariant is proved, and the false one is refuted", async () => {
    const { invariants } = await prove({
      rules: [
        "portable",
        {
          ...BASE,
          rules,
          invariants: [
            { ...holds, name: "holds" },
            { ...fails, name: "fails" },
          ],
        },
      ],
    });
    expect(invariants.slice(-2).map((each: any) => each.reason ?? each.result)).toEqual(["proved", "refuted"]);
  });
});

test("a counterexample is minimal, and the planner agrees with it", async () => {
  const rules = stack(
    [deny("d", is("role", "guest"), key("*/delete_*"))],
    never("listed", is("role", "guest"), WRITES),
  );
  const { example, explanation } = await resultOf(rules);
  expect(example).toEqual({
    step: { attributes: { role: "guest" }, mcp: { server: { tools: [{ name: "tool" }] } } },
    tool: "server/tool",
  });
  expect(entry(await planWith(rules as any, example.step), example.tool).listed).toBe(true);
  expect(explanation).toContain("listing/direct");
});

test("a call to a pack's tool has the arguments that its schema requires", async () => {
  const rules = stack(
    [],
    never("allowed", is("tool.source", "builtin"), is("tool.name", "exec_command")),
    "codex-0.163",
  );
  const { step, call } = (await resultOf(rules)).example;
  expect(await (await planWith(rules as any, step)).authorize(call)).toMatchObject({
    decision: "allow",
    arguments: { cmd: expect.any(String) },
  });
});

test("an invariant that depends on a hash is unknown, with the reason, and never proved", async () => {
  const found = await resultOf(stack([], never("listed", is("tool.fingerprint", "get: d.AAAAAAAAAAAAAAAAAAAAAA"))));
  expect(found).toMatchObject({ result: "unknown", reason: expect.stringContaining("a hash") });
});

test("an invariant that only a larger catalog could break is unknown, and never proved", async () => {
  const rules = [
    rule("n", "survey", MCP, "tally", { into: "writers" }),
    expose("e", is("writers", 5000, "lessThan"), "hidden"),
  ];
  const found = await resultOf(stack(rules, never("reachable", MCP, is("provider.api", "anthropic"))));
  expect(found).toMatchObject({
    result: "unknown",
    reason: expect.stringContaining('"n" sets "writers" from other tools too'),
  });
});

test("past the time limit the result is unknown", async () => {
  const found = await resultOf(stack([deny("d", key("a/*"))], never("listed", key("a/b*"))), { timeoutMs: 0.001 });
  expect(found).toMatchObject({ result: "unknown", reason: expect.stringContaining("time limit") });
});

describe("toggles", () => {
  const claim = never("reachable", MCP, is("tool.server", "a"));

  test("apply as they are given", async () => {
    const off = { toggles: { rules: { d: false } } };
    expect((await resultOf(stack([deny("d", key("a/*"))], claim), off)).result).toBe("refuted");
    expect((await resultOf(stack([], claim), { toggles: { deny: ["a/*"] } })).result).toBe("proved");
  });

  test("arbitrary toggles may switch a rule off, but not a locked one", async () => {
    const anyToggles = true;
    expect((await resultOf(stack([deny("d", key("a/*"))], claim), { anyToggles })).example.toggles).toEqual({
      rules: { d: false },
    });
    expect((await resultOf(stack([locked(deny("d", key("a/*")))], claim), { anyToggles })).result).toBe("proved");
  });

  test("arbitrary toggles may set a value", async () => {
    const rules = stack(
      [deny("d", is("isOld", true)), locked(deny("e", is("model.slug", "gpt-3")))],
      never("listed", is("isOld", true), is("model.slug", "a")),
    );
    expect((await resultOf(rules)).result).toBe("proved");
    expect((await resultOf(rules, { anyToggles: true })).example.toggles).toMatchObject({
      values: { old: [expect.any(String)] },
    });
  });
});

test("concurrent proofs do not disturb each other", async () => {
  const results = await Promise.all(
    ["a/b", "b/a", "a/c"].map((name) => resultOf(stack([deny("d", key("a/*"))], never("listed", key(name))))),
  );
  expect(results.map(({ result }) => result)).toEqual(["proved", "refuted", "proved"]);
});
