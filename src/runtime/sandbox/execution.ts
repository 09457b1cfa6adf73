import type { QuickJSDeferredPromise, VmCallResult } from "quickjs-emscripten-core";
import { LONGEST_DELAY_MS } from "../../util/io/abort";
import { messageOf } from "../../util/errors";
import { LIMITS } from "../../util/limits";
import { abbreviate, byteLength, cutToBytes } from "../../util/text";
import type { ContentBlock } from "../../providers/types";
import type { Report, ToolTexts } from "./protocol";
import { ScriptError, type Handle, type Realm } from "./realm";
import type { CallAnswer, Ending, SandboxLimits, Script } from "./types";

const LONGEST_ERROR = 2_000;

/** What a function of the host does. */
export type Body = (first: Handle, second: Handle) => Handle | void;

type Exceeded = Extract<Ending, { status: "exceeded" }>["name"];

const sizeOf = (key: string, json: string | undefined): number =>
  json === undefined ? 0 : byteLength(key) + byteLength(json);

/** One script in its thread, from its first line to its ending. It keeps the count for each limit but that of memory. */
export class Execution {
  tools!: ToolTexts;
  #script!: Omit<Script, "tools">;
  #module: Handle | undefined;
  #ending: Ending | undefined;
  #isSpent = false;
  /** A yield that brings the model nothing new is not reported, so that a loop of them costs the host nothing. */
  #hasNews = true;
  readonly #stored = new Map<string, string>();
  readonly #timers = new Map<number, { timer: NodeJS.Timeout; callback: Handle }>();
  readonly #calls = new Map<number, { promise: QuickJSDeferredPromise; bytes: number }>();
  readonly #used = { calls: 0, timers: 0, blocks: 0, outputBytes: 0, argumentBytes: 0, storeBytes: 0, busyMs: 0 };
  #busySince = 0;

  /** @param report Is told of the ending last. */
  constructor(
    private readonly realm: Realm,
    private readonly limits: SandboxLimits,
    private readonly report: (report: Report) => void,
  ) {}

  start(script: Omit<Script, "tools">, tools: ToolTexts): void {
    [this.#script, this.tools] = [script, tools];
    for (const [key, json] of script.store) this.#used.storeBytes += sizeOf(key, json);
    // The host's clock stands still during an approval, and a script may not spin for that long.
    this.realm.vm.runtime.setInterruptHandler(() => {
      if (this.#used.busyMs + performance.now() - this.#busySince > this.limits.timeoutMs) this.#exceed("timeoutMs");
      return this.#ending !== undefined;
    });
    this.#resume(() => (this.#module = this.realm.keep(this.realm.evaluate(script.source, "module"))));
  }

  answer(id: number, answer: CallAnswer): void {
    const { promise, bytes } = this.#calls.get(id) ?? {};
    if (!promise) return;
    this.#calls.delete(id);
    this.#used.argumentBytes -= bytes!;
    this.#resume(() => {
      if ("error" in answer) this.realm.fromJson(JSON.stringify(answer.error)).consume(promise.reject);
      else this.realm.fromJson(answer.json).consume(promise.resolve);
      this.realm.drop(promise);
    });
  }

