// Expresses as formulas how two policies can differ after a call is admitted: in what they hide of its result, and in
// the labels that they add.
import { labelRoles, labelsAddedBy, type LabelRoles } from "../../core/policy/label-roles";
import { firingWhenUnknown } from "../../core/policy/operators";
import { firingOnUndeclaredKeys } from "../../core/policy/undeclared-arguments";
import { CALLERS } from "../../core/step/types";
import { labelReadersOf } from "../../runtime/planner/compare/result-restrictions";
import { select } from "./logic/cases";
import { and, any, bool, FALSE, not, or, TRUE, type Bool } from "./logic/formula";
import { fires, type SymbolicEvaluation, type SymbolicVerdict } from "./model/call-phase";
import { SymbolicEvaluator } from "./model/conditions";
import { fill } from "./model/params";
import type { SymbolicRun } from "./model/run";
import type { SymbolicTool } from "./model/tool";
import { lowerCased } from "./strings/functions";
import { constant } from "./values/json";
import { has, joined, onlyIf, type SymbolicList } from "./values/lists";

/** One call under one of the two policies. */
interface JudgedCall {
  readonly run: SymbolicRun;
  readonly verdict: SymbolicVerdict;
}

/** A result is also withheld if what to redact is unknown. */
function isWithheld({ run, verdict: { result } }: JudgedCall): Bool {
  const failures = result.fired.flatMap(({ rule: { event }, holds }) =>
    event.type === "redact"
      ? event.reads.map((fact) => and(holds, run.facts.read(fact, result.target).isUnreadable))
      : [],
  );
  return or(fires(result, "withhold"), ...failures);
}

/** The values of one parameter in all the redactions that fire. */
function redacted({ run, verdict: { result } }: JudgedCall, key: string): SymbolicList {
  const lists = result.fired.flatMap(({ rule: { event }, holds }): SymbolicList[] => {
    if (event.type !== "redact" || !(key in event.params)) return [];
    const expression = event.expressions.get(key);
    const value = expression ? fill(expression, result.target, run.facts) : constant(event.params[key]);
    if (key === "pattern") return [onlyIf(holds, (test) => select(value.text(), test))];
    return [onlyIf(holds, key === "fields" ? (test) => value.items((field) => test(lowerCased(field))) : value.items)];
  });
  return joined(...lists);
}

function revealsMore(was: JudgedCall, is: JudgedCall): Bool {
  const losses = ["kinds", "pattern", "fields"].map((key) =>
    redacted(was, key)((item) => not(has(redacted(is, key), item))),
  );
  return and(not(isWithheld(is)), or(isWithheld(was), ...losses));
}

/** Whether the rules add the label. A label is certain unless its rule fires only because a fact is unknown. */
function adds(run: SymbolicRun, { fired, target }: SymbolicEvaluation, label: string, isCertain: boolean): Bool {
  const adding = fired.filter(({ rule }) => labelsAddedBy(rule).includes(label));
  return any(
    adding.map(({ rule, holds }) => {
      if (!isCertain) return holds;
      const opposite = firingWhenUnknown(firingOnUndeclaredKeys({ kind: "not", children: [rule.condition] }));
      return and(holds, not(new SymbolicEvaluator(run.facts, target).holds(opposite)));
    }),
  );
}

/** Whether `more` adds the label where `less` adds it later, less certainly, or not at all. */
function addsMore(more: JudgedCall, less: JudgedCall, label: string): Bool {
  return any(
    [false, true].flatMap((isCertain) => {
      const atStart = ({ run, verdict }: JudgedCall): Bool => adds(run, verdict, label, isCertain);
      const atEnd = ({ run, verdict }: JudgedCall): Bool => adds(run, verdict.result, label, isCertain);
      return and(not(atStart(less)), or(atStart(more), and(atEnd(more), not(atEnd(less)))));
    }),
  );
}

/** The roles that the labels of both policies have for the rules of one policy. */
export function rolesIn({ draft: { policy, toggles, inputs } }: SymbolicRun): LabelRoles {
  const readers = labelReadersOf(policy).filter((rule) => toggles.isOn(rule) !== FALSE);
  return labelRoles(readers, policy, [...inputs.history.labels.keys()]);
}

/**
 * The ways in which a call that neither policy denies may give the model more under the second policy: by showing more
 * of its result, or by leaving labels under which the first policy would stop fewer calls.
 *
 * @param roles The roles of the labels in the first policy.
 */
export function resultWidenings(
  runs: readonly [SymbolicRun, SymbolicRun],
  tools: readonly [SymbolicTool, SymbolicTool],
  { restricting, permitting }: LabelRoles,
): Record<"result" | "label", Bool> {
  const { source, defined } = tools[0].origin;
  const forSomeCaller = (differs: (was: JudgedCall, is: JudgedCall) => Bool): Bool =>
    any(
      CALLERS.map((caller) => {
        const [was, is] = runs.map((run, at) => ({ run, verdict: run.calls.verdictOn(tools[at]!, caller) }));
        const starts = [was!, is!].map(({ run, verdict }, at) =>
          and(run.calls.passesGate(tools[at]!, caller, TRUE), not(verdict.isDenied)),
        );
        return and(bool(source !== "hosted"), ...starts, differs(was!, is!));
      }),
    );
  const changesLabels = (was: JudgedCall, is: JudgedCall): Bool =>
    or(
      ...[...restricting].map((label) => addsMore(was, is, label)),
      ...[...permitting].map((label) => addsMore(is, was, label)),
    );
  return {
    result: defined?.kind === "search" ? FALSE : forSomeCaller(revealsMore),
    label: and(not(runs[0].draft.inputs.history.isAbsent), forSomeCaller(changesLabels)),
  };
}
