// A model's response may have several calls. While one of them waits for a stored approval, none may start, and once
// the approvals are decided, only one request may start them. That request *claims* the response.
import type { PermittedCall } from "../store/approvals";
import { mustWait, type Conversation, type ResponseClaim } from "../store/conversation";
import { heldBack, permittedCallOf, type AdmissionRequest } from "./admission";
import { isRefusal, judge, type CallRefusal, type Judgement, type Permit } from "./judge";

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
  let history = conversation.calledTools;
  const permitted: { request: Request; judged: Judgement<Permit>; call: PermittedCall }[] = [];
  for (const request of requests) {
    const judged = await judge(request.call, history, request.view);
    request.context.signal.throwIfAborted();
    if (isRefusal(judged)) continue;
    const call = permittedCallOf(request, judged.verdict);
    permitted.push({ request, judged, call });
    if (history.includes(call.tool)) continue;
    const isRejected = call.reasons.length > 0 && (await conversation.findApproval(call))?.status === "rejected";
    if (!isRejected) history = [...history, call.tool];
  }
  const calls = permitted.map(({ call }) => call);
  const claim = await conversation.claimResponse(fingerprint, calls);
  const waiting = permitted.flatMap(({ request, judged, call }, at) => {
    const approval = claim.approvals[at];
    return mustWait(call, approval) ? [[request, heldBack(judged, request.call, approval!)] as const] : [];
  });
  return { ...claim, waiting };
}
