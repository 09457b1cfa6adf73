// Checks an invariant against a real plan. A result of `refuted` depends on this alone, and never on the model.
import { evaluate, partiallyEvaluate, type CallFacts, type History } from "../../core/engine";
import type { ToolCall, Verdict } from "../../core/plan/authorize";
import { surfacesOf } from "../../core/plan/entries";
import { factsOf, leavesOf, type Condition, type Fact, type Invariant } from "../../core/policy/model";
import type { Value } from "../../core/policy/terms";
import type { Plan } from "../../runtime/planner/plan";
import { NONE, type JsonObject } from "../../util/json";

function withDoubtsConfirmed(history: History): History {
  return {
    async read(query) {
      const answer = await history.read(query);
      return { ...answer, labels: answer.labels.map(({ name }) => ({ name, isCertain: true })) };
    },
  };
}

/** Whether the call meets the condition. As in a rule, a comparison that depends on a label in doubt is unknown. */
async function meets(condition: Condition, plan: Plan, index: number, call: CallFacts): Promise<boolean> {
  const leaves = leavesOf(condition);
  const readerWith = async (history: History | undefined): Promise<(fact: Fact) => Value> => {
    const values = await plan.result.calls.readAll(index, { ...call, history }, leaves.flatMap(factsOf));
    return (fact) => values.get(fact)!;
  };
  const read = await readerWith(call.history);
  const without = await evaluate(leaves, read);
  const withAll = call.history ? await evaluate(leaves, await readerWith(withDoubtsConfirmed(call.history))) : without;
  const inDoubt = new Set(leaves.filter((_, at) => without[at]!.holds !== withAll[at]!.holds));
  return (await evaluate([partiallyEvaluate(condition, (leaf) => inDoubt.has(leaf))], read))[0]!.holds;
}

/** The call as the rules get it. A call that is denied has its arguments as they were sent. */
export function callFactsOf(call: ToolCall, verdict: Verdict): CallFacts {
  const { caller = "model", calledTools = NONE, history } = call;
  const final = verdict.decision === "deny" ? (call.arguments as JsonObject) : verdict.arguments;
  return { caller, calledTools, history, arguments: final };
}

/**
 * Whether the tool at this index of the plan violates the invariant.
 *
 * @param call Required for an invariant about `allowed`, unless the tool is hosted.
 */
export async function violates(
  { never, judged }: Invariant,
  plan: Plan,
  index: number,
  call?: ToolCall,
): Promise<boolean> {
  const [{ trace, encoding }, entry] = [plan.result, plan.entries[index]!];
  if (never !== "allowed" || entry.source === "hosted") {
    const hasOutcome = surfacesOf(entry).some(
      (surface) => surface === never || never === "reachable" || never === "allowed",
    );
    return hasOutcome && (await evaluate([judged], (fact) => trace.read(index, fact)))[0]!.holds;
  }
  const verdict = await plan.authorize({ ...call!, asLoaded: encoding.searchDefines });
  if (verdict.decision !== "allow" || verdict.entry !== entry) return false;
  return meets(judged, plan, index, callFactsOf(call!, verdict));
}
