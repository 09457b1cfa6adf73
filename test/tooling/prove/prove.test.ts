// A smoke test of the prover. The other cases that run the solver are in the slow tier.
import { prove } from "../../../src";
import { deny, failure, is } from "../../support/plans";
import { never } from "../../support/proofs";

test("it proves a true invariant, and refutes a false one with an example", async () => {
  const invariants = [
    { ...never("reachable", is("tool.server", "crm")), name: "holds" },
    { ...never("reachable", is("tool.server", "wiki")), name: "fails" },
  ];
  const rules = [deny("no-crm", is("tool.key", "crm/*", "glob"))];
  expect((await prove({ rules: ["portable", { rules, invariants }] })).invariants.slice(-2)).toMatchObject([
    { name: "holds", result: "proved" },
    { name: "fails", result: "refuted", example: { tool: "wiki/tool" } },
  ]);
});

test.each([{ timeoutMs: 0 }, { anytoggles: true }, { toggles: () => ({}) }, { onResult: 1 }])(
  "it refuses the options %j",
  async (options) => {
    expect(await failure(prove(options as any))).toMatchObject({
      name: expect.stringContaining("Error"),
      code: "invalid_call",
    });
  },
);
