import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createPlanner } from "../../../src";
import type { Policy } from "../../../src/core/policy/model";
import { inspectPolicy, loadPolicy } from "../../../src/runtime/planner/load/load";
import { shippedPacks } from "../../../src/runtime/planner/load/shipped";
import { check } from "../../../src/tooling/author/check";
import { referenceOf } from "../../../src/tooling/author/reference";
import { checkMarked } from "../../support/diagnostics";
import { file, folder, ROOT } from "../../support/files";
import { all, deny, entry, failure, is, layer, listed, numbered, planWith, rule, server } from "../../support/plans";

const INTERNAL_NAME = /\b(base|portable|portable-gateway|coding-agent|codex-0\.\d+)\.[a-z]/;
const pack = (manifest: object, rules: object[] = []) =>
  folder({ "pack.json": { files: ["rules.json"], ...manifest }, "rules.json": { rules } });
const errorsOf = (...stack: string[]) => inspectPolicy(stack).diagnostics;

describe("a name collision is a load error at the name, and says what to rename:", () => {
  const named = (name: string) => `{ "name": ‸"${name}", "conditions": { "all": [] }, "event": { "type": "ask" } }`;
  const RESERVED = 'Names that start with "portable." belong to the shipped pack "portable". Rename your';

  test.each([
    [
      '"facts": { ‸"tool.tokens": { "type": "number", "from": "attributes.tokens", "replaces": true } }',
      "locked",
      'The core supplies the fact "tool.tokens", so it cannot be redeclared. Rename your fact',
    ],
    [
      `"phase": "call", "rules": [${named("toggles/ask")}]`,
      "locked",
      'The shipped pack "base" has the rule "toggles/ask", which no layer can replace. Rename your rule.',
    ],
    [
      '"facts": { ‸"portable.request.tokens": { "type": "string", "default": "", "derived": true, "replaces": true } }',
      "shadowed_name",
      `${RESERVED} fact "portable.request.tokens".`,
    ],
    ['"facts": { ‸"portable.new": { "type": "string", "from": "attributes.a" } }', "shadowed_name", `${RESERVED} fact`],
    ['"values": { ‸"portable.new": { "type": "number", "default": 1 } }', "shadowed_name", `${RESERVED} value`],
    ['"conditions": { ‸"portable.tokens-are-budgeted": { "all": [] } }', "shadowed_name", `${RESERVED} condition`],
    [`"phase": "call", "rules": [${named("portable.tokens/sum")}]`, "shadowed_name", `${RESERVED} rule`],
    [
      '"invariants": [{ "name": ‸"base.mine", "never": "listed", "conditions": { "all": [] } }]',
      "shadowed_name",
      'the shipped pack "base". Rename your invariant "base.mine".',
    ],
    [
      '"values": { ‸"tokenBudget": { "type": "number", "default": 9000 } }',
      "shadowed_name",
      `already declares the value "tokenBudget". Rename your value, or set the pack's value with "values": { "tokenBudget": 9000 }.`,
    ],
    [
      '"facts": { ‸"provider.api": { "type": "number", "default": 0 } }',
      "shadowed_name",
      'The shipped pack "base" declares the fact "provider.api" with another "type". Rename your fact, or add "replaces": true',
    ],
    ['"facts": { ‸"model.slug": { "type": "string", "from": "attributes.model" } }', "shadowed_name", 'another "from"'],
    ['"facts": { ‸"provider.api": { "type": "string", "read": "host" } }', "shadowed_name", 'another "read"'],
    ['"facts": { ‸"toolMode": { "type": "string", "from": "attributes.mode" } }', "shadowed_name", 'another "derived"'],
    [
      '"facts": { ‸"environments.ready": { "type": "number", "from": "environments", "read": "count" } }',
      "shadowed_name",
      'another "where"',
    ],
  ])("%s", async (declaration, code, message) => {
    const { diagnostics, places, marks, path } = await checkMarked({ "rules.json": `{\n${declaration} }` });
    expect(diagnostics).toMatchObject([{ severity: "error", code, message: expect.stringContaining(message) }]);
    expect(places).toEqual(marks);
    expect(await failure(createPlanner({ rules: [path] }))).toMatchObject({ code: "invalid_policy", diagnostics });
  });

  test.each([
    ["portable.mine", `${RESERVED} phase "portable.mine".`],
    ["call", 'The shipped pack "base" has a phase "call" with the scope "call". Rename your phase.'],
  ])("the phase %s", async (name, message) => {
    const { diagnostics, places, marks } = await checkMarked({
      "pack.json": `{ "extends": "portable", "unlock": ["toggles/deny", "guardian/reviewer-tools-only"],
        "phases": [{ "name": ‸"${name}", "scope": "step", "events": ["warn"] }] }`,
    });
    expect(diagnostics).toMatchObject([{ severity: "error", code: "shadowed_name", message }]);
    expect(places).toEqual(marks);
  });

  test("in a layer below the shipped pack too, where replaces cannot help", () => {
    const facts = { "sandbox.globals": { type: "string[]", from: "attributes.globals", replaces: true } };
    const below = layer([rule("toggles/ask", "call", all(), "ask")], { facts });
    expect(errorsOf(below, "portable").map(({ message }) => message)).toEqual([
      expect.stringMatching(/"sandbox.globals" with another "from". Rename your fact\.$/),
      expect.stringContaining("Rename your rule"),
    ]);
  });
});

