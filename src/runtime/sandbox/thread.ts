import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { onAbort } from "../../util/io/abort";
import { messageOf } from "../../util/errors";
import { MIB } from "../../util/limits";
import type { Order, Report, ToolTexts } from "./protocol";
import type { Ending, OffTheClock, SandboxLimits, Script, ScriptHost } from "./types";

/** For each byte of QuickJS's own stack, WebAssembly takes many of the thread's. */
const STACK_MIB = 64;

/** Counts a script's time down. */
class Clock {
  #timer: NodeJS.Timeout | undefined;
  #since = 0;
  #pauses = 1;

  constructor(
    private leftMs: number,
    private readonly expire: () => void,
  ) {}

  resume(): void {
    if (--this.#pauses > 0) return;
    this.#since = performance.now();
    this.#timer = setTimeout(this.expire, Math.max(this.leftMs, 0)).unref();
  }

  pause(): void {
    if (this.#pauses++ > 0) return;
    clearTimeout(this.#timer);
    this.leftMs -= performance.now() - this.#since;
  }

  readonly off: OffTheClock = (wait) => {
    this.pause();
    return wait().finally(() => this.resume());
  };
}

function textsOf(tools: Script["tools"]): ToolTexts {
  return {
    names: JSON.stringify(tools.map(({ name }) => name)),
    all: JSON.stringify(tools.map(({ name, description }) => ({ name, description }))),
  };
}

/** The host's side of one worker. It never keeps the process alive: whoever waits for a script does that. */
export class Thread {
  isSpent = false;
  readonly #worker: Worker;
  #isReady = false;
  #tools: Script["tools"] | undefined;
  #listener: ((report: Report) => void) | undefined;

  constructor(private readonly limits: SandboxLimits) {
    this.#worker = new Worker(join(__dirname, "worker.js"), {
      workerData: limits,
      env: {},
      execArgv: [],
      resourceLimits: { stackSizeMb: STACK_MIB, maxOldGenerationSizeMb: 256 + (8 * limits.memoryBytes) / MIB },
    });
    this.#worker
      .on("message", (report: Report) => this.#listener?.(report))
      .on("error", (error) => this.#lose({ status: "failed", error: `Its thread failed: ${messageOf(error)}` }))
      .on("exit", () => this.#lose({ status: "stopped" }))
      .unref();
  }

  #lose(ending: Ending): void {
    this.isSpent = true;
    this.#listener?.({ type: "end", ending, isSpent: true });
  }

  #send(order: Order): void {
    this.#worker.postMessage(order);
  }

  run({ tools, ...script }: Script, host: ScriptHost): Promise<Ending> {
    const { timeoutMs } = this.limits;
    const clock = new Clock(timeoutMs, () => this.#lose({ status: "exceeded", name: "timeoutMs", limit: timeoutMs }));
    let unfollow: (() => void) | undefined;
    return new Promise<Ending>((resolve) => {
      const listener = (report: Report): void => {
        switch (report.type) {
          case "ready":
            this.#isReady = true;
            this.#send({ type: "run", ...script, tools: tools === this.#tools ? undefined : textsOf(tools) });
            this.#tools = tools;
            clock.resume();
            return host.start();
          case "emit":
            return host.emit(report.block);
          case "notify":
            return host.notify(report.text);
          case "yield":
            return host.yield();
          case "call":
            return void host.call(report.name, report.json, clock.off).then((answer) => {
              // The thread may have gone on to another session's script.
              if (this.#listener === listener) this.#send({ type: "answer", id: report.id, answer });
            });
          case "end":
            this.#listener = undefined;
            this.isSpent ||= report.isSpent;
            clock.pause();
            return resolve(report.ending);
        }
      };
      this.#listener = listener;
      if (this.#isReady) listener({ type: "ready" });
      unfollow = onAbort(host.signal, () => this.#lose({ status: "stopped" }));
    }).finally(() => unfollow?.());
  }

  async close(): Promise<void> {
    this.#lose({ status: "stopped" });
    await this.#worker.terminate();
  }
}
