// Finds the restrictions on a tool's calls that one plan has and another plan lacks.
import differenceBy from "lodash/differenceBy";
import isEqual from "lodash/isEqual";
import { propertiesOf } from "../../../core/tools/schema/parameters";
import { own, type JsonObject } from "../../../util/json";
import { quote } from "../../../util/text";
import type { Plan } from "../plan";
import { isLooser } from "./strictness";

/** One tool in one plan. */
export interface ToolInPlan {
  readonly plan: Plan;
  readonly index: number;
}

/** A restriction that only one of two plans puts on a tool's calls. */
export interface CallRestriction {
  readonly description: string;
  readonly rule?: string;
}

interface ParameterLimits {
  readonly bound: JsonObject;
  readonly omitted: readonly string[];
  readonly patched: readonly string[];
  readonly schemas: JsonObject;
  isSent(name: string): boolean;
}

function parameterLimitsOf({ plan: { result }, index }: ToolInPlan): ParameterLimits {
  const { patch, spec } = result.tools[index]!;
  const { bound, parameters } = result.calls.constraints(index, "model");
  const omitted = (patch?.omitParameters ?? []).filter((name) => parameters.includes(name));
  const isSent = (name: string): boolean => !Object.hasOwn(bound, name) && !omitted.includes(name);
  return {
    bound,
    omitted,
    isSent,
    patched: Object.keys(patch?.parameters ?? {}),
    schemas: propertiesOf(spec!.ownSchema),
  };
}

/** The limits on the tool's parameters (bound, omitted or constrained) that `strict` has and `lax` lacks or weakens. */
export function limitsOnlyIn(strict: ToolInPlan, lax: ToolInPlan): CallRestriction[] {
  const { result } = strict.plan;
  if (!result.tools[strict.index]!.patch && !result.calls.isBound(strict.index)) return [];
  const [strictLimits, laxLimits] = [parameterLimitsOf(strict), parameterLimitsOf(lax)];
  const isWeaker = (name: string): boolean =>
    strictLimits.isSent(name) &&
    laxLimits.isSent(name) &&
    isLooser(own(laxLimits.schemas, name), own(strictLimits.schemas, name));
  return [
    ...Object.entries(strictLimits.bound).flatMap(([name, value]) =>
      isEqual(value, own(laxLimits.bound, name))
        ? []
        : `${Object.hasOwn(laxLimits.bound, name) ? "that value of the" : "a"} bound ${quote(name)}`,
    ),
    ...strictLimits.omitted
      .filter((name) => !Object.hasOwn(strictLimits.bound, name) && laxLimits.isSent(name))
      .map((name) => `an omitted ${quote(name)}`),
    ...strictLimits.patched.filter(isWeaker).map((name) => `a constraint on ${quote(name)}`),
  ].map((description) => ({ description }));
}

/**
 * The call rules that could deny or ask in `strict` but not in `lax`. It compares rule names, and evaluates no call.
 */
export function rulesOnlyIn(strict: ToolInPlan, lax: ToolInPlan): CallRestriction[] {
  const restrictions = ({ plan, index }: ToolInPlan): CallRestriction[] =>
    plan.result.calls.rules(index).map(({ decision, rule }) => ({ description: `a rule that may ${decision}`, rule }));
  return differenceBy(restrictions(strict), restrictions(lax), JSON.stringify);
}
