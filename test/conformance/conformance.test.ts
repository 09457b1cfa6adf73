import { planWith } from "../support/plans";
import { casesOf, observe, RELEASES } from "./observe";

describe.each(Object.keys(RELEASES))("%s plans the tools that Codex sent", (pack) => {
  test.each(casesOf(pack))("$id", async (recording) => {
    const seen = await planWith(pack, recording.step).then(
      (plan) => observe(plan, recording),
      (error) => ({ error: error.code === "tool_collision" ? { collision: error.tool } : error }),
    );
    expect(seen).toEqual(recording.expect);
  });
});
