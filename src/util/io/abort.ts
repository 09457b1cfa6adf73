import { getOrInsert } from "../caches";

/** `setTimeout` takes a longer delay for none. */
export const LONGEST_DELAY_MS = 2 ** 31 - 1;

const followers = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls `follower` once the signal is aborted, or now if it is. Any number may follow one signal: Node warns of the
 * eleventh listener, and `AbortSignal.any` keeps memory for as long as its sources live.
 *
 * @returns A function that stops following.
 */
export function onAbort(signal: AbortSignal | undefined, follower: () => void): () => void {
  if (signal?.aborted) follower();
  if (!signal || signal.aborted) return () => undefined;
  const all = getOrInsert(followers, signal, () => {
    signal.addEventListener("abort", () => followers.get(signal)!.forEach((each) => each()), { once: true });
    return new Set();
  });
  all.add(follower);
  return () => void all.delete(follower);
}

/** Settles as `work` does, or rejects with the signal's reason as soon as that is aborted. */
export function untilAborted<T>(work: T | Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise<T>((resolve, reject) => {
    const unfollow = onAbort(signal, () => reject(signal.reason as Error));
    void Promise.resolve(work).then(resolve, reject).finally(unfollow);
  });
}

/** Waits until `work` has settled either way, but no longer than this. */
export async function atMost(work: unknown, ms: number): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  await Promise.race([Promise.allSettled([work]), new Promise((resolve) => (timer = setTimeout(resolve, ms)))]);
  clearTimeout(timer);
}
