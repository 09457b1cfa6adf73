// One call to a server while it runs: its time limit, its cancellation, and the questions that the server asks for it.
import { LONGEST_DELAY_MS, onAbort, untilAborted } from "../../util/io/abort";
import type { JsonObject } from "../../util/json";
import type { CallOptions, CallProgress, ServerQuestion } from "./types";

/** How many questions of one call may wait at once, and how many the server may ask for one call in all. */
const [MAX_WAITING_QUESTIONS, MAX_QUESTIONS] = [32, 256];

export interface TimeLimit {
  readonly ms: number;
  readonly restartsOnProgress: boolean;
}

export class ServerCall {
  /** Set when the call is cancelled or times out, or ends while a question waits. */
  #aborted: { readonly reason: unknown } | undefined;
  #controller: AbortController | undefined;
  #cancelRequest: ((reason: unknown) => void) | undefined;
  readonly #stopListening: () => void;
  #timer: NodeJS.Timeout | undefined;
  /** The time that was left when the timer last started or stopped. */
  #leftMs: number;
  #timerStart = 0;
  #pauses = 0;
  #hasEnded = false;
  #waitingQuestions = 0;
  #questions = 0;

  constructor(
    readonly options: CallOptions,
    private readonly limit: TimeLimit,
  ) {
    this.#leftMs = limit.ms;
    this.#startTimer();
    this.#stopListening = onAbort(options.signal, () => this.abort(options.signal!.reason));
  }

  /** Made only for a call that has to wait, since a signal would add a third to the cost of an ordinary call. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#aborted) this.#controller.abort(this.#aborted.reason);
    return this.#controller.signal;
  }

  get isRunning(): boolean {
    return !this.#hasEnded && !this.#aborted;
  }

  get remainingMs(): number {
    return this.#leftMs - (this.#timer ? performance.now() - this.#timerStart : 0);
  }

  reportProgress(progress: CallProgress): void {
    if (this.limit.restartsOnProgress) {
      this.#stopTimer();
      this.#leftMs = this.limit.ms;
      this.#startTimer();
    }
    this.options.onProgress?.(progress);
  }

  /** Stops the call's clock until the returned function is called. */
  pause(): () => void {
    this.#pauses++;
    this.#stopTimer();
    return () => {
      this.#pauses--;
      this.#startTimer();
    };
  }

  /**
   * Puts a question to the call's respondent. The time that the answer takes does not count against the call.
   *
   * @param withdrawn Aborted if the server no longer wants the answer.
   */
  async ask(question: ServerQuestion, withdrawn?: AbortSignal): Promise<JsonObject> {
    const { respondent } = this.options;
    if (!respondent) throw new Error(`The server asked for ${question.method}, which this client does not answer.`);
    this.#checkRoomFor(1);
    this.throwIfAborted();
    const asking = new AbortController();
    const cleanups = [this.signal, withdrawn].map((signal) => onAbort(signal, () => asking.abort(signal!.reason)));
    cleanups.push(this.pause());
    this.#questions++;
    this.#waitingQuestions++;
    try {
      return await untilAborted(respondent.answer(question, asking.signal), asking.signal);
    } finally {
      this.#waitingQuestions--;
      for (const cleanup of cleanups) cleanup();
    }
  }

  /** Asks all questions at once, or none if they are too many. */
  async askAll(questions: readonly ServerQuestion[]): Promise<JsonObject[]> {
    this.#checkRoomFor(questions.length);
    return Promise.all(questions.map((question) => this.ask(question)));
  }

  #checkRoomFor(count: number): void {
    if (this.#waitingQuestions + count > MAX_WAITING_QUESTIONS || this.#questions + count > MAX_QUESTIONS)
      throw new Error("The server asked too many questions during one call.");
  }

  throwIfAborted(): void {
    if (this.#aborted) throw this.#aborted.reason;
  }

  /** Sets what cancels the call's current request, until the returned function is called. */
  onAbort(cancelRequest: (reason: unknown) => void): () => void {
    this.#cancelRequest = cancelRequest;
    return () => void (this.#cancelRequest = undefined);
  }

  abort(reason: unknown): void {
    if (this.#aborted) return;
    this.#aborted = { reason };
    this.#cancelRequest?.(reason);
    this.#controller?.abort(reason);
  }

  end(): void {
    this.#hasEnded = true;
    this.#stopTimer();
    this.#stopListening();
    if (this.#waitingQuestions > 0) this.abort(new Error("The call has ended."));
  }

  #startTimer(): void {
    if (this.#pauses > 0 || this.#hasEnded) return;
    const timeOut = (): void => this.abort(new Error(`The call timed out after ${this.limit.ms / 1000} s.`));
    this.#timerStart = performance.now();
    this.#timer = setTimeout(timeOut, Math.min(Math.max(this.#leftMs, 0), LONGEST_DELAY_MS));
  }

  #stopTimer(): void {
    this.#leftMs = this.remainingMs;
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}
