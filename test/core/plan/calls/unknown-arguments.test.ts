// An argument that is missing or has the wrong type is unknown, and a call rule fires on an unknown comparison.
// Verdicts are cached under the outcomes of the comparisons, so the cache must tell "unknown" from "false".
import { createPlanner } from "../../../../src";
import { denyCall, is, server, taking } from "../../../support/plans";

const policy = {
  facts: { "arguments.amount": { type: "number" } },
  rules: [denyCall("limit", is("arguments.amount", 100, "greaterThan"))],
};

/** Judges the calls in order, on a new planner whose cache starts empty. */
async function decisionsFor(...calls: object[]) {
  const planner = await createPlanner({ rules: ["portable", policy] });
  // The schema takes any amount, so that only the rule can refuse a call.
  const plan = await planner.plan({ mcp: { bank: server(taking("pay", { amount: {} })) } });
  const decisions: string[] = [];
  for (const args of calls) {
    const verdict = await plan.authorize({ name: "mcp__bank__pay", arguments: args });
    decisions.push(verdict.decision === "deny" ? `denied by ${verdict.reason?.rule}` : verdict.decision);
  }
  return decisions;
}

describe.each([{ amount: "9999" }, { amount: null }, {}])("under amount > 100, the unknown amount in %j", (unknown) => {
  test("is denied after a small amount was allowed", async () => {
    expect(await decisionsFor({ amount: 5 }, unknown)).toEqual(["allow", "denied by limit"]);
  });

  test("does not cause a later small amount to be denied", async () => {
    expect(await decisionsFor(unknown, { amount: 5 })).toEqual(["denied by limit", "allow"]);
  });
});
