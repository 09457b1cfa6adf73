const POLL_MS = 150;

/**
 * Polls for changes, and debounces them: `reload` is called once the files have changed and then stayed the same for
 * one poll, which lets a save of several files finish. Files that keep changing are reloaded after a few polls anyway.
 *
 * Unlike file system events, polling works the same for renamed files, swapped symlinks and network file systems, and
 * cannot miss a change.
 *
 * @returns A function that stops watching.
 */
export function watchChanges(changes: () => string, reload: () => void): () => void {
  let pending = "";
  let polls = 0;
  const timer = setInterval(() => {
    const now = changes();
    polls = now === "" ? 0 : polls + 1;
    const isDue = now !== "" && (now === pending || polls > 3);
    pending = now;
    if (!isDue) return;
    polls = 0;
    reload();
  }, POLL_MS).unref();
  return () => clearInterval(timer);
}
