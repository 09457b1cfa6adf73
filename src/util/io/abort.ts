// Helpers for abort signals and timeouts.
import { getOrInsert } from "../caches";

/** The longest delay that `setTimeout` supports. With a longer delay, the timer fires at once. */
export const LONGEST_DELAY_MS = 2 ** 31 - 1;

const listenersBySignal = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls `listener` when the signal is aborted, or at once if it already is. All listeners of a signal share one event
 * listener, because Node warns above ten, and `AbortSignal.any` holds memory for as long as its sources live.
 *
 * @returns A function that removes the listener.
 */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  if (!signal || signal.aborted) return () => undefined;
  const all = getOrInsert(listenersBySignal, signal, () => {
    signal.addEventListener("abort", () => listenersBySignal.get(signal)!.forEach((each) => each()), { once: true });
    return new Set();
  });
  all.add(listener);
  return () => void all.delete(listener);
}

/** Settles as `work` does, or rejects with the signal's reason as soon as the signal is aborted. */
export function untilAborted<T>(work: T | Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise<T>((resolve, reject) => {
    const removeListener = onAbort(signal, () => reject(signal.reason as Error));
    void Promise.resolve(work).then(resolve, reject).finally(removeListener);
  });
}

/** Waits until `work` resolves or rejects, or until `ms` milliseconds have passed. */
export async function waitAtMost(work: unknown, ms: number): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  await Promise.race([Promise.allSettled([work]), new Promise((resolve) => (timer = setTimeout(resolve, ms)))]);
  clearTimeout(timer);
}
