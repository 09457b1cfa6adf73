import type { VmCallResult } from "quickjs-emscripten-core";
import type { ContentBlock } from "../../providers/types";
import { messageOf } from "../../util/errors";
import { LONGEST_DELAY_MS } from "../../util/io/abort";
import { LIMITS } from "../../util/limits";
import { abbreviate, byteLength, cutToBytes } from "../../util/text";
import { explainMissingTool, withSource } from "./error-messages";
import type { WorkerMessage, SerializedTools } from "./protocol";
import { ScriptError, type Handle, type Realm } from "./realm";
import { ScriptCalls } from "./script-calls";
import type { ScriptCallResult, ScriptEnding, SandboxLimits, Script } from "./types";

const MAX_ERROR_LENGTH = 2_000;

/** The implementation of a global function that scripts can call. */
export type HostFunction = (first: Handle, second: Handle, third: Handle) => Handle | void;

type LimitName = Extract<ScriptEnding, { status: "exceeded" }>["name"];

const sizeOf = (key: string, json: string | undefined): number =>
  json === undefined ? 0 : byteLength(key) + byteLength(json);

/** Runs one script inside a worker thread. It enforces the limits on calls, output and stored values. */
export class Execution {
  tools!: SerializedTools;
  #script!: Omit<Script, "tools">;
  #module: Handle | undefined;
  #ending: ScriptEnding | undefined;
  /** True if QuickJS itself has failed, so that the thread cannot be reused. */
  #isCorrupted = false;
  /** A yield with no output or call since the last yield is not reported, so a loop of yields cannot flood the host. */
  #hasActivitySinceYield = true;
  readonly #stored = new Map<string, string>();
  readonly #timers = new Map<number, { timer: NodeJS.Timeout; callback: Handle }>();
  readonly #calls: ScriptCalls;
  readonly #used = { calls: 0, timers: 0, blocks: 0, outputBytes: 0, storeBytes: 0 };
  /** Set while the script is suspended: the timers and answers that it will handle when it resumes. */
  #deferred: (() => void)[] | undefined;

  /** @param report Sends a message to the host. The `end` message is always the last. */
  constructor(
    private readonly realm: Realm,
    private readonly limits: SandboxLimits,
    private readonly report: (report: WorkerMessage) => void,
  ) {
    this.#calls = new ScriptCalls(realm);
  }

