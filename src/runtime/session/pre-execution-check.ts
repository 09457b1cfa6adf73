// Whether a call may start: by the plan that the model saw, by approval, and by a plan of this moment.
import isEqual from "lodash/isEqual";
import { untilAborted } from "../../util/io/abort";
import { nameOf, type DenialCode, type ToolCall, type Verdict } from "../../core/plan/authorize";
import type { Entry } from "../../core/plan/entries";
import type { Plan } from "../planner/plan";
import { say, type Sentence } from "../../core/policy/wording";
import type { Caller } from "../../core/step/types";
import type { Approval } from "./types";

export type Permit = Exclude<Verdict, { decision: "deny" }>;

/** What the clearing of one call depends on. */
export interface Circumstances {
  readonly seen: Plan;
  readonly signal: AbortSignal;
  planNow(): Promise<Plan>;
  /** Each part is the same object or text for as long as nothing has changed. */
  moment(): { readonly calledTools: readonly string[]; readonly revision: string };
  approve(approval: Approval): Promise<unknown>;
  /** Called with no wait between it and the last look at the moment. */
  start(permit: Permit, plan: Plan): void;
}

/** Why a call did not start. */
export interface Refusal {
  readonly plan: Plan;
  readonly verdict: Verdict;
  /** For the model. */
  readonly message: string;
  readonly error?: unknown;
}

/** What `approve` throws if it has no way to ask. */
export class NobodyToAsk extends Error {}

export function refused(plan: Plan, call: ToolCall, sentence: Sentence, code: DenialCode = "refused"): Refusal {
  const message = say(plan.result.wording[sentence], { name: nameOf(call) });
  return { plan, verdict: { decision: "deny", code, message }, message };
}

const isSameTool = (a: Entry, b: Entry): boolean =>
  a.key === b.key && a.server === b.server && a.rawName === b.rawName && a.source === b.source;

/** In another plan, the name that the model used may be another tool's. Undefined if the tool is gone. */
async function authorizeAgain(plan: Plan, tool: Entry, call: ToolCall): Promise<Verdict | undefined> {
  const namesakes = plan.entries.filter((entry) => isSameTool(entry, tool));
  const entry = namesakes.find(({ registered }) => registered) ?? namesakes[0];
  if (!entry) return undefined;
  const nested = call.caller === "code" ? entry.nestedAs : null;
  const names =
    nested === null ? { name: entry.wireName, namespace: entry.wireNamespace } : { name: nested, namespace: null };
  const verdict = await plan.authorize({ ...call, ...names });
  return verdict.decision === "deny" || verdict.entry === entry ? verdict : undefined;
}

function differ(granted: Permit, now: Permit): boolean {
  if (granted === now) return false;
  const isAnotherRule = granted.reason && now.reason && granted.reason.rule !== now.reason.rule;
  return !!isAnotherRule || !isEqual(granted.arguments, now.arguments);
}

/** Whether a later plan still lets a call start that has been cleared. */
export async function stillHolds(permit: Permit, call: ToolCall, plan: Plan): Promise<boolean> {
  const now = await authorizeAgain(plan, permit.entry, call);
  return !!now && (now.decision === "allow" || now.decision === permit.decision) && !differ(permit, now);
}

/** Starts the call, or says why not. It rejects if the signal is aborted or planning fails. */
export async function clear(
  call: ToolCall & { readonly caller: Caller },
  around: Circumstances,
): Promise<Refusal | undefined> {
  const { seen, signal } = around;
  const history = around.moment().calledTools;
  const first = await seen.authorize({ ...call, calledTools: history });
  if (first.decision === "deny") return { plan: seen, verdict: first, message: first.message };

  for (let granted = first, isApproved = false; ;) {
    const moment = around.moment();
    const plan = await around.planNow();
    const isAsBefore = plan === seen && moment.calledTools === history && !isApproved;
    const now = isAsBefore
      ? first
      : await authorizeAgain(plan, first.entry, { ...call, calledTools: moment.calledTools });
    signal.throwIfAborted();
    if (!now) return refused(plan, call, "denied", "denied");
    if (now.decision === "deny") return { plan, verdict: now, message: now.message };
    if (differ(granted, now)) return refused(plan, call, "changed");
    if (now.decision === "ask") granted = now;

    if (granted.decision === "ask" && !isApproved) {
      const { entry, arguments: args, reason, message } = granted;
      const approval = { entry, arguments: structuredClone(args), reason: reason!, signal, caller: call.caller };
      const { answer, error } = await untilAborted(
        around.approve(approval).then(
          (answer) => ({ answer, error: undefined }),
          (error: unknown) => ({ answer: false, error }),
        ),
        signal,
      );
      isApproved = answer === true;
      if (isApproved) continue;
      if (error instanceof NobodyToAsk) return { ...refused(plan, call, "cannotAsk"), verdict: granted };
      return { plan, verdict: granted, error, message: message ?? refused(plan, call, "notApproved").message };
    }
    const { calledTools, revision } = around.moment();
    if (calledTools !== moment.calledTools || revision !== moment.revision) continue;
    around.start(granted.decision === "ask" ? { ...granted, entry: now.entry } : now, plan);
    return undefined;
  }
}
