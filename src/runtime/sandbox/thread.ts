import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { messageOf } from "../../util/errors";
import { onAbort } from "../../util/io/abort";
import { MIB } from "../../util/limits";
import type { HostMessage, WorkerMessage, SerializedTools } from "./protocol";
import type { ScriptSlots } from "./script-slots";
import { PausableTimeout, Suspension } from "./suspension";
import type { LeftCall, ScriptCallResult, ScriptEnding, SandboxLimits, Script, ScriptHost } from "./types";

/** The thread needs a large stack, because WebAssembly uses many bytes of it for each byte of QuickJS's own stack. */
const STACK_MIB = 64;

const TOO_MANY_WAITING =
  "The call needs approval and did not run, because too many scripts are already waiting for approval. " +
  "Try again when some of those approvals have been answered.";

/** Makes a script's call. A call that needs approval is refused if the script may not wait. */
async function makeCall(
  host: ScriptHost,
  name: string,
  json: string | undefined,
  suspension: Suspension,
): Promise<ScriptCallResult> {
  let refusal: ScriptCallResult | undefined;
  const answer = await host.call(name, json, async (wait) => {
    if (!suspension.tryBeginWait()) {
      refusal = { error: TOO_MANY_WAITING };
      throw new Error(TOO_MANY_WAITING);
    }
    try {
      return await wait();
    } finally {
      suspension.endWait();
    }
  });
  return refusal ?? answer;
}

function serializeTools(tools: Script["tools"]): SerializedTools {
  return {
    names: JSON.stringify(tools.map(({ name }) => name)),
    all: JSON.stringify(tools.map(({ name, description }) => ({ name, description }))),
  };
}

/** The host's side of one worker thread. It never keeps the process alive: the caller that waits for a script does. */
export class SandboxThread {
  isUnusable = false;
  readonly #worker: Worker;
  #isReady = false;
  #tools: Script["tools"] | undefined;
  #listener: ((message: WorkerMessage) => void) | undefined;

  constructor(private readonly limits: SandboxLimits) {
    this.#worker = new Worker(join(__dirname, "worker.js"), {
      workerData: limits,
      env: {},
      execArgv: [],
      resourceLimits: { stackSizeMb: STACK_MIB, maxOldGenerationSizeMb: 256 + (8 * limits.memoryBytes) / MIB },
    });
    this.#worker
      .on("message", (message: WorkerMessage) => this.#listener?.(message))
      .on("error", (error) => this.#abandon({ status: "failed", error: `Its thread failed: ${messageOf(error)}` }))
      .on("exit", () => this.#abandon({ status: "stopped" }))
      .unref();
  }

  #abandon(ending: ScriptEnding): void {
    this.isUnusable = true;
    this.#listener?.({ type: "end", ending, isUnusable: true });
  }

  #send(message: HostMessage): void {
    this.#worker.postMessage(message);
  }

  run({ tools, ...script }: Script, host: ScriptHost, slots: ScriptSlots): Promise<ScriptEnding> {
    const { timeoutMs } = this.limits;
    const timeout = new PausableTimeout(timeoutMs, () =>
      this.#abandon({ status: "exceeded", name: "timeoutMs", limit: timeoutMs }),
    );
    const suspension = new Suspension(slots, timeout, (message) => this.#send(message));
    const underWay = new Map<number, LeftCall>();
    let unsubscribe: (() => void) | undefined;
    return new Promise<ScriptEnding>((resolve) => {
      const listener = (message: WorkerMessage): void => {
        switch (message.type) {
          case "ready":
            this.#isReady = true;
            this.#send({ type: "run", ...script, tools: tools === this.#tools ? undefined : serializeTools(tools) });
            this.#tools = tools;
            timeout.resume();
            return host.start();
          case "emit":
            return host.emit(message.block);
          case "notify":
            return host.notify(message.text);
          case "yield":
            return host.yield();
          case "suspended":
            return suspension.confirm();
          case "wake":
            return suspension.wake();
          case "call":
            underWay.set(message.id, { name: message.name });
            return void makeCall(host, message.name, message.json, suspension).then((answer) => {
              underWay.delete(message.id);
              // By now the thread may be running another session's script, which must not get this answer.
              if (this.#listener === listener) this.#send({ type: "answer", id: message.id, answer });
            });
          case "end":
            this.#listener = undefined;
            this.isUnusable ||= message.isUnusable;
            suspension.end();
            // A thread that is ended from outside cannot say which calls its script left.
            return resolve({ leftCalls: [...underWay.values()], ...message.ending });
        }
      };
      this.#listener = listener;
      if (this.#isReady) listener({ type: "ready" });
      unsubscribe = onAbort(host.signal, () => this.#abandon({ status: "stopped" }));
    }).finally(() => unsubscribe?.());
  }

  async close(): Promise<void> {
    this.#abandon({ status: "stopped" });
    await this.#worker.terminate();
  }
}
