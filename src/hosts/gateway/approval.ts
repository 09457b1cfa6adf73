// Approval by elicitation, in both eras of the protocol.
import { randomUUID } from "node:crypto";
import {
  inputRequired,
  ProtocolError,
  ProtocolErrorCode,
  type ClientCapabilities,
  type ElicitRequestFormParams,
  type InputRequiredResult,
  type ServerContext,
} from "@modelcontextprotocol/server";
import isEqual from "lodash/isEqual";
import { LRUCache } from "lru-cache";
import { onAbort } from "../../util/io/abort";
import { isObject } from "../../util/json";
import type { ToolResult } from "../../providers/types";
import { NobodyToAsk } from "../../runtime/session/pre-execution-check";
import type { Question } from "./client-session";

const PATIENCE_MS = 600_000;
const MOST_WAITING = 100;
const KEY = "approve";

type Request = ServerContext["mcpReq"];

export function canAsk(capabilities: ClientCapabilities | undefined): boolean {
  const { elicitation } = capabilities ?? {};
  return !!elicitation && (!!elicitation.form || !elicitation.url);
}

export const nobody = (): Promise<never> => Promise.reject(new NobodyToAsk());

/** Some clients accept a form that has no field without showing it. */
function formOf({ message, consent }: Question): ElicitRequestFormParams {
  const properties = { [KEY]: { type: "boolean", title: consent, default: true } as const };
  return { mode: "form", message, requestedSchema: { type: "object", properties } };
}

function isApproval(answer: unknown): boolean {
  if (!isObject(answer) || answer.action !== "accept") return false;
  return !isObject(answer.content) || (answer.content[KEY] ?? true) === true;
}

/** Before revision 2026-07-28, the server sends a request of its own. */
export async function askWithin(request: Request, question: Question): Promise<boolean> {
  const options = { signal: question.signal, timeout: PATIENCE_MS };
  return isApproval(await request.send({ method: "elicitation/create", params: formOf(question) }, options));
}

/** A call that may last for several requests. */
export interface Rounds {
  /** The one that waits for an answer now. */
  readonly request: Request | undefined;
  readonly signal: AbortSignal;
  ask(question: Question): Promise<boolean>;
}

type Turn = { readonly result: Promise<ToolResult> } | { readonly question: Question };

class Run implements Rounds {
  request: Request | undefined;
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;
  readonly #over: Promise<Turn>;
  #isOver = false;
  #onQuestion: ((turn: Turn) => void) | undefined;
  #answer: ((isApproved: boolean) => void) | undefined;

  constructor(
    readonly call: unknown,
    start: (rounds: Rounds) => Promise<ToolResult>,
  ) {
    const result = Promise.resolve().then(() => start(this));
    this.#over = Promise.allSettled([result]).then(() => ((this.#isOver = true), { result }));
  }

  /** A script that has yielded has no request left to answer with a question. */
  ask(question: Question): Promise<boolean> {
    if (this.#isOver) return Promise.resolve(false);
    this.#onQuestion?.({ question });
    return new Promise((resolve) => (this.#answer = resolve));
  }

  cancel(): void {
    this.#controller.abort();
  }

  /** Goes on until the call ends or has a question. */
  async turn(request: Request): Promise<Turn> {
    this.request = request;
    const unfollow = onAbort(request.signal, () => this.cancel());
    const asked = new Promise<Turn>((resolve) => (this.#onQuestion = resolve));
    this.#answer?.(isApproval(request.inputResponses?.[KEY]));
    const turn = await Promise.race([this.#over, asked]);
    unfollow();
    this.request = undefined;
    return turn;
  }
}

/**
 * Since revision 2026-07-28, a question ends a request, and the client repeats that with the answer. The call waits
 * here in between, so that nothing of it runs twice, and an answer counts once and for what was asked alone.
 */
export class WaitingCalls {
  readonly #runs = new LRUCache<string, Run>({
    max: MOST_WAITING,
    ttl: PATIENCE_MS,
    ttlAutopurge: true,
    dispose: (run, _, reason) => reason !== "delete" && run.cancel(),
  });

  /** @param call What a repeated request must agree in. */
  async answer(
    request: Request,
    call: unknown,
    start: (rounds: Rounds) => Promise<ToolResult>,
  ): Promise<ToolResult | InputRequiredResult> {
    const state = request.requestState<string>();
    const run = state === undefined ? new Run(call, start) : this.#resumed(state, call);
    const turn = await run.turn(request);
    if ("result" in turn) return turn.result;
    const requestState = randomUUID();
    this.#runs.set(requestState, run);
    return inputRequired({ requestState, inputRequests: { [KEY]: inputRequired.elicit(formOf(turn.question)) } });
  }

  #resumed(state: string, call: unknown): Run {
    const run = this.#runs.get(state);
    if (!run || !isEqual(run.call, call))
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, "No such call waits for approval. It may have expired.");
    this.#runs.delete(state);
    return run;
  }
}
