// Admission, the first half of every call's path: judge the call, get its approval, and book it in the conversation.
//
//   call ─▶ judge ─▶ book ─▶ the tool starts
//             ▲        │
//             └────────┘  again, if a person has just approved, or the history or the policy has changed meanwhile
//
// A call is judged on the history that this process last saw, with no lock held. `book` succeeds only if the store
// still has that history's tools, and the rules still decide the same on its counts, sums and labels. A refusal stands
// only once a read has confirmed it.
import { randomUUID } from "node:crypto";
import isEqual from "lodash/isEqual";
import once from "lodash/once";
import union from "lodash/union";
import { quotedCallName, type ToolCall } from "../../core/plan/authorize";
import { say, type WordingKey } from "../../core/policy/wording";
import { StoreError } from "../../util/errors";
import { shareHiddenMarks, withMarks } from "../../util/exact-numbers";
import { digest } from "../../util/hash";
import { untilAborted } from "../../util/io/abort";
import { NONE } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { canonicalJson } from "../../util/sorted-keys";
import type { Plan } from "../planner/plan";
import { coversRules, type PermittedCall } from "../store/approvals";
import type { Conversation, StartingCall } from "../store/conversation";
import type { Booking } from "../store/formats";
import type { Resumption } from "../store/pauses";
import type { Approver, StoredApproval } from "../store/types";
import { isRefusal, judge, refused, type CallRefusal, type Judgement, type Permit, type PlanView } from "./judge";
import type { Approval, ToolContext } from "./types";

/** Gets a person's answer while the call waits in this process. Only `true` approves. */
export type AskFunction = (approval: Approval) => Promise<unknown>;

/** A call that asks to start. */
export interface AdmissionRequest {
  readonly view: PlanView;
  readonly call: ToolCall;
  readonly context: ToolContext;
  /** Who answers the verdict `ask`: a function, or the approver of a stored approval. */
  readonly approve: AskFunction | Approver;
  /** Set if the host runs the tool itself. The call then stays open under this id, until it is completed. */
  readonly admissionId: string | undefined;
  /** Set if a framework had paused the call. */
  readonly resumption?: Resumption;
  /** As in `DispatchOptions`. */
  readonly skipsSharedTotals?: boolean;
}

/** A call that is in the history, and must start now. */
export interface AdmittedCall extends Judgement<Permit> {
  readonly booking: Booking;
  /** The planner's revision when the call was admitted. */
  readonly policyRevision: string;
}

/** What the store needs to know of a call. */
export function permittedCallOf(
  { call, context, approve, skipsSharedTotals }: AdmissionRequest,
  { verdict, effects: all }: Judgement<Permit>,
): PermittedCall {
  const effects =
    all && skipsSharedTotals ? { ...all, amounts: all.amounts.filter(({ cell }) => !cell.isShared) } : all;
  const { entry, arguments: args, reasons = NONE } = verdict;
  const fingerprint = once(() => {
    // A validator may give a value that JSON cannot describe. Only the arguments as sent tell two such calls apart.
    // If the framework has not passed on the arguments as sent, the call equals no other.
    const sent = isEqual(JSON.parse(canonicalJson(args)), args)
      ? null
      : (call.arguments ?? (call.isParsed && randomUUID()));
    return digest(canonicalJson([entry.source, entry.server, entry.rawName, canonicalJson(withMarks(args)), sent]), 64);
  });
  const approver = typeof approve === "string" ? approve : undefined;
  return { callId: context.callId, tool: entry.key, arguments: args, reasons, approver, effects, fingerprint };
}

/** Judges a call as if other calls had started before it. */
export function judgeAfter(
  starting: readonly StartingCall[],
  { call, view }: AdmissionRequest,
  conversation: Conversation,
): Promise<Judgement<Permit> | CallRefusal> {
  const { calledTools } = conversation;
  const added = starting.map(({ tool }) => tool).filter((tool) => !calledTools.includes(tool));
  const history = conversation.historyAfter([...starting]);
  return judge({ ...call, history }, added.length > 0 ? union(calledTools, added) : calledTools, view);
}

/** The policy's sentence that tells the model why a call was refused when the store failed. */
export const storeFailureSentence = ({ code }: StoreError): WordingKey =>
  code === "store_damaged" ? "storeDamaged" : "storeUnavailable";

/** The refusal of a call whose admission was cancelled, or threw. */
export function refusalAfter(error: unknown, { view, call, context }: AdmissionRequest): CallRefusal {
  if (context.signal.aborted) return refused(view.plan, call, "cancelled");
  if (!(error instanceof StoreError)) return { ...refused(view.plan, call, "notJudged"), error };
  return { ...refused(view.plan, call, storeFailureSentence(error)), error };
}

