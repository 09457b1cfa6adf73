import { createPlanner } from "../../../src";
import { PolicyStore } from "../../../src/runtime/planner/load/policy-store";
import { diff } from "../../../src/tooling/author/diff/diff";
import { deny, entry, is } from "../../support/plans";
import { never, resultOf } from "../../support/proofs";

const END = "2031-01-05T09:00:00Z";
const ERASE = is("tool.key", "crm/erase");
const facts = { "attributes.tenant": { type: "string", default: "" } };
const tenant = (name: string, operator = "equal") => is("attributes.tenant", name, operator);
const guarded = (...claim: object[]) => [
  "portable",
  { facts, rules: [deny("acme/no-erase", ERASE)], invariants: [never("reachable", ERASE, ...claim)] },
];
const lifting = (scope: object) => ({ scoped: [{ name: "n", ...scope, rules: { "acme/no-erase": false } }] });
const ACME = { where: { "attributes.tenant": ["acme"] } };
const share = (percent: number) => ({ percent, by: "attributes.tenant" });

test.each([
  [ACME, [], "refuted"],
  [ACME, [tenant("acme", "notEqual")], "proved"],
  [{ where: { "attributes.teams": ["a"], "attributes.level": [3], "attributes.paid": [true] } }, [], "refuted"],
  [share(1), [], "refuted"],
  [share(0), [], "proved"],
  [{ ...share(5), until: END }, [], "refuted"],
])("an entry for %j that lifts a rule, against the claim %j: %s", async (scope, claim, result) => {
  const [rules, toggles] = [guarded(...claim), lifting(scope)];
  const found = await resultOf(rules, { toggles });
  expect(found.result).toBe(result);
  if (result !== "refuted") return;
  const { step, at, toggles: inForce = toggles } = found.example;
  for (const options of [{ toggles, now: () => new Date(at ?? 0) }, { toggles: inForce }])
    expect(entry(await (await createPlanner({ rules, ...options })).plan(step), "crm/erase").registered).toBe(true);
});

test("a deny proves nothing after it expires, or outside its share", async () => {
  const rules = ["portable", { facts, invariants: [never("reachable", ERASE, tenant("", "notEqual"))] }];
  const under = (scope: object) => resultOf(rules, { toggles: { scoped: [{ name: "n", ...scope, deny: ["*"] }] } });
  expect((await under(share(100))).result).toBe("proved");
  expect((await under(share(99))).result).toBe("refuted");
  expect((await under({ until: END })).example.at).toBe(new Date(END).toISOString());
});

test("where only the hash could break a claim, and does not, the result is unknown", async () => {
  const found = await resultOf(guarded(tenant("acme")), { toggles: lifting(share(0.001)) });
  expect(found).toMatchObject({ result: "unknown", reason: expect.stringContaining("hash") });
});

test.each([
  [share(5), share(5), []],
  [share(5), share(20), ["narrowed"]],
  [share(5), { ...share(5), name: "renamed" }, ["widened", "narrowed"]],
  [{ until: END }, { until: "2030-01-01T00:00:00Z" }, ["widened"]],
  [ACME, { where: { "attributes.tenant": ["acme", "globex"] } }, ["narrowed"]],
])("a deny that goes from %j to %j is %j, and the rest is proved", async (before, after, kinds: string[]) => {
  const [was, is] = [before, after].map(
    (scope) => new PolicyStore(["portable"], [{ scoped: [{ name: "n", ...scope, deny: ["crm/erase"] }] }]).snapshot,
  );
  const { proofs, effects } = await diff(was, is);
  for (const kind of ["widened", "narrowed"] as const)
    expect([kind, proofs[kind].result]).toEqual([kind, kinds.includes(kind) ? "refuted" : "proved"]);
  for (const effect of effects.filter(({ direction }) => kinds.includes(direction)))
    expect(effect).toMatchObject({ rule: "toggles/deny", ...("until" in after && { at: "2030-01-01T00:00:00.000Z" }) });
});
