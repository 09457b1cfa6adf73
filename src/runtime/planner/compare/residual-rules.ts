// The call rules and result rules that could fire for one tool in one plan.
import once from "lodash/once";
import { readsAction } from "../../../core/policy/facts";
import { factsReadBy, withInputs, type Fact, type Rule } from "../../../core/policy/model";
import { Level } from "../../../core/policy/terms";
import { policyOf } from "../make-plan";
import type { Plan } from "../plan";
import { implies, residualOf, type Residual } from "./residual-conditions";

/** One tool in one plan. */
export interface ToolInPlan {
  readonly plan: Plan;
  readonly index: number;
}

/** A restriction that only one of two plans puts on a tool's calls. */
export interface CallRestriction {
  readonly description: string;
  readonly rule?: string;
  /** True if the restriction is a bind of a key that the tool does not declare. */
  readonly isUndeclared?: boolean;
}

/** A rule that could fire for a tool, with what is left of its condition for that tool. */
export interface ResidualRule {
  readonly rule: Rule;
  readonly residual: () => Residual;
}

/** @param types The events of the rules to list. */
export function residualRulesOf({ plan, index }: ToolInPlan, ...types: readonly string[]): ResidualRule[] {
  return plan.result.calls.rules(index).flatMap(({ rule: name, decision }) => {
    const rule = policyOf(plan).rules.get(name)!;
    return types.includes(decision) ? { rule, residual: once(() => residualOf(rule, plan, index)) } : [];
  });
}

/** True if other rules can change the fact, as they do a tool's exposure, name or action. */
function followsOtherRules(fact: Fact): boolean {
  const { origin, level } = fact;
  return origin === "derived" || readsAction(fact) || (origin === "core" && level > Level.raw && level < Level.call);
}

/**
 * True if one of the other plan's rules certainly fires wherever this rule does.
 *
 * @param changed The names of the rules that differ between the two policies.
 */
export function isCoveredBy(
  { rule, residual }: ResidualRule,
  others: readonly ResidualRule[],
  changed: ReadonlySet<string>,
): boolean {
  const isKept = !changed.has(rule.name) && others.some((other) => other.rule.name === rule.name);
  if (isKept && ![...withInputs(factsReadBy(rule))].some(followsOtherRules)) return true;
  return implies(residual(), { kind: "any", parts: others.map((other) => other.residual()) });
}
