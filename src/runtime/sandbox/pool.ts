import { messageOf } from "../../util/errors";
import { onAbort } from "../../util/io/abort";
import { GLOBALS } from "./protocol";
import { SandboxThread } from "./thread";
import type { ScriptEnding, Sandbox, SandboxLimits, Script, ScriptHost } from "./types";

/** A thread that has been idle for this long is closed, to free its memory. */
const IDLE_MS = 30_000;

/** Runs each script in a thread of its own, and reuses healthy threads for later scripts. */
export class ThreadPool implements Sandbox {
  readonly globals = GLOBALS;
  readonly #busy = new Set<SandboxThread>();
  /** A stack: the most recently used thread is reused first. */
  readonly #idle: { readonly thread: SandboxThread; readonly timer: NodeJS.Timeout }[] = [];
  readonly #waiting = new Set<() => void>();
  #isClosed = false;

  constructor(private readonly limits: SandboxLimits) {}

  run(script: Script, host: ScriptHost): Promise<ScriptEnding> {
    if (this.#isClosed) return Promise.resolve({ status: "failed", error: "The sandbox is closed." });
    if (host.signal.aborted) return Promise.resolve({ status: "stopped" });
    if (this.#busy.size < this.limits.maxScripts) return this.#runNow(script, host);
    return new Promise((resolve) => {
      const retry = (): void => {
        unsubscribe();
        this.#waiting.delete(retry);
        resolve(this.run(script, host));
      };
      const unsubscribe = onAbort(host.signal, retry);
      this.#waiting.add(retry);
    });
  }

  async #runNow(script: Script, host: ScriptHost): Promise<ScriptEnding> {
    let thread: SandboxThread;
    try {
      thread = this.#take();
    } catch (error) {
      return { status: "failed", error: `No thread could be started: ${messageOf(error)}` };
    }
    this.#busy.add(thread);
    const ending = await thread.run(script, host);
    this.#busy.delete(thread);
    if (thread.isUnusable) void thread.close();
    else this.#idle.push({ thread, timer: setTimeout(() => void this.#idle.shift()!.thread.close(), IDLE_MS).unref() });
    for (const retry of this.#waiting) {
      if (this.#busy.size >= this.limits.maxScripts) break;
      retry();
    }
    return ending;
  }

  #take(): SandboxThread {
    const { thread = new SandboxThread(this.limits), timer } = this.#idle.pop() ?? {};
    clearTimeout(timer);
    return thread.isUnusable ? this.#take() : thread;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const retry of this.#waiting) retry();
    const idle = this.#idle.splice(0);
    for (const { timer } of idle) clearTimeout(timer);
    await Promise.all([...this.#busy, ...idle.map(({ thread }) => thread)].map((thread) => thread.close()));
  }
}
