import { FairQueue, type Owner } from "./fair-queue";

/**
 * A dynamic threshold, as in a network switch's shared buffer: an owner gets another slot only if it holds at most this
 * many for each slot that would stay free. So the last slot goes only to an owner that holds none. Of 32 slots, one
 * conversation can hold 25, and one requester 28.
 */
const HELD_PER_FREE_SLOT: Readonly<Record<keyof Owner, number>> = { conversation: 4, requester: 8 };
const LEVELS = ["requester", "conversation"] as const;

/** Frees a slot, or withdraws the request for one. A second call does nothing. */
export type Release = () => void;

interface SlotRequest {
  readonly owner: Owner;
  readonly onGranted: () => void;
  isGranted: boolean;
}

/** A counting semaphore that shares its slots fairly among requesters and conversations. */
export class Slots {
  #free: number;
  readonly #held = { requester: new Map<string, number>(), conversation: new Map<string, number>() };
  readonly #queues = { start: new FairQueue<SlotRequest>(), resume: new FairQueue<SlotRequest>() };
  /** The two queues take turns, so that new scripts and suspended scripts cannot starve each other. */
  readonly #turns = [this.#queues.resume, this.#queues.start];

  constructor(capacity: number) {
    this.#free = capacity;
  }

  /** Takes a slot now, or returns undefined. */
  tryAcquire(owner: Owner): Release | undefined {
    const isEligible = LEVELS.every((level) => this.#isEligible(level, owner[level]));
    return isEligible ? this.acquire(owner, "start", () => undefined) : undefined;
  }

  /** Calls `onGranted` when the owner has a slot, which may be before this returns. */
  acquire(owner: Owner, purpose: "start" | "resume", onGranted: () => void): Release {
    const request: SlotRequest = { owner, onGranted, isGranted: false };
    this.#queues[purpose].add(request);
    this.#grant();
    return () => {
      if (!request.isGranted) return this.#queues[purpose].delete(request);
      request.isGranted = false;
      this.#count(owner, -1);
      this.#grant();
    };
  }

  readonly #isEligible = (level: keyof Owner, id: string): boolean =>
    (this.#held[level].get(id) ?? 0) <= HELD_PER_FREE_SLOT[level] * (this.#free - 1);

  #count(owner: Owner, change: 1 | -1): void {
    this.#free -= change;
    for (const level of LEVELS) {
      const held = (this.#held[level].get(owner[level]) ?? 0) + change;
      if (held === 0) this.#held[level].delete(owner[level]);
      else this.#held[level].set(owner[level], held);
    }
    for (const queue of this.#turns) queue.endTurn(owner);
  }

  #grant(): void {
    while (this.#free > 0) {
      const request = this.#takeNext();
      if (!request) return;
      request.isGranted = true;
      this.#count(request.owner, 1);
      request.onGranted();
    }
  }

  #takeNext(): SlotRequest | undefined {
    for (const queue of this.#turns) {
      const request = queue.next(this.#isEligible);
      if (!request) continue;
      queue.delete(request);
      if (queue === this.#turns[0]) this.#turns.reverse();
      return request;
    }
    return undefined;
  }
}