test("diffSteps and yields are unknown keys", () => {
  for (const key of ["diffSteps", "yields"])
    expect(errorsOf("portable", pack({ [key]: [] }))).toMatchObject([
      { code: "unknown_key", message: expect.stringContaining(key) },
    ]);
});

describe("a layer may", () => {
  const mcp = { gh: server("get", "erase") };

  test("repeat the declaration of any public fact", () => {
    const { layers } = loadPolicy(["codex-0.147"]);
    const unlock = ["guardian/reviewer-tools-only"];
    const declared = layers.flatMap(({ documents }) =>
      documents.flatMap(({ value }: any) => Object.entries(value.facts ?? {})),
    );
    const facts = Object.fromEntries(declared.filter(([name]) => !INTERNAL_NAME.test(name)));
    expect(Object.keys(facts).length).toBeGreaterThan(100);
    expect(errorsOf("codex-0.147", pack({ facts, unlock }))).toEqual([]);
  });

  test("give a shipped fact another default, enum or description, and write its path out", async () => {
    const facts = {
      "model.supports_search_tool": { type: "boolean", default: true, description: "All our models can." },
      "model.slug": { type: "string", default: "ours", enum: ["ours"], from: ["model.slug"], read: "value" },
      "features.apps": { type: "boolean", default: false, from: "config.features.apps", read: "flag" },
    };
    expect(listed(await planWith(["portable", file({ facts })], { mcp }))).toEqual(["functions.tool_search"]);
  });

  test("redefine a public fact with replaces, for the shipped rules too", async () => {
    const facts = { "model.supports_search_tool": { type: "boolean", from: "attributes.search", replaces: true } };
    const plan = await planWith(["portable", file({ facts })], { mcp, attributes: { search: true } });
    expect(listed(plan)).toEqual(["functions.tool_search"]);
  });

  test("redefine a fact that a lock reads only with unlock", () => {
    const facts = { "session.source": { type: "string", default: "user", from: "attributes.source", replaces: true } };
    expect(errorsOf("portable", pack({ facts }))).toMatchObject([{ code: "locked" }]);
    expect(errorsOf("portable", pack({ facts, unlock: ["guardian/reviewer-tools-only"] }))).toEqual([]);
  });

  test("not redefine a fact by unlocking a rule that does not read it", () => {
    const facts = { "model.slug": { type: "string", from: "attributes.model" } };
    expect(errorsOf("portable", pack({ facts, unlock: ["toggles/deny"] }))).toMatchObject([{ code: "shadowed_name" }]);
  });

  test("replace a public rule, and set a value", async () => {
    const own = layer([deny("mcp/disabled", is("tool.key", "gh/erase"))], { values: { tokenBudget: 9000 } });
    expect(entry(await planWith(["portable", own], { mcp }), "gh/erase").reason.rule).toBe("mcp/disabled");
  });

  test("replace a public condition, with a warning unless it has replaces", async () => {
    const findings = async (more: object) => {
      const conditions = { "tool-is-mcp": { ...is("tool.source", "dynamic"), ...more } };
      const { diagnostics } = await check(["portable", file({ conditions })]);
      return diagnostics.map(({ severity, code }) => `${severity} ${code}`);
    };
    expect([await findings({}), await findings({ replaces: true })]).toEqual([["warning shadowed_name"], []]);
  });

  test("use an internal name without its prefix, and the shipped rules work as before", async () => {
    const own = pack(
      {
        phases: [{ name: "recount", scope: "step", events: ["warn"], after: "wire" }],
        facts: { "request.tokens": { type: "string", from: "attributes.tokens" } },
        conditions: { "tokens-are-budgeted": is("request.tokens", "many") },
      },
      [
        rule("calls/limits", "recount", { condition: "tokens-are-budgeted" }, "warn", {
          message: "{{request.tokens}}",
        }),
      ],
    );
    const step = { mcp: { big: numbered(50) }, attributes: { tokens: "many" } };
    const plan = await planWith(["portable", own], step, { values: { tokenBudget: 500 } });
    expect(plan.warnings.map(({ rule }) => rule)).toEqual(["calls/limits", "tokens/report-server"]);
    expect(loadPolicy(["portable", own]).rules.has("base.calls/limits")).toBe(true);
  });

  test("give its own default to the facts of the step's sandbox and reserved tools, and change no shipped rule", async () => {
    const facts = {
      "sandbox.globals": { type: "string[]", default: [] },
      "provider.reserved_tools": { type: "number", default: 1000 },
    };
    const step = { mcp, model: { tool_mode: "code_mode" } };
    const request = async (...stack: string[]) => (await planWith(stack, step)).request();
    expect(await request("portable", file({ facts }))).toEqual(await request("portable"));
  });
});

