// What differs in the calls to a tool that two plans both have.
import differenceBy from "lodash/differenceBy";
import isEqual from "lodash/isEqual";
import maxBy from "lodash/maxBy";
import type { Trial } from "../../analysis/compare";
import { own, type JsonObject } from "../../common/json";
import { quote } from "../../common/text";
import type { PlannedTool } from "../../engine";
import type { ToolCall, Verdict } from "../../plan/authorize";
import type { Plan } from "../../plan/plan";
import { GATE_CODES } from "../../plan/resolve";
import { propertiesOf } from "../../specs/parameters";
import { isLooser } from "../../specs/strictness";
import { CALLERS, type Caller } from "../../step/types";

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
  const { bound, parameters } = result.calls.terms(index, "model");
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

export interface Tried {
  readonly call: ToolCall;
  readonly verdict: Verdict;
}

const RANKS = { deny: 0, ask: 1, allow: 2 };
const rankOf = ({ verdict }: Tried): number => RANKS[verdict.decision];

/** Each caller's call. A searchable tool counts as loaded, since the model can load it. */
export function tryCalls(plan: Plan, tool: PlannedTool, calls: NonNullable<Trial["calls"]>): Promise<Tried[]> {
  return Promise.all(
    CALLERS.map(async (caller) => {
      const call = calls.callOf(tool, caller);
      return { call, verdict: await plan.authorize({ ...call, asLoaded: true }) };
    }),
  );
}

/** A call that fares better on the lax side: by a caller that has the tool on both, by the host, or by the model in whatever way. */
export function betterCall(strict: readonly Tried[], lax: readonly Tried[]): [strict: Tried, lax: Tried] | undefined {
  const best = (tried: readonly Tried[], callers: readonly Caller[]): Tried =>
    maxBy(
      tried.filter(({ call }) => callers.includes(call.caller!)),
      rankOf,
    )!;
  const had = (caller: Caller): boolean => {
    const { verdict } = best(strict, [caller]);
    return verdict.decision !== "deny" || !GATE_CODES.some((code) => code === verdict.code);
  };
  const groups: Caller[][] = [
    ...(["model", "code"] as const).filter(had).map((caller) => [caller]),
    ["model", "code"],
    ["host"],
  ];
  return groups
    .map((callers): [Tried, Tried] => [best(strict, callers), best(lax, callers)])
    .find(([a, b]) => rankOf(b) > rankOf(a));
}
