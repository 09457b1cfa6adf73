// Finds the restrictions on a tool's calls that one plan has and another plan lacks.
import isEqual from "lodash/isEqual";
import union from "lodash/union";
import { CALL_DECISIONS } from "../../../core/policy/events/call-events";
import { own, type JsonObject } from "../../../util/json";
import { quote } from "../../../util/text";
import { policyOf } from "../make-plan";
import { isCoveredBy, residualRulesOf, type CallRestriction, type ToolInPlan } from "./residual-rules";
import { acceptsAll, isLooser, schemaOfParameter } from "./strictness";

/** What the tool can get for one parameter. `tooling/prove/differences.ts` has the same four kinds as formulas. */
interface ParameterLimit {
  /** `boundIfSent` is a bind of a key that the schema does not declare. `free` takes what the schema allows. */
  readonly kind: "bound" | "boundIfSent" | "omitted" | "free";
  readonly value: unknown;
  readonly schema: unknown;
}

interface ParameterLimits {
  /** The parameters that rules bind, omit or patch. */
  readonly names: readonly string[];
  readonly root: JsonObject;
  of(name: string): ParameterLimit;
}

function parameterLimitsOf({ plan: { result }, index }: ToolInPlan): ParameterLimits {
  const { patch: { parameters = {}, omitParameters = [] } = {}, spec } = result.tools[index]!;
  const { bound, boundIfSent } = result.calls.constraints(index, "model");
  const values = { ...boundIfSent, ...bound };
  const kindOf = (name: string): ParameterLimit["kind"] => {
    if (Object.hasOwn(bound, name)) return "bound";
    if (omitParameters.includes(name)) return "omitted";
    return Object.hasOwn(boundIfSent, name) ? "boundIfSent" : "free";
  };
  const root = spec!.ownSchema;
  return {
    names: union(Object.keys(values), omitParameters, Object.keys(parameters)),
    root,
    of: (name) => ({ kind: kindOf(name), value: own(values, name), schema: schemaOfParameter(root, name) }),
  };
}

/** The limit in `strict` that keeps the tool from getting something which `lax` allows, if there is one. */
function liftedLimit(strict: ParameterLimit, lax: ParameterLimit, root: JsonObject): string | undefined {
  const isBound = lax.kind === "bound" || lax.kind === "boundIfSent";
  const keepsValue = lax.kind === strict.kind && isEqual(lax.value, strict.value);
  const getsNothing = lax.kind === "omitted" || (lax.kind !== "bound" && lax.schema === false);
  if (strict.kind !== "bound" && getsNothing) return undefined;
  if (strict.kind === "omitted") return "an omitted";
  if (strict.kind !== "free") return keepsValue ? undefined : isBound ? "that value of the bound" : "a bound";
  // A value that is bound only if sent must still pass the tool's schema.
  const mayBeLooser = lax.kind === "bound" || isLooser(lax.schema, strict.schema, root);
  return mayBeLooser && !(isBound && acceptsAll(strict.schema, [lax.value], root)) ? "a constraint on" : undefined;
}

function changedBind(name: string, { plan }: ToolInPlan, changed: ReadonlySet<string>): string | undefined {
  const { rules } = policyOf(plan);
  return [...changed].find(
    (rule) => rules.get(rule)?.event.type === "bind" && rules.get(rule)!.event.params.name === name,
  );
}

/** The limits on the tool's parameters (bound, omitted or constrained) that `strict` has and `lax` lacks or weakens. */
export function limitsOnlyIn(strict: ToolInPlan, lax: ToolInPlan, changed: ReadonlySet<string>): CallRestriction[] {
  const isEdited = ({ plan: { result }, index }: ToolInPlan): boolean =>
    result.tools[index]!.patch !== undefined || result.calls.isBound(index);
  if (!isEdited(strict) && !isEdited(lax)) return [];
  const [strictLimits, laxLimits] = [parameterLimitsOf(strict), parameterLimitsOf(lax)];
  return union(strictLimits.names, laxLimits.names).flatMap((name) => {
    const [from, to] = [strictLimits.of(name), laxLimits.of(name)];
    const limit = liftedLimit(from, to, strictLimits.root);
    if (!limit) return [];
    // A tool's trace leaves out the bind of a key that the tool does not declare.
    const binding = from.kind === "boundIfSent" ? strict : to.kind === "boundIfSent" ? lax : undefined;
    return {
      description: `${limit} ${quote(name)}`,
      ...(binding && { rule: changedBind(name, binding, changed), isUndeclared: true }),
    };
  });
}

/**
 * The call rules of `strict` that may stop a call which `lax` treats more permissively. It evaluates no call, so it is
 * an over-approximation: a changed rule counts, unless the rules of `lax` evidently stop the same calls.
 *
 * @param changed The names of the rules that differ between the two policies.
 */
export function rulesOnlyIn(strict: ToolInPlan, lax: ToolInPlan, changed: ReadonlySet<string>): CallRestriction[] {
  const laxRules = residualRulesOf(lax, ...CALL_DECISIONS);
  return residualRulesOf(strict, ...CALL_DECISIONS).flatMap((each) => {
    const { name, event } = each.rule;
    const asStrong = laxRules.filter(({ rule }) => rule.event.type === event.type || rule.event.type === "deny");
    if (isCoveredBy(each, asStrong, changed)) return [];
    const isKept = asStrong.some(({ rule }) => rule.name === name);
    return { description: `${isKept ? "that version of " : ""}a rule that may ${event.type}`, rule: name };
  });
}
