// Finds what one plan hides of a tool's results and another plan may show, and the labels that the two add differently.
// It evaluates no call, so a changed rule counts unless the other plan evidently does as much.
import { labelNames, labelRoles, labelsAddedBy } from "../../../core/policy/label-roles";
import type { Expression, Policy, Rule } from "../../../core/policy/model";
import { runsPerCall } from "../../../core/policy/terms";
import { toArray } from "../../../util/json";
import { quote } from "../../../util/text";
import { policyOf } from "../make-plan";
import { sideOf } from "./residual-conditions";
import {
  isCoveredBy,
  residualRulesOf,
  type CallRestriction,
  type ResidualRule,
  type ToolInPlan,
} from "./residual-rules";

const NOUNS = { kinds: "kind", pattern: "pattern", fields: "field" } as const;

/** A phrase for each thing that a redaction masks, such as `the field "ssn"`. Fields match in any letter case. */
export function maskedBy(redaction: Partial<Record<keyof typeof NOUNS, unknown>>): string[] {
  return Object.entries(NOUNS).flatMap(([key, noun]) =>
    toArray(redaction[key as keyof typeof NOUNS]).map(
      (item) =>
        `the ${noun} ${JSON.stringify(key === "fields" && typeof item === "string" ? item.toLowerCase() : item)}`,
    ),
  );
}

/** What a rule masks for one tool. A parameter that depends on the call stands for how it is read. */
function maskedByRule(rule: Rule, { plan, index }: ToolInPlan): string[] {
  const { event } = rule;
  const fill = (expression: Expression): unknown => {
    if ("literal" in expression) return expression.literal;
    if ("fact" in expression) return sideOf(expression.fact, plan, index, rule);
    if ("entries" in expression) return expression.entries.map(([key, item]) => [key, fill(item)]);
    if ("list" in expression) return expression.list.map(fill);
    const parts = expression.template.map(fill) as (string | object)[];
    return parts.every((part) => typeof part !== "object") ? parts.join("") : { parts };
  };
  const filled = [...event.expressions].map(([key, expression]) => [key, fill(expression)] as const);
  return maskedBy({ ...event.params, ...Object.fromEntries(filled) });
}

/** The redactions and withholdings of `strict` that `lax` may lack. A withholding covers any redaction. */
export function hiddenOnlyIn(strict: ToolInPlan, lax: ToolInPlan, changed: ReadonlySet<string>): CallRestriction[] {
  if (strict.plan.result.tools[strict.index]!.kind === "search") return [];
  const withholding = residualRulesOf(lax, "withhold");
  const redacting = residualRulesOf(lax, "redact").map((each) => ({ ...each, masked: maskedByRule(each.rule, lax) }));
  return residualRulesOf(strict, "withhold", "redact").flatMap((each) => {
    const { name: rule, event } = each.rule;
    if (event.type === "withhold")
      return isCoveredBy(each, withholding, changed) ? [] : { description: "a rule that may withhold results", rule };
    const isHidden = (target: string): boolean =>
      isCoveredBy(each, [...withholding, ...redacting.filter(({ masked }) => masked.includes(target))], changed);
    const lost = maskedByRule(each.rule, strict).filter((target) => !isHidden(target));
    return lost.length > 0 ? { description: `a redaction of ${lost.join(", ")}`, rule } : [];
  });
}

/** The rules through which a label can stop a call or hide a result. */
export function labelReadersOf({ phases }: Policy): Rule[] {
  return phases.flatMap(({ scope, rules }) =>
    runsPerCall(scope) ? rules.filter(({ event }) => event.type !== "label") : [],
  );
}

/** The label rules of `more` that may add their label where `less` adds it later, or not at all. */
function labelRulesOnlyIn(more: ToolInPlan, less: ToolInPlan, changed: ReadonlySet<string>): Rule[] {
  const isEarly = ({ rule }: ResidualRule, { plan }: ToolInPlan): boolean =>
    policyOf(plan).phases.some(({ name, scope }) => name === rule.phase && scope === "call");
  const others = residualRulesOf(less, "label");
  return residualRulesOf(more, "label").flatMap((each) => {
    const alike = others.filter(
      (other) =>
        other.rule.event.params.name === each.rule.event.params.name && (isEarly(other, less) || !isEarly(each, more)),
    );
    return isCoveredBy(each, alike, changed) ? [] : each.rule;
  });
}

/** The labels that `lax` may leave out although they restrict calls in `strict`, or add although they permit calls. */
export function labelsOnlyIn(strict: ToolInPlan, lax: ToolInPlan, changed: ReadonlySet<string>): CallRestriction[] {
  const [lost, gained] = [labelRulesOnlyIn(strict, lax, changed), labelRulesOnlyIn(lax, strict, changed)];
  if (lost.length + gained.length === 0) return [];
  const policy = policyOf(strict.plan);
  const roles = labelRoles(labelReadersOf(policy), policy, labelNames(policy, policyOf(lax.plan)));
  const describe = (rules: readonly Rule[], labels: ReadonlySet<string>, what: string): CallRestriction[] =>
    rules.flatMap((rule) =>
      labelsAddedBy(rule).flatMap((label) =>
        labels.has(label) ? { description: `${what} ${quote(label)}`, rule: rule.name } : [],
      ),
    );
  return [
    ...describe(lost, roles.restricting, "a rule that may add the label"),
    ...describe(gained, roles.permitting, "stricter conditions for the label"),
  ];
}