  /** Runs one step and all that follows from it, and ends the script if that was its last. */
  #resume(step: () => void): void {
    const { realm } = this;
    this.#busySince = performance.now();
    try {
      step();
      // An interrupt only rejects the promise that it lands in, so a chain of them has to be stopped from here.
      while (!this.#ending && realm.vm.runtime.hasPendingJob()) realm.unwrap(realm.vm.runtime.executePendingJobs(1));
      if (!this.#ending) this.#look();
    } catch (error) {
      this.#fail(error);
    }
    this.#used.busyMs += performance.now() - this.#busySince;
    if (this.#ending) this.#finish(this.#ending);
  }

  #look(): void {
    const state = this.realm.vm.getPromiseState(this.#module!);
    if (state.type !== "pending") {
      this.realm.keep(this.realm.unwrap(state));
      this.#ending = { status: "completed" };
    } else if (!this.#script.canYield && this.#calls.size + this.#timers.size === 0) {
      throw new ScriptError("It awaits a promise that nothing can settle.");
    }
  }

  #finish(ending: Ending): void {
    for (const { timer } of this.#timers.values()) clearTimeout(timer);
    this.#calls.clear();
    try {
      if (!this.#isSpent) this.realm.dispose();
    } catch {
      this.#isSpent = true;
    }
    this.report({ type: "end", ending: { ...ending, stored: this.#stored }, isSpent: this.#isSpent });
  }

  /** Any other error than the script's is of QuickJS itself, such as a trap. */
  #fail(error: unknown): void {
    this.#isSpent ||= !(error instanceof ScriptError);
    this.#ending ??= { status: "failed", error: abbreviate(messageOf(error), LONGEST_ERROR) };
  }

  /** A function of the host, for the script to call. Only a `ScriptError` is the script's to catch. */
  lend(name: string, body: Body): Handle {
    const { vm } = this.realm;
    return vm.newFunction(name, (first = vm.undefined, second = vm.undefined): VmCallResult<Handle> => {
      try {
        this.#throwIfEnded();
        return { value: body(first, second) ?? vm.undefined };
      } catch (error) {
        if (!(error instanceof ScriptError)) this.#fail(error);
        return { error: vm.newString(error instanceof ScriptError ? error.message : "") };
      }
    });
  }

  /** A script that catches its own end gets no further: each global throws again, until an interrupt stops it. */
  #throwIfEnded(): void {
    if (this.#ending) throw new ScriptError("The script has ended.");
  }

  #exceed(name: Exceeded): void {
    this.#ending ??= { status: "exceeded", name, limit: this.limits[name] };
  }

  exit(): void {
    this.#ending ??= { status: "completed" };
    this.#throwIfEnded();
  }

  #output(bytes: number): void {
    this.#hasNews = true;
    this.#used.outputBytes += Math.max(bytes, 1);
    if (this.#used.outputBytes > this.limits.maxOutputBytes) this.#exceed("maxOutputBytes");
    if (++this.#used.blocks > LIMITS.scriptItems)
      this.#ending ??= { status: "failed", error: `It emitted more than ${LIMITS.scriptItems} blocks.` };
    this.#throwIfEnded();
  }

  emit(block: ContentBlock): void {
    const body = block.text ?? ("data" in block ? block.data : "");
    if (block.text === "") return;
    const [bytes, room] = [byteLength(body), this.limits.maxOutputBytes - this.#used.outputBytes];
    if (block.type === "text" && bytes > room && room > 0)
      this.report({ type: "emit", block: { type: "text", text: cutToBytes(body, room) } });
    this.#output(bytes);
    this.report({ type: "emit", block });
  }

  notify(text: string): void {
    this.#output(byteLength(text));
    this.report({ type: "notify", text });
  }

  yield(): void {
    if (this.#hasNews) this.report({ type: "yield" });
    this.#hasNews = false;
  }

  call(name: string, json: string | undefined): Handle {
    const [id, bytes] = [++this.#used.calls, json?.length ?? 0];
    if (id > this.limits.maxCalls) this.#exceed("maxCalls");
    // The host holds the arguments of each call that is under way.
    if ((this.#used.argumentBytes += bytes) > this.limits.memoryBytes) this.#exceed("memoryBytes");
    this.#throwIfEnded();
    const promise = this.realm.keep(this.realm.vm.newPromise());
    this.#calls.set(id, { promise, bytes });
    this.#hasNews = true;
    this.report({ type: "call", id, name, json });
    return promise.handle;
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
    const [id, callback] = [++this.#used.timers, this.realm.keep(given.dup())];
    const fire = (): void => {
      const held = this.realm.keep(callback.dup());
      this.clearTimer(id);
      this.realm.call(held).dispose();
      this.realm.drop(held);
    };
    const timer = setTimeout(() => this.#resume(fire), Math.min(delayMs > 0 ? delayMs : 0, LONGEST_DELAY_MS));
    this.#timers.set(id, { timer, callback });
    return id;
  }

  clearTimer(id: number): void {
    const { timer, callback } = this.#timers.get(id) ?? {};
    this.#timers.delete(id);
    clearTimeout(timer);
    if (callback) this.realm.drop(callback);
  }
}