  start(script: Omit<Script, "tools">, tools: SerializedTools): void {
    [this.#script, this.tools] = [script, tools];
    for (const [key, json] of script.store) this.#used.storeBytes += sizeOf(key, json);
    this.realm.vm.runtime.setInterruptHandler(() => this.#ending !== undefined);
    this.#advance(() => (this.#module = this.realm.retain(this.realm.evaluate(script.source, "module"))));
  }

  answer(id: number, answer: ScriptCallResult): void {
    if (this.#calls.isPending(id)) this.#handle(() => this.#calls.settle(id, answer));
  }

  suspend(): void {
    // If no script has started, the message was meant for the previous script, which ended first.
    if (!this.#module) return;
    this.#deferred = [];
    this.report({ type: "suspended" });
  }

  resume(): void {
    const steps = this.#deferred ?? [];
    this.#deferred = undefined;
    for (const step of steps) this.#handle(step);
  }

  /** Handles a timer or an answer, or defers it while the script is suspended. */
  #handle(step: () => void): void {
    if (this.#ending) return;
    if (!this.#deferred) this.#advance(step);
    else if (this.#deferred.push(step) === 1) this.report({ type: "wake" });
  }

  explainMissingTool(name: string): string {
    const explanation = explainMissingTool(name, JSON.parse(this.tools.names) as string[], this.#script);
    this.#calls.addMissing(name, explanation);
    return explanation;
  }

  /** Runs `step` and all the promise jobs that follow from it, and finishes the script if it has ended. */
  #advance(step: () => void): void {
    const { realm } = this;
    try {
      step();
      // An interrupt only rejects the current promise, so an endless chain of promises must be stopped by this loop.
      while (!this.#ending && realm.vm.runtime.hasPendingJob()) realm.unwrap(realm.vm.runtime.executePendingJobs(1));
      if (!this.#ending) this.#checkCompletion();
    } catch (error) {
      this.#fail(error);
    }
    if (this.#ending) this.#finish(this.#ending);
  }

  #checkCompletion(): void {
    const state = this.realm.vm.getPromiseState(this.#module!);
    if (state.type !== "pending") {
      this.realm.retain(this.realm.unwrap(state));
      this.#ending = { status: "completed" };
    } else if (!this.#script.canYield && this.#calls.pendingCount + this.#timers.size === 0) {
      throw new ScriptError("It awaits a promise that nothing can settle.");
    }
  }

  #finish(ending: ScriptEnding): void {
    for (const { timer } of this.#timers.values()) clearTimeout(timer);
    const isCompleted = ending.status === "completed";
    // A timer's callback may have had calls to make. After a failure, the model already knows that code did not run.
    const leftTimers = isCompleted && this.#timers.size > 0 ? [{ name: "setTimeout" }] : [];
    const leftCalls = [...this.#calls.left(isCompleted && this.#used.blocks === 0), ...leftTimers];
    try {
      if (!this.#isCorrupted) this.realm.dispose();
    } catch {
      this.#isCorrupted = true;
    }
    this.report({ type: "end", ending: { ...ending, stored: this.#stored, leftCalls }, isUnusable: this.#isCorrupted });
  }

  /**
   * Ends the script with an error. Anything but a `ScriptError` is a failure of QuickJS itself, such as a WebAssembly
   * trap.
   */
  #fail(error: unknown): void {
    this.#isCorrupted ||= !(error instanceof ScriptError);
    const message = this.#calls.withOrigin(messageOf(error));
    this.#ending ??= {
      status: "failed",
      error: withSource(abbreviate(message, MAX_ERROR_LENGTH), this.#script.source),
    };
  }

  /** Wraps a host function so that the script can call it. The script can recover only from a `ScriptError`. */
  hostFunction(name: string, body: HostFunction): Handle {
    const { vm } = this.realm;
    return vm.newFunction(
      name,
      (first = vm.undefined, second = vm.undefined, third = vm.undefined): VmCallResult<Handle> => {
        try {
          this.#throwIfEnded();
          return { value: body(first, second, third) ?? vm.undefined };
        } catch (error) {
          if (!(error instanceof ScriptError)) this.#fail(error);
          return { error: vm.newString(error instanceof ScriptError ? error.message : "") };
        }
      },
    );
  }

  /**
   * A script cannot continue by catching this error: every global throws it again, until an interrupt stops the script.
   */
  #throwIfEnded(): void {
    if (this.#ending) throw new ScriptError("The script has ended.");
  }

  #exceed(name: LimitName): void {
    this.#ending ??= { status: "exceeded", name, limit: this.limits[name] };
  }

  exit(): void {
    this.#ending ??= { status: "completed" };
    this.#throwIfEnded();
  }

  #countOutput(bytes: number): void {
    this.#hasActivitySinceYield = true;
    this.#used.outputBytes += Math.max(bytes, 1);
    if (this.#used.outputBytes > this.limits.maxOutputBytes) this.#exceed("maxOutputBytes");
    if (++this.#used.blocks > LIMITS.scriptItems)
      this.#ending ??= { status: "failed", error: `It emitted more than ${LIMITS.scriptItems} blocks.` };
    this.#throwIfEnded();
  }

  emit(block: ContentBlock): void {
    const body = block.text ?? ("data" in block ? block.data : "");
    if (block.text === "") return;
    const [bytes, capacity] = [byteLength(body), this.limits.maxOutputBytes - this.#used.outputBytes];
    if (block.type === "text" && bytes > capacity && capacity > 0)
      this.report({ type: "emit", block: { type: "text", text: cutToBytes(body, capacity) } });
    this.#countOutput(bytes);
    this.report({ type: "emit", block });
  }

  notify(text: string): void {
    this.#countOutput(byteLength(text));
    this.report({ type: "notify", text });
  }

  yield(): void {
    if (this.#hasActivitySinceYield) this.report({ type: "yield" });
    this.#hasActivitySinceYield = false;
  }

  call(name: string, json: string | undefined): Handle {
    const [id, bytes] = [++this.#used.calls, json?.length ?? 0];
    if (id > this.limits.maxCalls) this.#exceed("maxCalls");
    // The host holds the arguments of every pending call, so they count against the memory limit.
    if (this.#calls.pendingBytes + bytes > this.limits.memoryBytes) this.#exceed("memoryBytes");
    this.#throwIfEnded();
    const promise = this.#calls.add(id, name, bytes);
    this.#hasActivitySinceYield = true;
    this.report({ type: "call", id, name, json });
    return promise;
  }

  load(key: string): string | undefined {
    return this.#stored.get(key) ?? this.#script.store.get(key);
  }

  store(key: string, json: string): void {
    const growth = sizeOf(key, json) - sizeOf(key, this.load(key));
    if (growth > 0 && this.#used.storeBytes + growth > LIMITS.storeBytes)
      throw new ScriptError(`The store holds at most ${LIMITS.storeBytes} bytes.`);
    this.#used.storeBytes += growth;
    this.#stored.set(key, json);
  }

  setTimer(given: Handle, delayMs: number): number {
    if (this.#timers.size >= LIMITS.scriptItems)
      throw new ScriptError(`At most ${LIMITS.scriptItems} timers can be set at once.`);
    const [id, callback] = [++this.#used.timers, this.realm.retain(given.dup())];
    const fire = (): void => {
      // A step that was deferred along with this timer may have cleared it.
      if (!this.#timers.has(id)) return;
      const held = this.realm.retain(callback.dup());
      this.clearTimer(id);
      this.realm.call(held).dispose();
      this.realm.disposeRetained(held);
    };
    const timer = setTimeout(() => this.#handle(fire), Math.min(delayMs > 0 ? delayMs : 0, LONGEST_DELAY_MS));
    this.#timers.set(id, { timer, callback });
    return id;
  }

  clearTimer(id: number): void {
    const { timer, callback } = this.#timers.get(id) ?? {};
    this.#timers.delete(id);
    clearTimeout(timer);
    if (callback) this.realm.disposeRetained(callback);
  }
}
