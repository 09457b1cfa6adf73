import type { Reason } from "../../core/policy/terms";

/**
 * Who decides a stored approval. An `operator` uses `store.decide`. A `client` is the gateway's client, which asks its
 * user and sends the answer in a later request.
 */
export type Approver = "operator" | "client";

/**
 * An approval is `used` once its call has been admitted. It is `cancelled` if it no longer fits its call, because
 * another rule has begun to ask, the call has run with no need of approval, or a framework's user has declined it.
 */
export const APPROVAL_STATUSES = ["pending", "approved", "rejected", "used", "cancelled"] as const;

/** A request for approval that is kept in the store. Times are ISO 8601 text. */
export interface StoredApproval {
  readonly id: string;
  /** The id of the conversation. */
  readonly conversation: string;
  /** The id of the call that first needed this approval. */
  readonly callId: string;
  /** The tool's key, such as `github/merge_pull_request`. */
  readonly tool: string;
  /** The final arguments. They come from a model, so treat them as untrusted text when you show them. */
  readonly arguments: Record<string, unknown>;
  /** Every rule that requires approval. Show them all. */
  readonly reasons: readonly Reason[];
  /** The session's `requester`, who may not decide this approval. */
  readonly requester?: string;
  readonly approver: Approver;
  readonly status: (typeof APPROVAL_STATUSES)[number];
  readonly createdAt: string;
  /** After this time the approval can be neither decided nor used, and it is deleted. */
  readonly expiresAt: string;
  readonly decidedBy?: string;
  readonly decidedAt?: string;
}

export interface ApprovalDecision {
  readonly approved: boolean;
  /** Who decided. */
  readonly by: string;
}

/** A conversation in the list of a store. Times are ISO 8601 text. */
export interface ConversationSummary {
  readonly id: string;
  readonly createdAt: string;
  readonly usedAt: string;
  /** The conversation ends at this time, unless it is used again. */
  readonly expiresAt: string;
  /** How many calls have started. */
  readonly calls: number;
  readonly calledTools: readonly string[];
  /** The names that `label` rules have added. */
  readonly labels: readonly string[];
}

export interface StoreOptions {
  /** A conversation ends when it has not been used for this long. The default is 30 days. */
  readonly idleMs?: number;
  /** A stored approval expires this long after it was requested. The default is 24 hours. */
  readonly approvalMs?: number;
}
