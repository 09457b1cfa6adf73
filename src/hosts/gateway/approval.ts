// Asks the client's user to approve a call, by MCP elicitation. Revision 2026-07-28 of the protocol changed how a
// server asks, so there are two mechanisms: `askDuringRequest` before that revision, and `SuspendedCalls` since.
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
import type { ToolResult } from "../../providers/types";
import { onAbort } from "../../util/io/abort";
import { isObject } from "../../util/json";
import type { ApprovalPrompt } from "./client-session";

const APPROVAL_TIMEOUT_MS = 600_000;
const MAX_SUSPENDED_CALLS = 100;
const APPROVE_FIELD = "approve";

type McpRequest = ServerContext["mcpReq"];

/** True if the client can show a form. A client that names no elicitation mode supports forms. */
export function supportsElicitation(capabilities: ClientCapabilities | undefined): boolean {
  const { elicitation } = capabilities ?? {};
  return !!elicitation && (!!elicitation.form || !elicitation.url);
}

export const cannotAsk = (): Promise<boolean> => Promise.resolve(false);

/** The form has a checkbox, because some clients accept a form with no fields without showing it to the user. */
function formOf({ message, checkboxLabel }: ApprovalPrompt): ElicitRequestFormParams {
  const properties = { [APPROVE_FIELD]: { type: "boolean", title: checkboxLabel, default: true } as const };
  return { mode: "form", message, requestedSchema: { type: "object", properties } };
}

function isApproval(answer: unknown): boolean {
  if (!isObject(answer) || answer.action !== "accept") return false;
  return !isObject(answer.content) || (answer.content[APPROVE_FIELD] ?? true) === true;
}

/** Before revision 2026-07-28, the server sends its own request to the client while the client's request stays open. */
export async function askDuringRequest(request: McpRequest, prompt: ApprovalPrompt): Promise<boolean> {
  const options = { signal: prompt.signal, timeout: APPROVAL_TIMEOUT_MS };
  return isApproval(await request.send({ method: "elicitation/create", params: formOf(prompt) }, options));
}

/** A tool call in progress. A call that needs approval may span several client requests. */
export interface ActiveCall {
  /** The client request that is waiting for a response now. Undefined between two requests. */
  readonly request: McpRequest | undefined;
  readonly signal: AbortSignal;
  ask(prompt: ApprovalPrompt): Promise<boolean>;
}

/** How one request of a call ends: with the call's result, or with a prompt for the user. */
type RoundResult = { readonly result: Promise<ToolResult> } | { readonly prompt: ApprovalPrompt };

/** A call that pauses at each approval prompt, and resumes when the client's next request brings the answer. */
class ResumableCall implements ActiveCall {
  request: McpRequest | undefined;
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;
  readonly #finished: Promise<RoundResult>;
  #isFinished = false;
  #onPrompt: ((round: RoundResult) => void) | undefined;
  #resolveApproval: ((isApproved: boolean) => void) | undefined;

  constructor(
    readonly nameAndArguments: unknown,
    start: (activeCall: ActiveCall) => Promise<ToolResult>,
  ) {
    const result = Promise.resolve().then(() => start(this));
    this.#finished = Promise.allSettled([result]).then(() => ((this.#isFinished = true), { result }));
  }

  /** A script can outlive its call. No request is left to carry a prompt then, so the answer is no. */
  ask(prompt: ApprovalPrompt): Promise<boolean> {
    if (this.#isFinished) return Promise.resolve(false);
    this.#onPrompt?.({ prompt });
    return new Promise((resolve) => (this.#resolveApproval = resolve));
  }

  cancel(): void {
    this.#controller.abort();
  }

  /** Passes on the answer in `request`, if any, and runs the call until it finishes or needs another approval. */
  async runRound(request: McpRequest): Promise<RoundResult> {
    this.request = request;
    const stopListening = onAbort(request.signal, () => this.cancel());
    const prompted = new Promise<RoundResult>((resolve) => (this.#onPrompt = resolve));
    this.#resolveApproval?.(isApproval(request.inputResponses?.[APPROVE_FIELD]));
    const round = await Promise.race([this.#finished, prompted]);
    stopListening();
    this.request = undefined;
    return round;
  }
}

/**
 * Since revision 2026-07-28, a prompt ends the request, and the client repeats the request with the user's answer. The
 * call is suspended here in between. So no part of the call runs twice, and an answer counts only once, and only for
 * the call that prompted it.
 */
export class SuspendedCalls {
  readonly #calls = new LRUCache<string, ResumableCall>({
    max: MAX_SUSPENDED_CALLS,
    ttl: APPROVAL_TIMEOUT_MS,
    ttlAutopurge: true,
    dispose: (resumable, _, reason) => reason !== "delete" && resumable.cancel(),
  });

  /**
   * Starts a call, or resumes the suspended call that the request names.
   *
   * @param nameAndArguments Must be the same in a repeated request as in the first.
   */
  async handle(
    request: McpRequest,
    nameAndArguments: unknown,
    start: (activeCall: ActiveCall) => Promise<ToolResult>,
  ): Promise<ToolResult | InputRequiredResult> {
    const state = request.requestState<string>();
    const resumable =
      state === undefined ? new ResumableCall(nameAndArguments, start) : this.#takeSuspended(state, nameAndArguments);
    const round = await resumable.runRound(request);
    if ("result" in round) return round.result;
    const requestState = randomUUID();
    this.#calls.set(requestState, resumable);
    return inputRequired({
      requestState,
      inputRequests: { [APPROVE_FIELD]: inputRequired.elicit(formOf(round.prompt)) },
    });
  }

  #takeSuspended(state: string, nameAndArguments: unknown): ResumableCall {
    const resumable = this.#calls.get(state);
    if (!resumable || !isEqual(resumable.nameAndArguments, nameAndArguments))
      throw new ProtocolError(
        ProtocolErrorCode.InvalidParams,
        "No such call is waiting for approval. It may have expired.",
      );
    this.#calls.delete(state);
    return resumable;
  }
}
