// The prover, `diff` and the comparison of two plans, against the real planner, on policies about scripts and actions.
import fc from "fast-check";
import { createPlanner, prove } from "../../src";
import { UNKNOWN } from "../../src/core/engine";
import { changedRules } from "../../src/runtime/planner/compare/changed-rules";
import { comparePlans } from "../../src/runtime/planner/compare/plans";
import { diff } from "../../src/tooling/author/diff/diff";
import { and, bool, not, xor } from "../../src/tooling/prove/logic/formula";
import { violates } from "../../src/tooling/prove/replay";
import { Solver } from "../../src/tooling/prove/solver";
import { term } from "../../src/tooling/prove/strings/terms";
import { isSet, textIs } from "../../src/tooling/prove/values/json";
import { isValue, runOf } from "../support/formulas";
import { ARGUMENTS, changes, claims, FACTS, layers, STEP, TOOLS } from "./action-policies";
import { count, FEW } from "./proof-runs";

const stackOf = (each: object[], more = {}) => ["portable", { facts: FACTS }, ...each, more];
const plannerOf = (each: object[], more = {}) => createPlanner({ rules: stackOf(each, more), cache: false });
const CALLS = TOOLS.flatMap((tool) => ARGUMENTS.map((args) => ({ tool, name: `mcp__app__${tool}`, arguments: args })));
const indexOf = (plan: any, tool: string) => plan.entries.findIndex(({ key }: any) => key === `app/${tool}`);

test("the formula allows the action and the verdict of each real call", () =>
  fc.assert(
    fc.asyncProperty(layers, fc.shuffledSubarray(CALLS, { minLength: 8, maxLength: 8 }), async (each, calls) => {
      const planner = await plannerOf(each);
      const plan = await planner.plan(STEP);
      await Solver.use(60_000, async (solver) => {
        const run = runOf(planner.snapshot);
        const [tool] = run.subjects;
        const { target, isDenied, isStopped } = run.calls.verdictOn(tool, "model");
        for (const call of calls) {
          const verdict = await plan.authorize(call);
          const real = (verdict.decision === "deny" ? call.arguments : verdict.arguments) as any;
          const sent = ["cmd", "other", "path", "url"].flatMap((key) => {
            const [symbolic, value] = [run.draft.inputs.arguments.at(term(key)), (call.arguments as any)[key]];
            if (typeof value === "string") return and(symbolic.is("string"), textIs(symbolic.text(), value));
            return value === undefined ? not(isSet(symbolic)) : symbolic.is(Array.isArray(value) ? "array" : "number");
          });
          // A denied call's verdict does not hold its bound arguments.
          const isBound = verdict.decision === "deny" && plan.result.calls.isBound(indexOf(plan, call.tool));
          const facts = (isBound ? [] : Object.keys(FACTS)).map((name) => {
            const fact = planner.snapshot.policy.facts.get(name)!;
            const given = { caller: "model", arguments: real, calledTools: [] } as const;
            const found = plan.result.calls.read(indexOf(plan, call.tool), given, fact);
            const { value, isUnreadable } = run.facts.read(fact, target);
            return found === UNKNOWN ? isUnreadable : and(not(isUnreadable), isValue(value, fact.type, found));
          });
          solver.restartClock();
          const isAdmitted = await solver.isSatisfiable(
            textIs(tool.origin.key, `app/${call.tool}`),
            xor(isDenied, bool(verdict.decision !== "deny")),
            xor(isStopped, bool(verdict.decision === "allow")),
            ...sent,
            ...facts,
            run.axioms,
          );
          expect([call, isAdmitted]).toEqual([call, true]);
          count("calls admitted");
        }
      });
    }),
    FEW,
  ));

test("no sample call breaks a proved invariant", () =>
  fc.assert(
    fc.asyncProperty(layers.chain(claims), async ({ each, invariants }) => {
      const results = await prove({ rules: stackOf(each, { invariants }) });
      const planner = await plannerOf(each, { invariants });
      const plan = await planner.plan(STEP);
      for (const invariant of planner.snapshot.policy.invariants.filter(({ name }) => name.startsWith("claim"))) {
        const { result } = results.invariants.find(({ name }) => name === invariant.name)!;
        count(`invariant ${result}`);
        for (const call of result === "proved" ? CALLS : [])
          expect([call, await violates(invariant, plan, indexOf(plan, call.tool), call)]).toEqual([call, false]);
      }
    }),
    FEW,
  ));

test("a change that a sample call shows is seen by the solver and by the comparison of plans", () =>
  fc.assert(
    fc.asyncProperty(layers.chain(changes), async (pair) => {
      const [before, after] = await Promise.all(pair.map((each) => plannerOf(each)));
      const [was, is] = [await before.plan(STEP), await after.plan(STEP)];
      const rankIn = async (plan: any, call: object) =>
        ["deny", "ask", "allow"].indexOf((await plan.authorize(call)).decision);
      const { proofs } = await diff(before.snapshot, after.snapshot);
      const changed = new Set(changedRules(before.snapshot, after.snapshot).map(({ rule }) => rule.name));
      const compared = comparePlans(was, is, changed, true);
      for (const kind of ["widened", "narrowed"] as const) count(`diff ${proofs[kind].result}`);
      for (const call of CALLS) {
        const gain = (await rankIn(is, call)) - (await rankIn(was, call));
        if (gain === 0) continue;
        const kind = gain > 0 ? "widened" : "narrowed";
        expect([call, kind, proofs[kind].result]).not.toEqual([call, kind, "proved"]);
        // A changed bind is reported as a change to what the tool can get, and not by the verdicts that follow.
        const directions = compared.flatMap(({ tool, direction }) => (tool === `app/${call.tool}` ? direction : []));
        const isRebound = compared.some(({ note }) => note.includes("bound"));
        if (!isRebound) expect([call, directions]).toEqual([call, expect.arrayContaining([kind])]);
      }
    }),
    FEW,
  ));
