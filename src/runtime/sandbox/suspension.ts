import type { HostMessage } from "./protocol";
import type { ScriptSlots } from "./script-slots";

/** A script's timeout. It starts paused. */
export class PausableTimeout {
  #timer: NodeJS.Timeout | undefined;
  #since = 0;

  constructor(
    private leftMs: number,
    private readonly expire: () => void,
  ) {}

  resume(): void {
    if (this.#timer) return;
    this.#since = performance.now();
    this.#timer = setTimeout(this.expire, Math.max(this.leftMs, 0)).unref();
  }

  pause(): void {
    if (!this.#timer) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.leftMs -= performance.now() - this.#since;
  }
}

/**
 * Suspends a script while it only waits for approval. A suspended script runs no code, so it gives up its running slot
 * and its timeout pauses. The worker must confirm the suspension, which a script that keeps computing never lets it do.
 * The script gets a slot again before it handles a timer or a call's result, and when no approval is pending any more.
 */
export class Suspension {
  #state: "running" | "suspending" | "suspended" | "queued" | "ended" = "running";
  #pendingApprovals = 0;

  constructor(
    private readonly slots: ScriptSlots,
    private readonly timeout: PausableTimeout,
    private readonly send: (message: HostMessage) => void,
  ) {}

  /** Returns false if the script may not wait. Otherwise `endWait` must follow. */
  tryBeginWait(): boolean {
    if (this.#state === "ended" || !this.slots.tryAcquireWaiting()) return false;
    this.#pendingApprovals++;
    this.#update();
    return true;
  }

  endWait(): void {
    this.#pendingApprovals--;
    this.#update();
  }

  /** Called when the worker has confirmed the suspension. */
  confirm(): void {
    if (this.#pendingApprovals === 0) return this.#resume();
    this.#state = "suspended";
    this.timeout.pause();
    this.slots.releaseRunning();
  }

  /** Queues a suspended script for a running slot. */
  wake(): void {
    if (this.#state !== "suspended") return;
    this.#state = "queued";
    void this.slots.acquireRunning("resume").then(() => this.#state === "queued" && this.#resume());
  }

  end(): void {
    this.#state = "ended";
    this.timeout.pause();
  }

  #resume(): void {
    this.#state = "running";
    this.timeout.resume();
    this.send({ type: "resume" });
    this.#update();
  }

  #update(): void {
    if (this.#pendingApprovals === 0) {
      if (this.#state === "running") this.slots.releaseWaiting();
      else this.wake();
    } else if (this.#state === "running") {
      this.#state = "suspending";
      this.send({ type: "suspend" });
    }
  }
}
