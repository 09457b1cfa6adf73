// A framework pauses its run at a call that waits for a stored approval. The request that resumes the run may come from
// a browser, and may come twice. So the store keeps each pause, and lets only the paused call resume, once.
import { compact } from "../../util/json";
import { ConversationApprovals, isLive, type ApprovalSettings, type PermittedCall } from "./approvals";
import type { Transaction } from "./database";
import { approvalRef, pauseRef, type ConversationRecord, type PauseRecord } from "./formats";
import type { RecordRef } from "./records";
import type { StoredApproval } from "./types";

/** A framework's user has said yes to a paused call. */
export interface Resumption {
  /** True if that yes decides the approval. Otherwise it only resumes the run. */
  readonly userApproves: boolean;
}

/**
 * Why a paused call may not resume. Each is also the key of the refusal's sentence.
 *
 * - `alreadyHandled`: the pause is over.
 * - `changed`: the call has other arguments now, or its approval has expired or no longer fits.
 */
export type ResumptionFault = "alreadyHandled" | "changed";

/** The latest pause of one call id, if it had any, within one transaction. */
export class CallPause {
  private constructor(
    private readonly transaction: Transaction,
    private readonly conversation: ConversationRecord,
    private readonly settings: ApprovalSettings,
    private readonly ttlMs: number,
    private readonly ref: RecordRef<PauseRecord>,
    readonly record: PauseRecord | undefined,
    private readonly approval: StoredApproval | undefined,
  ) {}

  static async read(
    transaction: Transaction,
    conversation: ConversationRecord,
    settings: ApprovalSettings,
    ttlMs: number,
    callId: string,
  ): Promise<CallPause> {
    const ref = pauseRef(conversation, callId);
    const record = await transaction.get(ref);
    const approval = record && (await transaction.get(approvalRef(record.approval)));
    return new CallPause(transaction, conversation, settings, ttlMs, ref, record, approval);
  }

  faultOf(call: PermittedCall): ResumptionFault | undefined {
    if (!this.record) return undefined;
    // The model may have made the same call again meanwhile, and used the approval.
    if (this.record.isOver || this.approval?.status === "used") return "alreadyHandled";
    const isOpen = isLive(this.approval) && this.approval.status !== "cancelled";
    return isOpen && this.record.fingerprint === call.fingerprint() ? undefined : "changed";
  }

  /** The call's approval after the user's yes. The yes counts only for the approval at which the run has paused. */
  afterYes(approval: StoredApproval | undefined, { userApproves }: Resumption): StoredApproval | undefined {
    if (!userApproves || approval?.status !== "pending" || approval.id !== this.record?.approval) return approval;
    const decidedAt = new Date().toISOString();
    return { ...approval, status: "approved", ...compact({ decidedBy: this.settings.requester }), decidedAt };
  }

  /**
   * Requests the call's approval if it needs one, and starts a pause if the approval is pending.
   *
   * @param call Undefined if the policy refuses the call.
   * @param taken The approvals that the response's other calls wait for.
   * @returns The call's approval, in any status.
   */
  async start(
    call: PermittedCall | undefined,
    taken: Iterable<string>,
    resumption?: Resumption,
  ): Promise<StoredApproval | undefined> {
    // A model may use an id again, and a new call has nothing to do with the earlier pause.
    if (!resumption && this.record) this.transaction.delete(this.ref);
    if (!call || call.reasons.length === 0 || (resumption && this.faultOf(call))) return undefined;
    const approvals = this.#approvals();
    approvals.skip(taken);
    const found = await approvals.findOrRequest(call);
    // A pause that starts on a yes would let the same yes decide an approval that the user has never seen.
    if (resumption) return found?.id === this.record?.approval ? this.afterYes(found, resumption) : undefined;
    if (found?.status === "pending") this.#save({ approval: found.id, fingerprint: call.fingerprint(), isOver: false });
    return found;
  }

  end(): void {
    if (this.record) this.#save({ ...this.record, isOver: true });
  }

  /** Ends the pause and cancels its approval, because the framework's user has said no. */
  decline(): void {
    if (!this.record || this.record.isOver) return;
    if (isLive(this.approval)) this.#approvals().cancel(this.approval);
    this.end();
  }

  #approvals(): ConversationApprovals {
    return new ConversationApprovals(this.transaction, this.conversation, this.settings);
  }

  #save(record: PauseRecord): void {
    this.transaction.set(this.ref, record, this.ttlMs);
  }
}
