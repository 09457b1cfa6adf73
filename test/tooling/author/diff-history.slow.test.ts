import { diff } from "../../../src/tooling/author/diff/diff";
import { file } from "../../support/files";
import { EQUAL, ONLY_WIDER, PROVABLY_WIDER, WIDER_AND_NARROWER } from "./diff-history-policies";
import { resultsOf, snapshot } from "./diff-policies";

test.each([...ONLY_WIDER, ...PROVABLY_WIDER])(
  "%s widens, and is proved to narrow nothing",
  async (_, before, after) => {
    expect(await resultsOf(before, after)).toEqual(["refuted", "proved", "refuted"]);
  },
);

test.each([ONLY_WIDER[0], ONLY_WIDER[7], PROVABLY_WIDER[0]])(
  "to undo %s is proved to widen nothing",
  async (_, before, after) => {
    expect(await resultsOf(after, before)).toEqual(["proved", "refuted", "refuted"]);
  },
);

test.each(WIDER_AND_NARROWER)("%s widens and narrows", async (_, before, after) => {
  expect(await resultsOf(before, after)).toEqual(["refuted", "refuted", "refuted"]);
});

test.each(EQUAL)("%s is proved to change nothing", async (_, before, after) => {
  expect(await resultsOf(before, after)).toEqual(["proved", "proved", "proved"]);
});

test("an example shows a history fact as each policy reads it", async () => {
  const [, before, after] = PROVABLY_WIDER[0];
  const { effects } = await diff(snapshot(["portable", file(before)]), snapshot(["portable", file(after)]));
  const { history, rule }: any = effects[0];
  expect([rule, history.before.facts.total > 5, history.after.facts.total <= 5]).toEqual(["d", true, true]);
});
