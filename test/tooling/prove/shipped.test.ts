import { existsSync, readdirSync } from "node:fs";
import { createPlanner, prove } from "../../../src";
import { Solver } from "../../../src/tooling/prove/solver";
import { shippedPacks } from "../../../src/runtime/planner/load/shipped";
import { casesOf, RELEASES } from "../../conformance/observe";
import { RUNS } from "../../properties/arbitraries";
import { admits, runOf } from "../../support/formulas";
import { is } from "../../support/plans";
import { never, resultOf } from "../../support/proofs";

const RECIPES = readdirSync("examples")
  .map((name) => `examples/${name}`)
  .filter((path) => existsSync(`${path}/pack.json`));
const open = ({ invariants }: any) =>
  invariants.flatMap(({ name, result }: any) => (result === "proved" ? [] : `${result} ${name}`));

test.each(shippedPacks())("the invariants of %s are proved", async (pack) => {
  const proofs = await prove({ rules: pack });
  expect(proofs.invariants.length).toBeGreaterThanOrEqual(3);
  expect(open(proofs)).toEqual([]);
});

test.each(RECIPES)("%s has an invariant, which is proved, and which its rules are needed for", async (recipe) => {
  const { policy } = (await createPlanner({ rules: recipe })).release;
  const own = <T extends { place: any }>(items: Iterable<T>) => [...items].filter(({ place }) => !place.layer.shipped);
  expect(open(await prove({ rules: recipe }))).toEqual([]);
  const [{ name }] = own(policy.invariants);
  // The house tool's rule only adds, so it is its condition that the claim needs.
  const rules = own(policy.rules.values()).map(({ name, phase, event: { type, params } }) => {
    return { name, phase, conditions: { all: [] }, event: { type, params }, enabled: type === "register" };
  });
  expect(open(await prove({ rules: [recipe, { rules }] }))).toEqual([`refuted ${name}`]);
});

const [GUARDIAN, APP_ONLY, NO_SEARCH] = [
  "guardian/gets-only-its-own-tools",
  "mcp/app-only-tools-stay-hidden",
  "web-search/disabled-is-not-listed",
];

test.each<[string, string, string, object?]>([
  ["codex-0.163", "guardian/reviewer-tools-only", GUARDIAN],
  ["portable", "guardian/reviewer-tools-only", GUARDIAN],
  ["codex-0.163", "mcp/not-for-the-model", APP_ONLY],
  ["portable", "mcp/not-for-the-model", APP_ONLY],
  ["codex-0.163", "web-search/from-config", NO_SEARCH],
  ["codex-0.163", "web-search/stays-off", NO_SEARCH],
  ["portable", "web-search/stays-off", NO_SEARCH],
  ["portable", "web-search/from-value", NO_SEARCH, { values: { webSearch: "disabled" } }],
  ["codex-0.163", "extensions/web-run-unusable", "extensions/disabled-web-run-is-out-of-reach"],
])("%s without %s is refuted", async (...[pack, rule, invariant, toggles]) => {
  const without = { disable: [rule], unlock: invariant === GUARDIAN ? [rule] : [] };
  expect(open(await prove({ rules: [pack, without], toggles }))).toEqual([`refuted ${invariant}`]);
});

test.each(["portable", "codex-0.177"])(
  "in %s, whatever the toggles, a tool that the kill switch names is never reached or called",
  async (pack) => {
    const named = {
      any: [is("tool.deniedAs", "*", "someFact:glob"), is("tool.names", { fact: "toggles.deny" }, "someFact:glob")],
    };
    for (const outcome of ["reachable", "allowed"]) {
      const claim = { invariants: [never(outcome, named)] };
      expect((await resultOf([pack, claim], { anyToggles: true })).result).toBe("proved");
      const without = { ...claim, disable: ["toggles/deny"], unlock: ["toggles/deny"] };
      expect((await resultOf([pack, without], { toggles: { deny: ["crm/*"] } })).example.tool).toContain("crm/");
    }
  },
);

test.each(Object.keys(RELEASES))("the formula of %s admits what the planner makes of recorded cases", async (pack) => {
  const planner = await createPlanner({ rules: pack, cache: false });
  const cases = casesOf(pack).filter(({ expect }) => !expect.error);
  await Solver.use(60_000, async (solver) => {
    for (let turn = 0; turn < Math.ceil(RUNS.numRuns / 10); turn++) {
      const { id, step } = cases[((RUNS.unhashed + turn) * 7919) % cases.length];
      const [plan, run] = [await planner.plan(step), runOf(planner.release)];
      solver.reset();
      for (const index of new Set([
        turn % plan.entries.length,
        plan.entries.length - 1 - ((turn >> 1) % plan.entries.length),
      ])) {
        const { key } = plan.entries[index] ?? {};
        if (key) expect([id, key, await admits(solver, run, plan, index)]).toEqual([id, key, true]);
      }
    }
  });
});