/** The refusal of a call that a person has not approved. */
function notApproved({ plan, verdict }: Judgement<Permit>, call: ToolCall): CallRefusal {
  return { plan, verdict, message: verdict.message ?? refused(plan, call, "notApproved").message };
}

const withAdvice = (message: string, { judged }: Judgement): string =>
  judged?.advice ? `${message} ${judged.advice}` : message;

/** The refusal of a call whose stored approval is pending or rejected. */
export function heldBack(judged: Judgement<Permit>, call: ToolCall, approval: StoredApproval): CallRefusal {
  if (approval.status === "rejected") return { ...notApproved(judged, call), approval };
  const { awaitsUser, awaitsApproval } = judged.plan.result.wording;
  const sentence = approval.approver === "client" ? awaitsUser : awaitsApproval;
  return {
    ...judged,
    approval,
    message: withAdvice(say(sentence, { name: quotedCallName(call), id: approval.id }), judged),
  };
}

/** The refusal of a call for which no approval could be stored. */
function notRequested(judged: Judgement<Permit>, call: ToolCall, hasApprover: boolean): CallRefusal {
  const { cannotAsk, tooManyApprovals } = judged.plan.result.wording;
  const values = { name: quotedCallName(call), limit: LIMITS.approvals };
  return { ...judged, message: withAdvice(say(hasApprover ? tooManyApprovals : cannotAsk, values), judged) };
}

/** What the `approve` function is asked. */
export function questionOf({ entry, arguments: args, reason, reasons }: Permit, context: ToolContext): Approval {
  const copy = shareHiddenMarks(args, structuredClone(args));
  return { ...context, entry, arguments: copy, reason: reason!, reasons: [...reasons!] };
}

/** Resolves to undefined if the person approves. */
async function askPerson(
  ask: AskFunction,
  judged: Judgement<Permit>,
  { call, context }: AdmissionRequest,
): Promise<CallRefusal | undefined> {
  const approval = questionOf(judged.verdict, context);
  try {
    return (await untilAborted(ask(approval), context.signal)) === true ? undefined : notApproved(judged, call);
  } catch (error) {
    context.signal.throwIfAborted();
    return { ...notApproved(judged, call), error };
  }
}

/** Admits the calls of one conversation. */
export class Admitter {
  constructor(
    private readonly conversation: Conversation,
    private readonly planner: Pick<Plan, "revision">,
  ) {}

  /**
   * Resolves to the admitted call, or to the reason why the call cannot start. Rejects if the signal is aborted, or if
   * planning or the store fails.
   *
   * @param granted The verdict of a call that was admitted, and then withdrawn because it had to wait. The call is
   *   admitted again only if it needs no further approval.
   */
  async admit(request: AdmissionRequest, granted?: Permit): Promise<AdmittedCall | CallRefusal> {
    const { conversation, planner } = this;
    const { view, call, context, approve, admissionId } = request;
    let usedApproval: StoredApproval | undefined;
    // A pause ends with the call's first booking.
    let resumption = granted ? undefined : request.resumption;
    for (;;) {
      const [{ calledTools, loadedTools }, { revision }] = [conversation, planner];
      context.signal.throwIfAborted();
      const judged = await judge(call, calledTools, view, granted);
      context.signal.throwIfAborted();
      if (isRefusal(judged)) {
        await conversation.refresh();
        if (conversation.calledTools === calledTools && conversation.loadedTools === loadedTools) return judged;
        continue;
      }
      const { plan, verdict, effects, rechecks = NONE } = judged;
      if (granted && !coversRules(granted.reasons ?? NONE, verdict.reasons ?? NONE))
        return refused(plan, call, "changed");

      const permitted = permittedCallOf(
        request,
        granted ? { ...judged, verdict: { ...verdict, reasons: NONE } } : judged,
      );
      const booked = await conversation.book(permitted, { calledTools, rechecks }, admissionId, resumption);
      if (booked.status === "stale") continue;
      if (booked.status === "alreadyHandled" || booked.status === "changed") return refused(plan, call, booked.status);
      if (booked.status === "booked") {
        const { booking, approval } = booked;
        resumption = undefined;
        if (approval?.status === "used") usedApproval = approval;
        if (planner.revision === revision && !context.signal.aborted)
          return { plan, verdict, effects, booking, approval: usedApproval, policyRevision: revision };
        if (admissionId) await conversation.closeCall(admissionId);
        await conversation.withdraw(booking);
      } else {
        if (booked.approval) return heldBack(judged, call, booked.approval);
        if (typeof approve === "string")
          return notRequested(judged, call, approve === "client" || conversation.settings.hasOperator);
        const refusal = await askPerson(approve, judged, request);
        if (refusal) return refusal;
      }
      if (verdict.decision === "ask") granted = verdict;
    }
  }
}
