import { MIB } from "../../util/limits";

/** How many requests one caller may have in progress. */
export const MAX_OPEN_REQUESTS = 5_000;
/** The size of all the requests that one caller has in progress. It is twice the largest possible request. */
const MAX_OPEN_BYTES = 256 * MIB;

export const TOO_MANY_REQUESTS = "This caller has too many requests in progress. Try again later.";

/** Counts each caller's requests in progress, so that no caller can take all of the memory or of the sockets. */
export class RequestLimits {
  readonly #loads = new Map<string | undefined, { count: number; bytes: number }>();

  constructor(private readonly maxCount: number = MAX_OPEN_REQUESTS) {}

  /** Returns a function to call once when the requests have ended, or undefined if the caller has too many. */
  admit(caller: string | undefined, bytes: number, count = 1): (() => void) | undefined {
    const load = this.#loads.get(caller) ?? { count: 0, bytes: 0 };
    if (load.count + count > this.maxCount || load.bytes + bytes > MAX_OPEN_BYTES) return undefined;
    load.count += count;
    load.bytes += bytes;
    this.#loads.set(caller, load);
    return () => {
      load.count -= count;
      load.bytes -= bytes;
      if (load.count === 0 && load.bytes === 0) this.#loads.delete(caller);
    };
  }
}
