import type { ContentBlock } from "../../providers/types";
import { LONGEST_DELAY_MS } from "../../util/io/abort";
import type { ScriptEnding, Sandbox, Script, ScriptHost } from "../sandbox/types";

/** The output that a script has emitted since the last read. `ending` is undefined while the script still runs. */
export interface ScriptProgress {
  readonly blocks: readonly ContentBlock[];
  readonly ending: ScriptEnding | undefined;
}

const ENDED = Object.assign(new Error("The script has ended."), { name: "AbortError" });

interface PendingRead {
  readonly yieldMs: number | undefined;
  readonly resolve: (progress: ScriptProgress) => void;
  timer?: NodeJS.Timeout;
}

/** A started script, which buffers its output until `read` is called. The model knows it by a `cell_id`. */
export class RunningScript {
  readonly #controller = new AbortController();
  /** Aborted when the script ends, for any reason. */
  readonly signal: AbortSignal = this.#controller.signal;
  readonly ended: Promise<ScriptEnding>;
  #blocks: ContentBlock[] = [];
  #ending: ScriptEnding | undefined;
  #hasStarted = false;
  #pendingRead: PendingRead | undefined;

  constructor(sandbox: Sandbox, script: Script, host: Pick<ScriptHost, "call" | "notify">) {
    this.ended = sandbox.run(script, {
      ...host,
      signal: this.signal,
      start: () => {
        this.#hasStarted = true;
        this.#setTimer();
      },
      emit: (block) => this.#blocks.push(block),
      yield: () => this.#pendingRead?.yieldMs !== undefined && this.#resolveRead(),
    });
    void this.ended.then((ending) => {
      this.#ending = ending;
      this.stop();
      this.#resolveRead();
    });
  }

  get hasEnded(): boolean {
    return this.#ending !== undefined;
  }

  stop(): void {
    this.#controller.abort(ENDED);
  }

  /**
   * Waits for the script to end. With `yieldMs`, it also returns when the script yields, or after that many
   * milliseconds. The time counts from the script's start or from now, whichever is later.
   */
  read(yieldMs: number | undefined): Promise<ScriptProgress> {
    this.#resolveRead();
    return new Promise((resolve) => {
      this.#pendingRead = { yieldMs, resolve };
      if (this.hasEnded) this.#resolveRead();
      else this.#setTimer();
    });
  }

  /** Every pending read has a timer, even with no `yieldMs`, because the timer keeps the process alive. */
  #setTimer(): void {
    if (!this.#pendingRead) return;
    const { timer, yieldMs = Infinity } = this.#pendingRead;
    clearTimeout(timer);
    const delay = Math.min(this.#hasStarted ? yieldMs : Infinity, LONGEST_DELAY_MS);
    this.#pendingRead.timer = setTimeout(() => this.#resolveRead(), delay);
  }

  #resolveRead(): void {
    if (!this.#pendingRead) return;
    clearTimeout(this.#pendingRead.timer);
    this.#pendingRead.resolve({ blocks: this.#blocks, ending: this.#ending });
    [this.#pendingRead, this.#blocks] = [undefined, []];
  }
}
