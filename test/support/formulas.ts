import type { Plan } from "../../src";
import type { PolicySnapshot } from "../../src/core/policy/snapshot";
import { Level } from "../../src/core/policy/terms";
import { and, FALSE, not, number, sameNumber, bool, TRUE, xor } from "../../src/tooling/prove/logic/formula";
import { SymbolicInputs } from "../../src/tooling/prove/model/inputs";
import { SymbolicRun } from "../../src/tooling/prove/model/run";
import type { Solver } from "../../src/tooling/prove/solver";
import { term } from "../../src/tooling/prove/strings/terms";
import { constant, textIs } from "../../src/tooling/prove/values/json";
import { every, has } from "../../src/tooling/prove/values/lists";

export function isValue(json: any, type: string, value: any) {
  if (type === "string") return textIs(json.text(), value);
  if (type === "number") return sameNumber(json.number(), number(value));
  if (type === "boolean") return not(xor(json.bool(), bool(value)));
  if (type === "object") return TRUE;
  const { items } = constant(value);
  return and(
    every(json.items, (item) => has(items, item)),
    ...value.map((item: string) => has(json.items, term(item))),
  );
}

export const runOf = (snapshot: PolicySnapshot) => new SymbolicRun(snapshot, new SymbolicInputs([snapshot.policy]));

/**
 * Whether the formula allows the outcome that one tool had in a real plan: the same surfaces, and the same value for
 * every fact of the tool and of the step.
 */
export function admits(solver: Solver, run: SymbolicRun, { result }: Plan, index: number) {
  const real = result.tools[index];
  const [offer] = result.trace.steps(index);
  const tool = run.subjects.find(
    ({ batch, origin }) =>
      batch.rule.name === offer.rule && (origin.supplied || origin.defined!.id === real.names.declared?.id),
  );
  if (!tool) return false;
  const facts = [...run.draft.policy.facts.values()].filter(
    ({ level, origin }) => level < Level.call && origin !== "value",
  );
  const claims = facts.map((fact) => {
    const { value, isUnreadable } = run.facts.read(fact, tool);
    try {
      return and(
        isUnreadable === FALSE ? TRUE : not(isUnreadable),
        isValue(value, fact.type, result.trace.read(index, fact)),
      );
    } catch {
      return isUnreadable;
    }
  });
  const surfaces = (["listed", "searchable", "nested"] as const).map((each) =>
    not(xor(tool.isOn(each), bool(real[each]))),
  );
  solver.restartClock();
  return solver.isSatisfiable(tool.exists, run.axioms, run.succeeds, ...claims, ...surfaces);
}
