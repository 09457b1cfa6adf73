import { onAbort } from "../../util/io/abort";
import { messageOf } from "../../util/errors";
import { GLOBALS } from "./protocol";
import { Thread } from "./thread";
import type { Ending, Sandbox, SandboxLimits, Script, ScriptHost } from "./types";

/** A thread that has had no script for this long gives its memory back. */
const IDLE_MS = 30_000;

/** Gives each script a thread to itself, and keeps those that are sound for the next ones. */
export class Pool implements Sandbox {
  readonly globals = GLOBALS;
  readonly #busy = new Set<Thread>();
  /** The last to have worked is the next to. */
  readonly #idle: { readonly thread: Thread; readonly timer: NodeJS.Timeout }[] = [];
  readonly #waiting = new Set<() => void>();
  #isClosed = false;

  constructor(private readonly limits: SandboxLimits) {}

  run(script: Script, host: ScriptHost): Promise<Ending> {
    if (this.#isClosed) return Promise.resolve({ status: "failed", error: "The sandbox is closed." });
    if (host.signal.aborted) return Promise.resolve({ status: "stopped" });
    if (this.#busy.size < this.limits.maxScripts) return this.#runNow(script, host);
    return new Promise((resolve) => {
      const retry = (): void => {
        unfollow();
        this.#waiting.delete(retry);
        resolve(this.run(script, host));
      };
      const unfollow = onAbort(host.signal, retry);
      this.#waiting.add(retry);
    });
  }

  async #runNow(script: Script, host: ScriptHost): Promise<Ending> {
    let thread: Thread;
    try {
      thread = this.#take();
    } catch (error) {
      return { status: "failed", error: `No thread could be started: ${messageOf(error)}` };
    }
    this.#busy.add(thread);
    const ending = await thread.run(script, host);
    this.#busy.delete(thread);
    if (thread.isSpent) void thread.close();
    else this.#idle.push({ thread, timer: setTimeout(() => void this.#idle.shift()!.thread.close(), IDLE_MS).unref() });
    for (const retry of this.#waiting) {
      if (this.#busy.size >= this.limits.maxScripts) break;
      retry();
    }
    return ending;
  }

  #take(): Thread {
    const { thread = new Thread(this.limits), timer } = this.#idle.pop() ?? {};
    clearTimeout(timer);
    return thread.isSpent ? this.#take() : thread;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const retry of this.#waiting) retry();
    const idle = this.#idle.splice(0);
    for (const { timer } of idle) clearTimeout(timer);
    await Promise.all([...this.#busy, ...idle.map(({ thread }) => thread)].map((thread) => thread.close()));
  }
}
