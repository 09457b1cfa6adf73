// Decides who answers a server's question, before protocol revision 2026-07-28. Such a question does not say which call
// it is for, and it may quote that call. So it is refused unless it can be tied to one owner.
import { INVALID_REQUEST } from "@modelcontextprotocol/client";
import { untilAborted } from "../../util/io/abort";
import type { JsonObject } from "../../util/json";
import type { ServerCall } from "./server-call";
import type { Respondent, ServerQuestion } from "./types";

/** How long a server is taken to go on with a call after the call was cancelled, timed out or lost its stream. */
const ABANDONED_MS = 60_000;
/** The questions of one connection that may wait at once. */
const MAX_WAITING = 128;

const QUESTION_METHODS: readonly unknown[] = ["elicitation/create", "roots/list", "sampling/createMessage"];
/** The requests during which a server may ask. */
const ASKING_METHODS: readonly string[] = ["tools/call", "resources/read", "prompts/get"];

export const isQuestionMethod = (method: unknown): method is ServerQuestion["method"] =>
  QUESTION_METHODS.includes(method);
export const mayAsk = (method: string): boolean => ASKING_METHODS.includes(method);

/** An error that answers a server's request. */
export const refusal = (code: number, message: string): Error => Object.assign(new Error(message), { code });

/** Undefined stands for all callers that answer no questions. */
const ownerOf = (call: ServerCall): object | undefined => call.options.respondent?.owner;

/**
 * Asks through the newest call. If that call ends first, the question was probably an older call's, and moves there.
 */
async function askInTurn(
  calls: readonly ServerCall[],
  question: ServerQuestion,
  signal: AbortSignal,
): Promise<JsonObject> {
  const newest = calls.at(-1)!;
  try {
    return await newest.ask(question, signal);
  } catch (error) {
    const others = calls.filter((call) => call.isRunning);
    if (signal.aborted || newest.isRunning || others.length === 0) throw error;
    return askInTurn(others, question, signal);
  }
}

export class QuestionRouter {
  /** The owners of calls that the server may still be working on, each with the time when that ends. Oldest first. */
  readonly #abandoned = new Map<object | undefined, number>();
  #waiting = 0;

  /**
   * @param running The calls that wait for their responses, and during which the server may ask.
   * @param outsideCalls Gives the respondent for a question that comes while no call runs.
   */
  constructor(
    private readonly running: () => ServerCall[],
    private readonly outsideCalls: () => Respondent | undefined,
  ) {}

  abandon(call: ServerCall): void {
    this.#forgetOldCalls();
    this.#abandoned.delete(ownerOf(call));
    this.#abandoned.set(ownerOf(call), performance.now() + ABANDONED_MS);
  }

  /** @param related The call on whose stream the question came, if it came on a call's stream. */
  async answer(question: ServerQuestion, related: ServerCall | undefined, signal: AbortSignal): Promise<JsonObject> {
    if (this.#waiting >= MAX_WAITING) throw refusal(INVALID_REQUEST, "Too many questions wait for an answer.");
    this.#waiting++;
    try {
      return await (related ? related.ask(question, signal) : this.#askOnlyOwner(question, signal));
    } finally {
      this.#waiting--;
    }
  }

  async #askOnlyOwner(question: ServerQuestion, signal: AbortSignal): Promise<JsonObject> {
    this.#forgetOldCalls();
    const calls = this.running();
    const newest = calls.at(-1);
    // Roots belong to no call, and their answer must not be lost because a call ends.
    const outside = !newest || question.method === "roots/list" ? this.outsideCalls() : undefined;
    const respondent = newest ? newest.options.respondent : outside;
    const owners = [...calls.map(ownerOf), ...this.#abandoned.keys()];
    if (!respondent || owners.some((owner) => owner !== respondent.owner))
      throw refusal(INVALID_REQUEST, "The client cannot tell which of its users this request is for.");
    if (outside?.owner === respondent.owner) return untilAborted(outside.answer(question, signal), signal);
    // Any of the calls may be the one that waits for the answer.
    const resumes = calls.map((call) => call.pause());
    try {
      return await askInTurn(calls, question, signal);
    } finally {
      for (const resume of resumes) resume();
    }
  }

  #forgetOldCalls(): void {
    for (const [owner, until] of this.#abandoned) {
      if (until > performance.now()) return;
      this.#abandoned.delete(owner);
    }
  }
}
