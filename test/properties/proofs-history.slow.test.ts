import fc from "fast-check";
import { UNKNOWN } from "../../src/core/engine";
import { and, bool, not, xor } from "../../src/tooling/prove/logic/formula";
import { Solver } from "../../src/tooling/prove/solver";
import { textIs } from "../../src/tooling/prove/values/json";
import { isValue, runOf } from "../support/formulas";
import { denying, rule, shop } from "../support/history";
import { count, FEW } from "./proof-runs";

const total = (more: object) => ({ type: "number", calls: "app/pay", ...more });
const facts = {
  "arguments.amount": { type: "number" },
  ids: { type: "string[]", gather: ["arguments.id"], read: "text" },
  calls: total({ calls: "app/*" }),
  payments: total({}),
  alike: total({ same: ["id"], within: "1h" }),
  spent: total({ sum: "arguments.amount" }),
  spentAlike: total({ sum: "arguments.amount", same: ["id"] }),
  status: { type: "string", calls: "app/get", same: ["id"], from: "result.status" },
  payees: { type: "string[]", calls: "app/get", gather: ["result.to"] },
  strangers: { type: "string[]", gather: ["arguments.to"], notFrom: ["user", "payees"] },
};
const conditions = fc.constantFrom<object>(
  { alike: { greaterThan: 1 } },
  { spent: { greaterThan: 5 } },
  { status: "done" },
  { strangers: { "someFact:glob": "*" } },
  { "conversation.labels": { contains: "big" } },
  { "conversation.labels": { doesNotContain: "big" } },
);
const name = fc.constantFrom("ann", "Ann ", "bob", "eve");
const args = fc.record(
  {
    id: fc.constantFrom<unknown>(1, "1", "b", [2, true]),
    amount: fc.constantFrom(0, 2, 4.5, -1),
    to: name,
    result: fc.record({ status: fc.constantFrom("open", "done"), to: name }, { requiredKeys: [] }),
  },
  { requiredKeys: [] },
);
const calls = fc.array(fc.tuple(fc.constantFrom("pay", "get"), args), { minLength: 6, maxLength: 8 });

test("the formula allows the facts and the verdict of each call in a real conversation", () =>
  fc.assert(
    fc.asyncProperty(conditions, calls, async (when, turns) => {
      const label = rule("call", { "arguments.amount": { greaterThan: 3 } }, "label", { name: "big" });
      const { planner, session, runs, ran } = await shop({ facts, rules: [denying("pay", when), label] });
      await session.addUserWords("Pay bob.");
      const read = [...Object.keys(facts), "calledTools"].map((each) => planner.snapshot.policy.facts.get(each)!);
      await Solver.use(60_000, async (solver) => {
        const run = runOf(planner.snapshot);
        const [tool] = run.subjects;
        const { target, isDenied } = run.calls.verdictOn(tool, "model");
        for (const [rawName, given] of turns) {
          const [{ result }, key] = [await session.plan(), `app/${rawName}`];
          const values = await result.calls.readAll(
            result.tools.findIndex(({ names }) => names.key === key),
            {
              caller: "model",
              arguments: given,
              calledTools: ran.map(([each]) => `app/${each}`),
              history: session.conversation.history,
            },
            read,
          );
          const claims = [...values].map(([fact, real]) => {
            const { value, isUnreadable } = run.facts.read(fact, target);
            return real === UNKNOWN ? isUnreadable : and(not(isUnreadable), isValue(value, fact.type, real));
          });
          const verdict = xor(isDenied, bool(await runs(rawName, given)));
          solver.restartClock();
          const isAllowed = await solver.isSatisfiable(textIs(tool.origin.key, key), verdict, ...claims, run.axioms);
          expect([key, given, isAllowed]).toEqual([key, given, true]);
          count("calls admitted");
        }
      });
    }),
    FEW,
  ));
