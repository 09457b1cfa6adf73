// The comparison without the solver, which the shadow and the preview of a toggle use too.
import { diff } from "../../../src/tooling/author/diff/diff";
import { file } from "../../support/files";
import { server } from "../../support/plans";
import { EQUAL, ONLY_WIDER, PROVABLY_WIDER, WIDER_AND_NARROWER } from "./diff-history-policies";
import { snapshot } from "./diff-policies";

const steps = new Map([["step", { mcp: { shop: server("refund", "list") } }]]);

async function effectsOf(before: object, after: object, toggles = {}) {
  const [was, now] = [snapshot(["portable", file(before)]), snapshot(["portable", file(after)], toggles)];
  return (await diff(was, now, { steps, derive: false })).effects;
}

const directions = async (before: object, after: object) => [
  ...new Set((await effectsOf(before, after)).map(({ direction }) => direction)),
];

test.each(ONLY_WIDER)("%s widens, and to undo it narrows", async (_, before, after) => {
  expect([await directions(before, after), await directions(after, before)]).toEqual([["widened"], ["narrowed"]]);
});

test.each([...PROVABLY_WIDER, ...WIDER_AND_NARROWER])("%s counts as widened and narrowed", async (_, before, after) => {
  expect(await directions(before, after)).toEqual(["widened", "narrowed"]);
});

test.each(EQUAL)("%s changes nothing", async (_, before, after) => {
  expect(await effectsOf(before, after)).toEqual([]);
});

test.each([{ rules: { r: false } }, { values: { hidden: ["ssn"] } }])("the toggle %j widens", async (toggles) => {
  const [, policy] = ONLY_WIDER.find(([name]) => name === "fewer fields in a value")!;
  expect(await effectsOf(policy, policy, toggles)).toMatchObject([
    { direction: "widened", rule: "r", note: expect.stringContaining('the field "iban"') },
  ]);
});
