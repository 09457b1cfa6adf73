// Compares how two plans treat the same call.
import compact from "lodash/compact";
import maxBy from "lodash/maxBy";
import type { CallFacts, ResultFacts } from "../../../core/engine";
import type { ToolCall, Verdict } from "../../../core/plan/authorize";
import { GATE_CODES } from "../../../core/plan/resolve";
import { CALLERS, type Caller } from "../../../core/step/types";
import {
  responsibleRule,
  toolsByKey,
  type ComparedTool,
  type PlanDifference,
  type Direction,
  type PlanOrError,
} from "../../../runtime/planner/compare/plans";
import type { Plan } from "../../../runtime/planner/plan";
import { SpecplanError } from "../../../util/errors";
import type { PredictedCalls } from "../../prove/compare";
import { describeHistory } from "../../prove/example-history";
import { callFactsOf } from "../../prove/replay";
import type { ExampleHistory } from "../../prove/types";
import { lostRestrictions, outcomeOf } from "./compare-results";

export interface CallDifference extends PlanDifference {
  /** The conversation in which `call` shows the difference, as each policy reads it. */
  readonly history?: { readonly before?: ExampleHistory; readonly after?: ExampleHistory };
  /** A result of `call` that shows the difference. */
  readonly result?: ResultFacts;
}

interface JudgedCall {
  /** Undefined if the plan lacks the tool. */
  readonly version: ComparedTool | undefined;
  readonly facts: CallFacts;
  readonly call: ToolCall;
  readonly verdict: Verdict;
}

const RANKS = { deny: 0, ask: 1, allow: 2 };
const rankOf = ({ verdict }: JudgedCall): number => RANKS[verdict.decision];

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

/** One call under the old policy and under the new policy. */
type CallPair = readonly [before: JudgedCall, after: JudgedCall];

/** What the history says about the call under each policy, if the tool's rules read the history. */
async function historiesOf(pair: CallPair): Promise<Pick<CallDifference, "history">> {
  const [before, after] = await Promise.all(
    pair.map(async ({ version, facts }) => version && describeHistory(version.plan, version.index, facts)),
  );
  return (before ?? after) ? { history: { before, after } } : {};
}

/** @param rules The rules that may have caused the difference. */
async function differenceOf(
  direction: Direction,
  pair: CallPair,
  note: string,
  rules: readonly string[],
  changed: ReadonlySet<string>,
): Promise<CallDifference> {
  const versions = compact(pair.map(({ version }) => version));
  const rule = rules.find((each) => changed.has(each)) ?? responsibleRule(versions, changed, rules[0]);
  const { call } = pair[direction === "widened" ? 1 : 0];
  return {
    tool: versions[0]!.tool.names.key,
    direction,
    gained: [],
    lost: [],
    note,
    rule,
    call,
    ...(await historiesOf(pair)),
  };
}

function verdictDifferences(
  was: JudgedCall[],
  is: JudgedCall[],
  changed: ReadonlySet<string>,
): Promise<CallDifference[]> {
  const pairs = { widened: betterCall(was, is), narrowed: betterCall(is, was)?.toReversed() };
  const found = Object.entries(pairs).flatMap(([direction, pair]) => {
    const [from, to] = pair ?? [];
    if (!from || !to) return [];
    const { call } = direction === "widened" ? to : from;
    const note = `${call.caller === "host" ? "the host's calls" : "calls"} move from ${from.verdict.decision} to ${to.verdict.decision}`;
    const rules = [from, to].flatMap(({ verdict }) => verdict.reason?.rule ?? []);
    return differenceOf(direction as Direction, [from, to], note, rules, changed);
  });
  return Promise.all(found);
}

async function resultDifferences(
  pair: CallPair,
  result: ResultFacts,
  changed: ReadonlySet<string>,
): Promise<CallDifference[]> {
  if (pair.some(({ verdict }) => verdict.decision === "deny")) return [];
  const [was, is] = await Promise.all(pair.map(({ version, facts }) => outcomeOf(version!, facts, result)));
  const found = (["widened", "narrowed"] as const).flatMap((direction) =>
    (direction === "widened" ? lostRestrictions(was!, is!) : lostRestrictions(is!, was!)).map(async (lost) => {
      const rules = lost.rules.map(({ name }) => name);
      return { ...(await differenceOf(direction, pair, lost[direction], rules, changed)), result };
    }),
  );
  return Promise.all(found);
}

/** The differences in how two plans treat one call and its result, for each caller. */
export async function compareCalls(
  before: PlanOrError,
  after: PlanOrError,
  calls: PredictedCalls,
  changed: ReadonlySet<string>,
): Promise<CallDifference[]> {
  if (before instanceof SpecplanError || after instanceof SpecplanError) return [];
  const sides = [before, after].map((plan) =>
    [...toolsByKey(plan).values()].find(({ tool }) => tool.names.key === calls.key),
  );
  /** Judges the call once for each caller. A searchable tool counts as loaded, since the model can load it. */
  const tryCalls = (plan: Plan, at: number): Promise<JudgedCall[]> =>
    Promise.all(
      CALLERS.map(async (caller) => {
        const call = calls.callOf((sides[at] ?? sides[1 - at])!.tool, caller);
        const inConversation = { ...call, history: calls.histories[at], asLoaded: true };
        const verdict = await plan.authorize(inConversation);
        return { version: sides[at], call, verdict, facts: callFactsOf(inConversation, verdict) };
      }),
    );
  if (!sides.some(Boolean)) return [];
  const [was, is] = await Promise.all([tryCalls(before, 0), tryCalls(after, 1)]);
  const { result } = calls;
  const ofResults = result ? was.map((each, at) => resultDifferences([each, is[at]!], result, changed)) : [];
  return (await Promise.all([verdictDifferences(was, is, changed), ...ofResults])).flat();
}
