// What the calls to a tool face in one plan, and not in another.
import differenceBy from "lodash/differenceBy";
import isEqual from "lodash/isEqual";
import { own, type JsonObject } from "../../../util/json";
import { quote } from "../../../util/text";
import { propertiesOf } from "../../../core/tools/parameters";
import { isLooser } from "./strictness";
import type { Plan } from "../plan";

/** One tool in one plan. */
export interface Side {
  readonly plan: Plan;
  readonly index: number;
}

/** Something that calls face on one side only. */
export interface Check {
  readonly words: string;
  readonly rule?: string;
}

interface Terms {
  readonly bound: JsonObject;
  readonly omitted: readonly string[];
  readonly patched: readonly string[];
  readonly schemas: JsonObject;
  isSent(name: string): boolean;
}

function termsOf({ plan: { result }, index }: Side): Terms {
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

/** What rules ask of the tool's parameters on one side, and ask less of on the other. */
export function limitsOnlyIn(strict: Side, lax: Side): Check[] {
  const { result } = strict.plan;
  if (!result.tools[strict.index]!.patch && !result.calls.isBound(strict.index)) return [];
  const [was, is] = [termsOf(strict), termsOf(lax)];
  const isWeaker = (name: string): boolean =>
    was.isSent(name) && is.isSent(name) && isLooser(own(is.schemas, name), own(was.schemas, name));
  return [
    ...Object.entries(was.bound).flatMap(([name, value]) =>
      isEqual(value, own(is.bound, name))
        ? []
        : `${Object.hasOwn(is.bound, name) ? "that value of the" : "a"} bound ${quote(name)}`,
    ),
    ...was.omitted
      .filter((name) => !Object.hasOwn(was.bound, name) && is.isSent(name))
      .map((name) => `an omitted ${quote(name)}`),
    ...was.patched.filter(isWeaker).map((name) => `a constraint on ${quote(name)}`),
  ].map((words) => ({ words }));
}

/** With no call to try, it can tell only that a call rule comes or goes. */
export function rulesOnlyIn(strict: Side, lax: Side): Check[] {
  const checks = ({ plan, index }: Side): Check[] =>
    plan.result.calls.rules(index).map(({ decision, rule }) => ({ words: `a rule that may ${decision}`, rule }));
  return differenceBy(checks(strict), checks(lax), JSON.stringify);
}
