// A model's response may have several calls. While one of them waits for a stored approval, none may start, and once
// the approvals are decided, only one request may start them. That request *claims* the response.
import type { PermittedCall } from "../store/approvals";
import { mustWait, type Conversation, type ResponseClaim } from "../store/conversation";
import { heldBack, judgeAfter, permittedCallOf, type AdmissionRequest } from "./admission";
import { isRefusal, type CallRefusal, type Judgement, type Permit } from "./judge";

export interface ClaimOutcome<Request> extends ResponseClaim {
  /** The calls that wait for approval. */
  readonly waiting: readonly (readonly [Request, CallRefusal])[];
}

/**
 * Judges each call as if the permitted calls before it had started, so that all approvals are requested at once. No
 * call is booked here: after a claim, each call is admitted as usual.
 *
 * @param fingerprint Identifies the response.
 */
export async function claimResponse<Request extends AdmissionRequest>(
  conversation: Conversation,
  fingerprint: string,
  requests: readonly Request[],
): Promise<ClaimOutcome<Request>> {
  await conversation.refresh();
  const starting: PermittedCall[] = [];
  const permitted: { request: Request; judged: Judgement<Permit>; call: PermittedCall }[] = [];
  for (const request of requests) {
    const judged = await judgeAfter(starting, request, conversation);
    request.context.signal.throwIfAborted();
    if (isRefusal(judged)) continue;
    const call = permittedCallOf(request, judged);
    permitted.push({ request, judged, call });
    if (!call.effects && conversation.calledTools.includes(call.tool)) continue;
    const isRejected = call.reasons.length > 0 && (await conversation.findApproval(call))?.status === "rejected";
    if (!isRejected) starting.push(call);
  }
  const calls = permitted.map(({ call }) => call);
  const claim = await conversation.claimResponse(fingerprint, calls);
  const waiting = permitted.flatMap(({ request, judged, call }, at) => {
    const approval = claim.approvals[at];
    return mustWait(call, approval) ? [[request, heldBack(judged, request.call, approval!)] as const] : [];
  });
  return { ...claim, waiting };
}
