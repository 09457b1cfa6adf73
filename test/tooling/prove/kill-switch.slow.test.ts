import { is } from "../../support/plans";
import { never, resultOf } from "../../support/proofs";

const NAMED = {
  any: [is("tool.deniedAs", "*", "someFact:glob"), is("tool.names", { fact: "toggles.deny" }, "someFact:glob")],
};

describe.each(["portable", "codex-0.177"])("in %s, whatever the toggles", (pack) => {
  test.each(["reachable", "allowed"])("a tool that the kill switch names is never %s", async (outcome) => {
    const claim = { invariants: [never(outcome, NAMED)] };
    expect((await resultOf([pack, claim], { anyToggles: true })).result).toBe("proved");
    const without = { ...claim, disable: ["toggles/deny"], unlock: ["toggles/deny"] };
    expect((await resultOf([pack, without], { toggles: { deny: ["crm/*"] } })).example.tool).toContain("crm/");
  });
});
