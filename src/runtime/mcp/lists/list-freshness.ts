// Says when one list of one connection must be read again.
import { setTimeout as sleep } from "node:timers/promises";
import clamp from "lodash/clamp";
import { LONGEST_DELAY_MS, onAbort, untilAborted } from "../../../util/io/abort";

/** The bounds of the gap between two readings, which doubles while list-changed notifications keep coming. */
const [MIN_GAP_MS, MAX_GAP_MS] = [50, 2_000];
/** The bounds of the least time for which a list counts as fresh. That time doubles while the list keeps expiring. */
const [MIN_TTL_MS, MAX_LEAST_TTL_MS] = [500, 4_000];
/** A list that is slow to read stays fresh for this many times as long as the reading took, up to a bound. */
const [COST_FACTOR, MAX_COST_TTL_MS] = [5, 30_000];

export class ListFreshness {
  #stale = Promise.resolve();
  #markStale = (): void => undefined;
  #gapMs = 0;
  #leastTtlMs = 0;
  #expiryTimer: NodeJS.Timeout | undefined;
  #isExpired = false;
  #onRead = (): void => undefined;

  /** @param onExpired Called when the list's time to live has passed. The list is read again only on `refresh`. */
  constructor(
    private readonly ended: AbortSignal,
    private readonly onExpired: () => void,
  ) {
    onAbort(ended, () => clearTimeout(this.#expiryTimer));
  }

  markStale(): void {
    this.#markStale();
  }

  /** Resolves when the list should be read again. Rejects when the connection ends. */
  async untilStale(): Promise<void> {
    const since = performance.now();
    await untilAborted(this.#stale, this.ended);
    if (performance.now() - since > 2 * this.#gapMs) this.#gapMs = 0;
    if (this.#gapMs > 0) await sleep(this.#gapMs, undefined, { signal: this.ended });
    this.#gapMs = clamp(2 * this.#gapMs, MIN_GAP_MS, MAX_GAP_MS);
  }

  /** Reads the list with `read`, which resolves to the list's time to live. A change meanwhile makes it stale again. */
  async track(read: () => Promise<number>): Promise<void> {
    this.#stale = new Promise((resolve) => (this.#markStale = resolve));
    this.#isExpired = false;
    clearTimeout(this.#expiryTimer);
    const since = performance.now();
    try {
      const ttlMs = await read();
      this.#expireAfter(Math.max(ttlMs, Math.min(COST_FACTOR * (performance.now() - since), MAX_COST_TTL_MS)));
    } finally {
      this.#onRead();
    }
  }

  /** If the list has expired, has it read again, and resolves when that has succeeded or failed. */
  async refresh(): Promise<void> {
    if (!this.#isExpired) return;
    this.#isExpired = false;
    this.markStale();
    await new Promise<void>((resolve) => (this.#onRead = resolve));
  }

  #expireAfter(ttlMs: number): void {
    if (ttlMs > LONGEST_DELAY_MS || this.ended.aborted) return;
    this.#leastTtlMs = clamp(2 * this.#leastTtlMs, MIN_TTL_MS, MAX_LEAST_TTL_MS);
    const expire = (): void => {
      this.#isExpired = true;
      this.onExpired();
    };
    this.#expiryTimer = setTimeout(expire, Math.max(ttlMs, this.#leastTtlMs)).unref();
  }
}
