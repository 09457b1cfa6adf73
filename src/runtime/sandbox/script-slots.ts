import type { Owner } from "./fair-queue";
import type { Release, Slots } from "./slots";
import type { Script } from "./types";

/** The slots that one script holds: one to run, and one to wait for approval. */
export class ScriptSlots {
  readonly #owner: Owner;
  #releaseRunning: Release | undefined;
  #releaseWaiting: Release | undefined;

  constructor(
    { requester, conversation }: Script,
    private readonly running: Slots,
    private readonly waiting: Slots,
  ) {
    const id = requester === undefined ? `conversation ${conversation}` : `requester ${requester}`;
    this.#owner = { requester: id, conversation };
  }

  /** Resolves when the script may run. It never settles if the request is released first. */
  acquireRunning(purpose: "start" | "resume"): Promise<void> {
    return new Promise((resolve) => (this.#releaseRunning = this.running.acquire(this.#owner, purpose, resolve)));
  }

  releaseRunning(): void {
    this.#releaseRunning?.();
  }

  /** Returns false if too many scripts wait already. */
  tryAcquireWaiting(): boolean {
    return (this.#releaseWaiting ??= this.waiting.tryAcquire(this.#owner)) !== undefined;
  }

  releaseWaiting(): void {
    this.#releaseWaiting?.();
    this.#releaseWaiting = undefined;
  }
}
