import { prove } from "../../../src";
import { inspectPolicy } from "../../../src/runtime/planner/load/load";
import { file, folder } from "../../support/files";
import { is, planWith, server } from "../../support/plans";
import { never } from "../../support/proofs";

const role = { type: "string", default: "", from: "attributes.role" };
const OWNER = file({
  facts: { role },
  values: { top: { type: "string", default: "boss" } },
  conditions: { guest: is("role", "guest") },
  invariants: [never("listed", { condition: "guest" }, is("role", { fact: "values.top" }, "notEqual"))],
});
const pack = (content: object) => folder({ "pack.json": content });
const codes = (...layers: string[]) => inspectPolicy(["portable", ...layers]).diagnostics.map(({ code }) => code);

test.each([
  { invariants: [never("nested")] },
  { disable: ["claim"] },
  { facts: { role: { ...role, from: "attributes.other" } } },
  { conditions: { guest: is("role", "nobody") } },
  { values: { top: "guest" } },
])("a later layer needs unlock for %j", (change) => {
  expect([codes(OWNER, pack(change)), codes(OWNER, pack({ ...change, unlock: ["claim"] }))]).toEqual([["locked"], []]);
});

test.each<[object, string]>([
  [never("callable"), "not_in_enum"],
  [never("listed", is("caller", "host")), "fact_not_in_phase"],
  [never("listed", is("tool.kee", "a")), "unknown_fact"],
  [{ name: "claim", never: "listed" }, "missing_key"],
  [{ ...never("listed"), name: "mcp/app-only-tools-stay-hidden" }, "locked"],
])("%j is refused", (invariant, code) => {
  expect(codes(file({ invariants: [invariant] }))).toEqual([code]);
});

test("two invariants of one name in a layer are refused", () => {
  expect(codes(file({ invariants: [never("listed"), never("nested")] }))).toEqual(["duplicate_rule"]);
});

test("a layer that redeclares what a shipped invariant reads still loads, but gets no proof without unlock", async () => {
  const facts = {
    "tool.visibility": { type: "string[]", default: ["model"], from: "definition.audience", replaces: true },
  };
  const resultWith = async (more: object) =>
    (await prove({ rules: ["portable", pack({ facts, values: { webSearch: "live" }, ...more })] })).invariants;
  expect(await resultWith({})).toMatchObject([
    {},
    { result: "unknown", reason: expect.stringContaining("tool.visibility") },
    { result: "proved" },
  ]);
  expect((await resultWith({ unlock: ["mcp/app-only-tools-stay-hidden"] }))[1].result).toBe("proved");
});

test("an invariant that is false changes no plan", async () => {
  const step = { attributes: { role: "guest" }, mcp: { a: server("get") } };
  expect((await planWith(["portable", OWNER], step)).request()).toEqual((await planWith("portable", step)).request());
});
