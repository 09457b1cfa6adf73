import difference from "lodash/difference";
import isEqual from "lodash/isEqual";
import union from "lodash/union";
import { NONE } from "../../../util/json";
import type { Subscriptions } from "../access/subscriptions";

/** How often a stored subscription that this replica could not get is tried again. */
const RETRY_MS = 30_000;

/** Keeps this replica's subscriptions for an MCP session in step with the list in the session's record. */
export class SessionSubscriptions {
  /** The list in the record, as far as this replica knows. */
  #stored: readonly string[] = NONE;
  #savesInProgress = 0;
  #savedAt = -Infinity;
  #appliedAt = -Infinity;

  constructor(private readonly subscriptions: Subscriptions) {}

  /** Runs `save`, which records a change that the client has made through this replica. */
  async record(uri: string, isSubscribed: boolean, save: () => Promise<void>): Promise<void> {
    this.#savesInProgress++;
    try {
      await save();
      this.#stored = withSubscription(this.#stored, uri, isSubscribed);
    } finally {
      this.#savesInProgress--;
      this.#savedAt = performance.now();
    }
  }

  /**
   * Takes over the changes made through other replicas. A subscription that is not in the record yet stays.
   *
   * @param readAt When the reading of the record began. A record from before this replica's last change is ignored.
   */
  apply(stored: readonly string[] = NONE, readAt: number): void {
    if (this.#savesInProgress > 0 || readAt <= this.#savedAt) return;
    if (isEqual(stored, this.#stored) && readAt - this.#appliedAt < RETRY_MS) return;
    const removed = difference(this.#stored, stored);
    this.subscriptions.restore(union(difference(this.subscriptions.uris, removed), stored));
    [this.#stored, this.#appliedAt] = [stored, readAt];
  }
}

export function withSubscription(uris: readonly string[], uri: string, isSubscribed: boolean): string[] {
  return isSubscribed ? union(uris, [uri]) : difference(uris, [uri]);
}
