// What the real planner says of an invariant. A refutation rests on this alone.
import { NONE } from "../common/json";
import { evaluate } from "../engine";
import type { ToolCall } from "../plan/authorize";
import { surfacesOf } from "../plan/entries";
import type { Plan } from "../plan/plan";
import type { Fact, Invariant } from "../policy/model";
import type { Value } from "../policy/terms";

/**
 * Whether the tool at this place of the plan breaks the invariant.
 *
 * @param call For `allowed`, unless the tool is hosted.
 */
export async function breaks(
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
