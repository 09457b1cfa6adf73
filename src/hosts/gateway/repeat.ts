/**
 * Runs `work` after each pause of `ms`, until the returned function is called. Runs never overlap, so they do not pile
 * up while the store is slow. If a run fails, the next run tries again.
 */
export function repeat(ms: number, work: () => Promise<unknown>): () => void {
  let isStopped = false;
  const schedule = (): unknown => isStopped || timer.refresh();
  const timer: NodeJS.Timeout = setTimeout(() => void work().then(schedule, schedule), ms).unref();
  return () => {
    isStopped = true;
    clearTimeout(timer);
  };
}
