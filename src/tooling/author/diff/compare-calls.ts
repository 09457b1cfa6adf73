// Compares the verdicts that two plans give on the same call.
import compact from "lodash/compact";
import maxBy from "lodash/maxBy";
import type { PlannedTool } from "../../../core/engine";
import type { ToolCall, Verdict } from "../../../core/plan/authorize";
import { GATE_CODES } from "../../../core/plan/resolve";
import { CALLERS, type Caller } from "../../../core/step/types";
import {
  responsibleRule,
  toolsByKey,
  type PlanDifference,
  type Direction,
  type PlanOrError,
} from "../../../runtime/planner/compare/plans";
import type { Plan } from "../../../runtime/planner/plan";
import { SpecplanError } from "../../../util/errors";
import type { PredictedDifference } from "../../prove/compare";

interface JudgedCall {
  readonly call: ToolCall;
  readonly verdict: Verdict;
}

const RANKS = { deny: 0, ask: 1, allow: 2 };
const rankOf = ({ verdict }: JudgedCall): number => RANKS[verdict.decision];

/** Judges the call once for each caller. A searchable tool counts as loaded, since the model can load it. */
function tryCalls(
  plan: Plan,
  tool: PlannedTool,
  calls: NonNullable<PredictedDifference["calls"]>,
): Promise<JudgedCall[]> {
  return Promise.all(
    CALLERS.map(async (caller) => {
      const call = calls.callOf(tool, caller);
      return { call, verdict: await plan.authorize({ ...call, asLoaded: true }) };
    }),
  );
}

/**
 * Finds a call that gets a more permissive verdict in `lax` than in `strict`. It compares each caller that can reach
 * the tool in both plans, then the model's best path (direct or through code), then the host.
 */
function betterCall(
  strict: readonly JudgedCall[],
  lax: readonly JudgedCall[],
): [strict: JudgedCall, lax: JudgedCall] | undefined {
  const best = (tried: readonly JudgedCall[], callers: readonly Caller[]): JudgedCall =>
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
    .map((callers): [JudgedCall, JudgedCall] => [best(strict, callers), best(lax, callers)])
    .find(([a, b]) => rankOf(b) > rankOf(a));
}

/** The differences between the verdicts that two plans give on one call, for each caller. */
export async function compareCalls(
  before: PlanOrError,
  after: PlanOrError,
  calls: NonNullable<PredictedDifference["calls"]>,
  changed: ReadonlySet<string>,
): Promise<PlanDifference[]> {
  if (before instanceof SpecplanError || after instanceof SpecplanError) return [];
  const sides = [before, after].map((plan) =>
    [...toolsByKey(plan).values()].find(({ tool }) => tool.names.key === calls.key),
  );
  const [was, is] = await Promise.all(
    sides.map(async (side, at) => {
      const { tool } = side ?? sides[1 - at] ?? {};
      return tool ? tryCalls(at === 0 ? before : after, tool, calls) : undefined;
    }),
  );
  if (!was || !is) return [];
  const pairs = { widened: betterCall(was, is), narrowed: betterCall(is, was)?.toReversed() };
  return Object.entries(pairs).flatMap(([direction, pair]) => {
    const [from, to] = pair ?? [];
    if (!from || !to) return [];
    const { call } = direction === "widened" ? to : from;
    const note = `${call.caller === "host" ? "the host's calls" : "calls"} move from ${from.verdict.decision} to ${to.verdict.decision}`;
    const rules = [from, to].flatMap(({ verdict }) => verdict.reason?.rule ?? []);
    const rule = rules.find((each) => changed.has(each)) ?? responsibleRule(compact(sides), changed, rules[0]);
    return { tool: calls.key, direction: direction as Direction, gained: [], lost: [], note, rule, call };
  });
}
