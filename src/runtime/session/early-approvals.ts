// A framework decides whether to pause before it starts a call, and times the call once it has started. So an adapter
// seeks a call's approval early. No call is booked here: each call is then admitted as usual.
import isEqual from "lodash/isEqual";
import { untilAborted } from "../../util/io/abort";
import { Queue } from "../../util/queue";
import { coversRules } from "../store/approvals";
import type { Conversation, StartingCall } from "../store/conversation";
import {
  heldBack,
  judgeAfter,
  permittedCallOf,
  questionOf,
  type AdmissionRequest,
  type AskFunction,
} from "./admission";
import { isRefusal, type CallRefusal, type Permit } from "./judge";
import type { Approval } from "./types";

/** The approvals of one response's calls. */
export class EarlyApprovals {
  readonly #queue = new Queue();
  /** Keeps a call from moving from `#starting` to the history while another call is judged on both. */
  readonly #judging = new Queue();
  /** The calls that are about to start, by call id. A call is judged as if earlier calls had started. */
  readonly #starting = new Map<string, StartingCall>();
  /** The stored approval of each call, by call id. Two equal calls need two approvals. */
  readonly #stored = new Map<string, string>();
  readonly #answers = new Map<string, { readonly question: Approval; readonly answer: Promise<unknown> }>();

  constructor(private readonly conversation: Conversation) {}

  /** Resolves to a refusal if the call waits for a stored approval. Rejects if planning or the store fails. */
  seek(request: AdmissionRequest): Promise<CallRefusal | undefined> {
    return this.#queue.run(async () => {
      const { conversation } = this;
      const { call, context, approve, resumption } = request;
      this.#starting.delete(context.callId);
      this.#stored.delete(context.callId);
      const judged = await this.#judging.run(async () => {
        await conversation.refresh();
        return judgeAfter([...this.#starting.values()], request, conversation);
      });
      context.signal.throwIfAborted();
      const permit = isRefusal(judged) ? undefined : judged;
      let willStart = permit?.verdict.decision === "allow";
      if (typeof approve === "string") {
        const permitted = permit && permittedCallOf(request, permit);
        const approval = await conversation.withPause(context.callId, (pause) =>
          pause.start(permitted, this.#stored.values(), resumption),
        );
        if (approval) this.#stored.set(context.callId, approval.id);
        if (approval?.status === "pending") return heldBack(permit!, call, approval);
        willStart ||= approval?.status === "approved";
      } else if (permit && !willStart) {
        willStart = await this.#ask(approve, permit.verdict, request);
      }
      if (willStart) this.#starting.set(context.callId, permittedCallOf(request, permit!));
      return undefined;
    });
  }

  /** Runs a call's admission. A call that was about to start is then booked or refused, and counts only once. */
  admit<T>(callId: string, admission: () => Promise<T>): Promise<T> {
    if (!this.#starting.has(callId)) return admission();
    return this.#judging.run(() => admission().finally(() => this.#starting.delete(callId)));
  }

  /** The early answer to this question, if it has one. An answer counts once. */
  takeAnswer({ callId, entry, arguments: args, reasons }: Approval): Promise<unknown> | undefined {
    const { question, answer } = this.#answers.get(callId) ?? {};
    this.#answers.delete(callId);
    const isSame = question?.entry.key === entry.key && isEqual(question.arguments, args);
    return isSame && coversRules(question.reasons, reasons) ? answer : undefined;
  }

  async #ask(ask: AskFunction, verdict: Permit, { context }: AdmissionRequest): Promise<boolean> {
    const answer = untilAborted(ask(questionOf(verdict, context)), context.signal);
    this.#answers.set(context.callId, { question: questionOf(verdict, context), answer });
    return (await answer) === true;
  }
}
