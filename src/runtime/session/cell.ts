import { LONGEST_DELAY_MS } from "../../util/io/abort";
import type { ContentBlock } from "../../providers/types";
import type { Ending, Sandbox, Script, ScriptHost } from "../sandbox/types";

/** What a script has emitted since it was last read. With no ending, it still runs. */
export interface Progress {
  readonly blocks: readonly ContentBlock[];
  readonly ending: Ending | undefined;
}

const ENDED = Object.assign(new Error("The script has ended."), { name: "AbortError" });

interface Reader {
  readonly yieldMs: number | undefined;
  readonly resolve: (progress: Progress) => void;
  timer?: NodeJS.Timeout;
}

/** One script that has been started, and its output until someone reads it. */
export class Cell {
  readonly #controller = new AbortController();
  /** Aborted once the script is over, for whatever reason. */
  readonly signal: AbortSignal = this.#controller.signal;
  readonly ended: Promise<Ending>;
  #blocks: ContentBlock[] = [];
  #ending: Ending | undefined;
  #hasStarted = false;
  #reader: Reader | undefined;

  constructor(sandbox: Sandbox, script: Script, host: Pick<ScriptHost, "call" | "notify">) {
    this.ended = sandbox.run(script, {
      ...host,
      signal: this.signal,
      start: () => {
        this.#hasStarted = true;
        this.#setTimer();
      },
      emit: (block) => this.#blocks.push(block),
      yield: () => this.#reader?.yieldMs !== undefined && this.#handOver(),
    });
    void this.ended.then((ending) => {
      this.#ending = ending;
      this.stop();
      this.#handOver();
    });
  }

  get isOver(): boolean {
    return this.#ending !== undefined;
  }

  stop(): void {
    this.#controller.abort(ENDED);
  }

  /** Waits for the script's end. With `yieldMs`, waits at most that long from its start or from now, or until it yields. */
  read(yieldMs: number | undefined): Promise<Progress> {
    this.#handOver();
    return new Promise((resolve) => {
      this.#reader = { yieldMs, resolve };
      if (this.isOver) this.#handOver();
      else this.#setTimer();
    });
  }

  /** A reader always has a timer, which is what keeps the process alive. */
  #setTimer(): void {
    if (!this.#reader) return;
    const { timer, yieldMs = Infinity } = this.#reader;
    clearTimeout(timer);
    const delay = Math.min(this.#hasStarted ? yieldMs : Infinity, LONGEST_DELAY_MS);
    this.#reader.timer = setTimeout(() => this.#handOver(), delay);
  }

  #handOver(): void {
    if (!this.#reader) return;
    clearTimeout(this.#reader.timer);
    this.#reader.resolve({ blocks: this.#blocks, ending: this.#ending });
    [this.#reader, this.#blocks] = [undefined, []];
  }
}
