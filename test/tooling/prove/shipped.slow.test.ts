import { existsSync, readdirSync } from "node:fs";
import { createPlanner, prove } from "../../../src";
import { shippedPacks } from "../../../src/runtime/planner/load/shipped";

// An invariant cannot speak of results, so the recipe that only redacts has none.
const RECIPES = readdirSync("examples")
  .filter((name) => name !== "mask-secrets")
  .map((name) => `examples/${name}`)
  .filter((path) => existsSync(`${path}/pack.json`));
const unproved = ({ invariants }: any) =>
  invariants.flatMap(({ name, result }: any) => (result === "proved" ? [] : `${result} ${name}`));

test.each(shippedPacks())("the invariants of %s are proved", async (pack) => {
  const proofs = await prove({ rules: pack });
  expect(proofs.invariants.length).toBeGreaterThanOrEqual(3);
  expect(unproved(proofs)).toEqual([]);
});

test.each(RECIPES)("%s has invariants that are proved with its rules, and refuted without them", async (recipe) => {
  const { policy } = (await createPlanner({ rules: recipe })).snapshot;
  const own = <T extends { place: any }>(items: Iterable<T>) => [...items].filter(({ place }) => !place.layer.shipped);
  expect(unproved(await prove({ rules: recipe }))).toEqual([]);
  const refuted = own(policy.invariants).map(({ name }) => `refuted ${name}`);
  expect(refuted).not.toEqual([]);
  // The rules that add labels stay, because they are part of what an invariant claims.
  const enforcing = own(policy.rules.values()).filter(({ event }) => event.type !== "label");
  // A `register` rule only adds a tool, so it stays enabled and loses its condition instead.
  const rules = enforcing.map(({ name, phase, event: { type, params } }) => {
    return { name, phase, conditions: { all: [] }, event: { type, params }, enabled: type === "register" };
  });
  expect(unproved(await prove({ rules: [recipe, { rules }] }))).toEqual(refuted);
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
  expect(unproved(await prove({ rules: [pack, without], toggles }))).toEqual([`refuted ${invariant}`]);
});
