import { messageOf } from "../../util/errors";
import { onAbort } from "../../util/io/abort";
import { GLOBALS } from "./protocol";
import { ScriptSlots } from "./script-slots";
import { Slots } from "./slots";
import { SandboxThread } from "./thread";
import type { ScriptEnding, Sandbox, SandboxLimits, Script, ScriptHost } from "./types";

/** A thread that has been idle for this long is closed, to free its memory. */
const IDLE_MS = 30_000;

/**
 * Runs each script in a thread of its own, and reuses healthy threads for later scripts. A script that has a thread
 * holds a running slot or a waiting slot, so the two limits together bound the threads.
 */
export class ThreadPool implements Sandbox {
  readonly globals = GLOBALS;
  readonly #busy = new Set<SandboxThread>();
  /** A stack: the most recently used thread is reused first. */
  readonly #idle: { readonly thread: SandboxThread; readonly timer: NodeJS.Timeout }[] = [];
  readonly #running: Slots;
  readonly #waiting: Slots;
  readonly #closing = new AbortController();

  constructor(private readonly limits: SandboxLimits) {
    this.#running = new Slots(limits.maxScripts);
    this.#waiting = new Slots(limits.maxWaitingScripts);
  }

  async run(script: Script, host: ScriptHost): Promise<ScriptEnding> {
    const slots = new ScriptSlots(script, this.#running, this.#waiting);
    let unsubscribes: (() => void)[] = [];
    try {
      await new Promise<void>((resolve) => {
        unsubscribes = [host.signal, this.#closing.signal].map((signal) => onAbort(signal, resolve));
        void slots.acquireRunning("start").then(resolve);
      });
      if (this.#closing.signal.aborted) return { status: "failed", error: "The sandbox is closed." };
      return host.signal.aborted ? { status: "stopped" } : await this.#runNow(script, host, slots);
    } finally {
      for (const unsubscribe of unsubscribes) unsubscribe();
      slots.releaseWaiting();
      slots.releaseRunning();
    }
  }

  async #runNow(script: Script, host: ScriptHost, slots: ScriptSlots): Promise<ScriptEnding> {
    let thread: SandboxThread;
    try {
      thread = this.#take();
    } catch (error) {
      return { status: "failed", error: `No thread could be started: ${messageOf(error)}` };
    }
    this.#busy.add(thread);
    const ending = await thread.run(script, host, slots);
    this.#busy.delete(thread);
    if (thread.isUnusable) void thread.close();
    else this.#idle.push({ thread, timer: setTimeout(() => void this.#idle.shift()!.thread.close(), IDLE_MS).unref() });
    return ending;
  }

  #take(): SandboxThread {
    const { thread = new SandboxThread(this.limits), timer } = this.#idle.pop() ?? {};
    clearTimeout(timer);
    return thread.isUnusable ? this.#take() : thread;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    const idle = this.#idle.splice(0);
    for (const { timer } of idle) clearTimeout(timer);
    await Promise.all([...this.#busy, ...idle.map(({ thread }) => thread)].map((thread) => thread.close()));
  }
}