describe("internal names", () => {
  const allNames = ({ facts, phases, conditions }: Policy) => [
    ...facts.keys(),
    ...phases.map(({ name }) => name),
    ...conditions.keys(),
  ];

  test.each(shippedPacks())("are all that the reference of %s leaves out", (name) => {
    const policy = loadPolicy([name]);
    const reference = referenceOf(policy);
    const shown = [
      ...[...reference.facts, ...reference.phases].map(({ name }) => name),
      ...reference.values.map(({ name }) => `values.${name}`),
      ...reference.conditions,
    ];
    const expected = allNames(policy).filter((each) => !INTERNAL_NAME.test(each));
    expect(shown.sort()).toEqual(expected.sort());
    expect(JSON.stringify(reference)).not.toMatch(INTERNAL_NAME);
  });

  test("are on no reference page, and in no editor schema", () => {
    const paths = [...shippedPacks().map((name) => `docs/reference/${name}.md`), "rules/schemas/rules.schema.json"];
    for (const path of paths)
      expect(readFileSync(join(ROOT, path), "utf8").replaceAll(".md)", ")")).not.toMatch(INTERNAL_NAME);
  });

  test.each<[string, object, object[]]>([
    ["fact", {}, [deny("r", is("portable.request.token", 1))]],
    ["fact", {}, [deny("r", is("request.tokens", 1))]],
    ["fact", {}, [deny("r", is("config.profile", true))]],
    ["condition", {}, [deny("r", { condition: "tokens-are-budgeted" })]],
    ["phase", {}, [rule("r", "recount", all(), "warn")]],
    ["phase", { phases: [{ name: "mine", scope: "step", events: [], after: "recount" }] }, []],
    ["rule", { disable: ["calls/limits"] }, []],
  ])("are not suggested for an unknown %s (%#)", (kind, manifest, rules) => {
    const errors = errorsOf("portable", pack(manifest, rules));
    expect(errors).toMatchObject([{ code: `unknown_${kind}` }]);
    expect(errors[0].suggestion ?? "").not.toMatch(INTERNAL_NAME);
  });

  test("are not suggested for a toggle, nor as the phase for an event", async () => {
    const toggles = { rules: { "calls/limits": false } };
    expect((await failure(createPlanner({ rules: "portable", toggles }))).message).not.toMatch(INTERNAL_NAME);
    const [misplaced] = errorsOf("portable", layer([rule("r", "override", all(), "drop")]));
    expect(misplaced.message).toContain('"selection"');
    expect(misplaced.message).not.toMatch(INTERNAL_NAME);
  });

  test("appear in explanations", async () => {
    const plan = await planWith("portable", { mcp: { big: numbered(50) } }, { values: { tokenBudget: 500 } });
    expect(JSON.stringify(plan.explain("big/t1"))).toContain("portable.tool.tokenBudgetFit");
  });

  test("do not include the names of an author's pack that have its prefix", () => {
    const acme = {
      name: "acme",
      facts: { "acme.plan": { type: "string", default: "", from: "attributes.plan" } },
      conditions: { "acme.is-free": is("acme.plan", "free") },
      phases: [{ name: "acme.checks", scope: "step", events: ["warn"] }],
    };
    const { facts, conditions, phases } = referenceOf(loadPolicy(["portable", pack(acme)]));
    expect([...facts, ...phases].map(({ name }) => name)).toEqual(expect.arrayContaining(["acme.plan", "acme.checks"]));
    expect(conditions).toContain("acme.is-free");
    expect(errorsOf("portable", pack(acme, [deny("r", is("acme.plam", ""))]))).toMatchObject([
      { suggestion: "acme.plan" },
    ]);
  });
});
