// Checks an invariant against a real plan. A result of `refuted` depends on this alone, and never on the model.
import { evaluate } from "../../core/engine";
import type { ToolCall } from "../../core/plan/authorize";
import { surfacesOf } from "../../core/plan/entries";
import type { Fact, Invariant } from "../../core/policy/model";
import type { Value } from "../../core/policy/terms";
import type { Plan } from "../../runtime/planner/plan";
import { NONE } from "../../util/json";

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
  const [{ trace, calls, encoding }, entry] = [plan.result, plan.entries[index]!];
  const holds = async (read: (fact: Fact) => Value): Promise<boolean> => (await evaluate([judged], read))[0]!.holds;
  if (never !== "allowed" || entry.source === "hosted") {
    const hasOutcome = surfacesOf(entry).some(
      (surface) => surface === never || never === "reachable" || never === "allowed",
    );
    return hasOutcome && holds((fact) => trace.read(index, fact));
  }
  const { caller = "model", calledTools = NONE } = call!;
  const verdict = await plan.authorize({ ...call!, asLoaded: encoding.searchDefines });
  if (verdict.decision !== "allow" || verdict.entry !== entry) return false;
  return holds((fact) => calls.read(index, { caller, calledTools, arguments: verdict.arguments }, fact));
}
