import fc from "fast-check";
import { mapValues } from "lodash";
import { createPlanner, prepareCatalog, type Planner } from "../../src";
import { indexedComparator } from "../../src/core/engine/evaluate/cached/list-operators";
import { createEngine } from "../../src/core/policy/operators";
import { matchesAny } from "../../src/util/glob";
import { all, APIS, is, layer, numbered, rule, server, tool } from "../support/plans";
import { RUNS } from "./arbitraries";

const some = fc.constantFrom;
const partly = (model: Record<string, fc.Arbitrary<unknown>>) =>
  fc.record(model, { requiredKeys: [], noNullPrototype: true });

const facts = {
  "attributes.tenant": { type: "string", default: "acme" },
  "attributes.strict": { type: "boolean", default: false },
  "attributes.allowed": { type: "string[]", default: ["*"] },
  "tenant.blocked": { type: "boolean", from: "attributes.tenants.{attributes.tenant}.blocked" },
  "server.trust": { type: "number", default: 0, from: "attributes.trust.{tool.server}" },
  "tool.risk": { type: "string", from: "attributes.risk.{tool.rawName}" },
  "tool.flagged": { type: "boolean", default: false, derived: "tool" },
};
const leaf = some(
  is("attributes.strict", true),
  is("tenant.blocked", true),
  is("server.trust", 1, "lessThan"),
  is("tool.risk", "high"),
  is("tool.key", { fact: "attributes.allowed" }, "not:glob"),
  is("tool.rawName", ["t1", "a-b"], "in"),
  is("tool.id", "*_b*", "glob"),
  is("tool.readOnly", true),
  is("tool.server", "big"),
  is("tool.flagged", true),
  is("tool.exposure", "deferred"),
);
const condition = fc.oneof(
  leaf,
  fc.tuple(leaf, leaf).map((pair) => all(...pair)),
  fc.tuple(leaf, leaf).map(([a, b]) => ({ any: [a, { not: b }] })),
);
const event = some<any[]>(
  ["admission", "deny"],
  ["override", "pin"],
  ["override", "setExposure", { exposure: "deferred" }],
  ["override", "patch", { description: "For {{attributes.tenant}}." }],
  ["override", "patch", { description: "{{tool.key}} is {{tool.exposure}}." }],
  ["override", "warn", { message: "{{tool.server}} has the trust {{server.trust}}." }],
  ["registration", "drop", { warn: true }],
);
const flag = rule("flag", "selection", is("tool.rawName", "t?", "glob"), "setFact", {
  fact: "tool.flagged",
  value: true,
});
const rules = fc
  .array(fc.tuple(condition, event), { minLength: 1, maxLength: 4 })
  .map((pairs) => pairs.map(([when, [phase, type, params]], index) => rule(`r${index}`, phase, when, type, params)));

const CATALOGS = {
  big: numbered(18),
  "a-b": server("a-b", "a_b", tool("read", { annotations: { readOnlyHint: true } })),
  a_b: server("a-b"),
  down: { status: "failed" as const, tools: [] },
};
const PREPARED = mapValues(CATALOGS, (catalog) => prepareCatalog(catalog));
const everyRisk = Object.fromEntries(
  [...Object.values(CATALOGS).flatMap(({ tools }) => tools as any[]), tool("tool_search"), tool("exec")].map(
    ({ name }) => [name, "low"],
  ),
);

const change = partly({
  provider: fc.record({ api: some(...APIS) }),
  model: partly({ supports_search_tool: fc.boolean(), tool_mode: some("direct", "code_mode") }),
  config: some(
    { mcp_servers: { "a-b": { disabled_tools: ["a_b"] } } },
    { mcp_servers: { big: { disabled_tools: ["t1"] } } },
  ),
  loadedTools: some(["big/t2"]),
  servers: some(["big", "a-b", "a_b"], ["big", "down"]),
});
const attribute = some(
  { tenant: "globex" },
  { tenant: "" },
  { strict: true },
  { allowed: ["big/t1*", "down/*"] },
  { trust: { big: 2 } },
  { trust: { big: NaN } },
  { risk: { ...everyRisk, t3: "high" } },
  { risk: { t0: 7 } },
  { unread: "secret" },
);

function stepOf({ servers = ["big", "a-b"], ...rest }: any, attributes: object, catalogs: any) {
  const tenants = { acme: { blocked: false }, globex: { blocked: true } };
  return {
    ...rest,
    attributes: { tenants, risk: everyRisk, ...attributes },
    mcp: Object.fromEntries(servers.map((name: string) => [name, catalogs[name]])),
  };
}

const outcome = (planner: Planner, step: object) =>
  planner.plan(step).then(
    (plan) => JSON.parse(JSON.stringify([plan, plan.explain("*")])),
    (error) => [error.code, error.message],
  );

test("with or without the cache, steps that differ a little get the same plan, explanation or error", () =>
  fc.assert(
    fc.asyncProperty(
      rules,
      change,
      fc.array(fc.tuple(fc.option(change), attribute), { minLength: 3, maxLength: 3 }),
      async (own, first, others) => {
        const stack = ["portable", layer([flag, ...own], { facts })];
        const [cached, uncached] = await Promise.all(
          [true, false].map((cache) => createPlanner({ rules: stack, cache })),
        );
        const steps = [[first, {}], ...others.map(([other, attributes]) => [other ?? first, attributes])];
        const expected: unknown[] = [];
        for (const [step, attributes] of steps)
          expected.push(await outcome(uncached, stepOf(step, attributes!, CATALOGS)));
        for (let round = 0; round < 3; round++) {
          for (const [index, [step, attributes]] of steps.entries())
            expect(await outcome(cached, stepOf(step, attributes!, PREPARED))).toEqual(expected[index]);
        }
      },
    ),
    { ...RUNS, numRuns: Math.ceil(RUNS.numRuns / 6) },
  ));

test("looking an item up in a list gives what the library's scan of it gives", () => {
  const text = fc.string({ unit: some("a", "b", "*", "?", "😀"), maxLength: 4 });
  const { operators } = createEngine() as any;
  const ofValue = [
    "in",
    "notIn",
    "glob",
    "not:glob",
    "someValue:equal",
    "everyValue:notEqual",
    "someValue:glob",
    "everyValue:not:glob",
    "swap:contains",
  ];
  const ofFact = [
    "contains",
    "doesNotContain",
    "someFact:equal",
    "everyFact:notEqual",
    "someFact:swap:glob",
    "not:someFact:equal",
  ];
  fc.assert(
    fc.property(text, fc.array(text, { maxLength: 30 }), (item, list) => {
      for (const name of ofValue)
        expect(indexedComparator(name).evaluate(item, list)).toBe(operators.get(name).evaluate(item, list));
      for (const name of ofFact)
        expect(indexedComparator(name).evaluate(list, item)).toBe(operators.get(name).evaluate(list, item));
      expect(indexedComparator("glob").evaluate(item, list)).toBe(matchesAny(item, list));
    }),
    { ...RUNS, numRuns: 5 * RUNS.numRuns },
  );
});
