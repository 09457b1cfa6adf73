// The life of a stored approval: a call requests it, a person decides it, and the same call uses it, once.
import { randomUUID } from "node:crypto";
import minBy from "lodash/minBy";
import type { Reason } from "../../core/policy/terms";
import { SpecplanError } from "../../util/errors";
import { compact } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { plural, quote } from "../../util/text";
import type { Transaction } from "./database";
import { approvalRef, type ConversationRecord } from "./formats";
import type { ApprovalDecision, Approver, StoredApproval } from "./types";

/** A client's user answers at once, or not at all. */
const CLIENT_APPROVAL_MS = 600_000;
/** After the model has been told of a rejection, the same call is refused for this long, and does not ask again. */
const REJECTION_MS = 600_000;
/** If equal calls have several approvals, the next call takes the first of these. */
const PRECEDENCE: readonly StoredApproval["status"][] = ["approved", "pending", "rejected"];

/** `session.handle` has started none of a response's calls, because some of them wait for approval. */
export class ApprovalPendingError extends SpecplanError {
  declare readonly code: "approval_pending";

  constructor(readonly approvals: readonly StoredApproval[]) {
    const ids = approvals.map(({ id }) => id).join(", ");
    super(
      "approval_pending",
      `The response waits for ${plural(approvals.length, "approval")}: ${ids}. Handle it again after store.decide.`,
    );
  }
}

/** A call that the policy permits, at once or after approval. */
export interface PermittedCall {
  readonly callId: string;
  readonly tool: string;
  readonly arguments: Record<string, unknown>;
  /** The rules that still require approval. Empty if the call needs none. */
  readonly reasons: readonly Reason[];
  /** Who is asked, if the call needs an approval and has none. If undefined, no approval is stored. */
  readonly approver: Approver | undefined;
  /** A hash that is equal only for calls to the same tool with the same final arguments. */
  fingerprint(): string;
}

/** True if `granted` names every rule in `asking`. */
export const coversRules = (granted: readonly Reason[], asking: readonly Reason[]): boolean =>
  asking.every(({ rule }) => granted.some((each) => each.rule === rule));

export const isLive = (approval: StoredApproval | undefined): approval is StoredApproval =>
  approval !== undefined && Date.parse(approval.expiresAt) > Date.now();

function save(transaction: Transaction, approval: StoredApproval): StoredApproval {
  transaction.set(approvalRef(approval.id), approval, Date.parse(approval.expiresAt) - Date.now());
  return approval;
}

/**
 * Records a person's decision.
 *
 * @param isVisible False for an approval that this person must not learn of.
 */
export async function decideApproval(
  transaction: Transaction,
  id: string,
  { approved, by }: ApprovalDecision,
  isVisible: (approval: StoredApproval) => boolean,
): Promise<StoredApproval> {
  const approval = await transaction.get(approvalRef(id));
  if (!isLive(approval) || !isVisible(approval))
    throw new SpecplanError("unknown_approval", `There is no approval ${quote(id)}. It may have expired.`);
  const { status, decidedBy, approver, requester } = approval;
  if (status !== "pending") {
    const who = decidedBy === undefined ? "" : ` It was decided by ${quote(decidedBy)}.`;
    throw new SpecplanError("already_decided", `The approval ${quote(id)} is already ${status}.${who}`);
  }
  const isRequester = by.trim().toLowerCase() === requester?.trim().toLowerCase();
  if (approved && approver === "operator" && isRequester)
    throw new SpecplanError("own_approval", `${quote(by)} requested this call, so someone else must approve it.`);
  const decidedAt = new Date().toISOString();
  return save(transaction, { ...approval, status: approved ? "approved" : "rejected", decidedBy: by, decidedAt });
}

/** The approvals of one conversation, within one transaction. It edits the links in the conversation's record. */
export class ConversationApprovals {
  /** Each approval stands for one call, so two equal calls in a response need two approvals. */
  readonly #taken = new Set<string>();

  constructor(
    private readonly transaction: Transaction,
    private readonly record: ConversationRecord,
    private readonly settings: { readonly requester: string | undefined; readonly approvalMs: number },
  ) {
    const now = Date.now();
    if (record.approvals.some(({ expiresAt }) => expiresAt <= now))
      record.approvals = record.approvals.filter(({ expiresAt }) => expiresAt > now);
  }

  /**
   * The approval that decides this call. If the call needs one and has none, this requests it from the call's approver.
   * The result is undefined if there is no approver, or if the conversation is at its limit of approvals.
   */
  async forCall(call: PermittedCall): Promise<StoredApproval | undefined> {
    const approval = (await this.#find(call)) ?? this.#request(call);
    if (approval) this.#taken.add(approval.id);
    return approval;
  }

  /** Closes an approval whose call is about to start, so that no other call can use it. */
  use(approval: StoredApproval): StoredApproval {
    return this.#close(approval, approval.status === "approved" ? "used" : "cancelled");
  }

  /** Notes that the model is being told of a rejection. */
  reportRejection({ id }: StoredApproval): void {
    const end = Date.now() + REJECTION_MS;
    this.record.approvals = this.record.approvals.map((link) =>
      link.id === id ? { ...link, expiresAt: Math.min(link.expiresAt, end) } : link,
    );
  }

  async #find(call: PermittedCall): Promise<StoredApproval | undefined> {
    const links = this.record.approvals.filter(
      ({ id, tool, fingerprint }) => tool === call.tool && !this.#taken.has(id) && fingerprint === call.fingerprint(),
    );
    const found: StoredApproval[] = [];
    for (const { id } of links) {
      const approval = await this.transaction.get(approvalRef(id));
      if (!isLive(approval) || !PRECEDENCE.includes(approval.status)) continue;
      // An operator's approval holds for every client, so a caller cannot get around it by offering to ask its user.
      if (approval.approver === "client" && call.approver !== "client") continue;
      if (approval.status === "rejected" || coversRules(approval.reasons, call.reasons)) found.push(approval);
      else this.#close(approval, "cancelled");
    }
    return minBy(found, ({ status }) => PRECEDENCE.indexOf(status));
  }

  #request(call: PermittedCall): StoredApproval | undefined {
    const { record, settings } = this;
    const { callId, tool, reasons, approver } = call;
    if (reasons.length === 0 || !approver || record.approvals.length >= LIMITS.approvals) return undefined;
    const [id, now] = [randomUUID(), Date.now()];
    const expiresAt = now + (approver === "client" ? CLIENT_APPROVAL_MS : settings.approvalMs);
    record.approvals = [...record.approvals, { id, tool, fingerprint: call.fingerprint(), expiresAt }];
    return save(this.transaction, {
      id,
      conversation: record.id,
      callId,
      tool,
      arguments: call.arguments,
      reasons,
      ...compact({ requester: settings.requester }),
      approver,
      status: "pending",
      createdAt: new Date(now).toISOString(),
      expiresAt: new Date(expiresAt).toISOString(),
    });
  }

  #close(approval: StoredApproval, status: "used" | "cancelled"): StoredApproval {
    this.record.approvals = this.record.approvals.filter(({ id }) => id !== approval.id);
    return save(this.transaction, { ...approval, status });
  }
}
