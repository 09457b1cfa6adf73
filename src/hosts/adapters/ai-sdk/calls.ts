// The calls of one step, from the SDK's approval check until they are executed.
import { textOf } from "../../../providers/tool-output";
import { isObject } from "../../../util/json";
import type { FrameworkCall, SessionReply } from "../shared/types";
import { approvalAnswersIn } from "./messages";
import type { ApprovalStatus, CallOptions, Plan } from "./sdk-types";

const ASK_USER = "user-approval";

const typeOf = (status: ApprovalStatus): string | undefined => (typeof status === "string" ? status : status?.type);

const isApproved = ({ toolCallId, messages = [] }: CallOptions): boolean =>
  approvalAnswersIn(messages).some(({ callId, approved }) => approved && callId === toolCallId);

/** The SDK marks a result as an error only if the tool throws. The model gets the message, and the run continues. */
export const errorOf = ({ outcome, error }: SessionReply): Error => new Error(textOf(outcome), { cause: error });

/** What the approval check found out about a call. The SDK checks only calls that it has parsed. */
interface CheckedCall {
  readonly name: string;
  readonly id: string;
  readonly input: unknown;
  /** The policy had paused the call, and the messages say yes. */
  readonly isResumed: boolean;
  /** The policy or the agent's own check has the call wait for a person. */
  isHeld?: boolean;
  /** The agent's own check could not be made, because the policy refused the arguments. */
  isUnchecked?: boolean;
}

export class Calls {
  readonly #checked: CheckedCall[] = [];
  readonly #pauses: Promise<string | undefined>[] = [];
  readonly #recorded = new Set<string>();
  #isCutOff = false;

  constructor(
    readonly plan: Plan,
    private signal: AbortSignal | undefined,
  ) {}

  /** True if the policy has edited the schema of one of the agent's tools. The session then parses its calls. */
  isEdited(name: string): boolean {
    const shown = this.plan.shownTool(name);
    return !!shown?.frameworkTool && shown.inputSchema !== undefined;
  }

  #find(name: string, input: unknown, { toolCallId }: CallOptions): CheckedCall | undefined {
    return this.#checked.findLast((call) => call.id === toolCallId && call.name === name && call.input === input);
  }

  /** The call as the session takes it. An input that the SDK has not parsed goes through the tool's validator. */
  callOf(name: string, input: unknown, options: CallOptions): FrameworkCall {
    const checked = this.#find(name, input, options);
    const call = { id: options.toolCallId, name, isResumed: checked?.isResumed, cutOff: this.#isCutOff };
    if (checked && !this.plan.answers(name) && !this.isEdited(name)) return { ...call, parsed: { value: input } };
    // A string would be read as JSON text a second time.
    return { ...call, arguments: isObject(input) ? input : JSON.stringify(input) };
  }

  /**
   * Combines the agent's own approval check with the policy's.
   *
   * @param ownCheck The tool's `needsApproval` or the run's `toolApproval`. It gets the input that the tool will get.
   */
  async check(
    name: string,
    input: unknown,
    options: CallOptions,
    ownCheck?: (input: unknown) => ApprovalStatus | PromiseLike<ApprovalStatus>,
  ): Promise<ApprovalStatus> {
    const { plan } = this;
    const [id, wasApproved] = [options.toolCallId, isApproved(options)];
    const isResumed = wasApproved && plan.pauses && (await plan.pauseOf(id)) !== undefined;
    const checked: CheckedCall = { name, id, input, isResumed };
    this.#checked.push(checked);
    const call = this.callOf(name, input, options);

    const parsed = ownCheck && this.isEdited(name) ? await plan.parse(call) : { value: input };
    checked.isUnchecked = !parsed;
    const status = parsed && (await ownCheck?.(parsed.value));
    if (typeOf(status) === "denied") return status;
    const isHeldByAgent = typeOf(status) === ASK_USER;

    if (wasApproved) {
      checked.isHeld = isResumed || isHeldByAgent;
      if (checked.isHeld) await plan.seekApproval(call, this.signal);
    } else if (plan.pauses || !isHeldByAgent) {
      // An `approve` function is not asked about a call that pauses, since its answer would not outlast the run.
      checked.isHeld = await this.#seekApproval(call);
    }
    // ai 6 runs an approved call only if the call still needs approval.
    return checked.isHeld && !isHeldByAgent ? ASK_USER : status;
  }

  /** Like `check`, in the form of a tool's `needsApproval`. */
  async needsApproval(
    name: string,
    input: unknown,
    options: CallOptions,
    ownCheck?: (input: unknown) => boolean | PromiseLike<boolean>,
  ): Promise<boolean> {
    const asStatus = ownCheck && (async (value: unknown) => ((await ownCheck(value)) ? ASK_USER : undefined));
    return (await this.check(name, input, options, asStatus)) === ASK_USER;
  }

  async #seekApproval(call: FrameworkCall): Promise<boolean> {
    if (this.#isCutOff) return false;
    const pause = this.plan.seekApproval(call, this.signal).then((approval) => approval && call.id);
    this.#pauses.push(pause);
    return (await pause) !== undefined;
  }

  /** True if the call has not passed the agent's own approval check. */
  isUnchecked(name: string, input: unknown, options: CallOptions): boolean {
    return !!this.#find(name, input, options)?.isUnchecked;
  }

  /** True if the messages approve a call for which nothing asks. ai 7 would run such a call, which no model made. */
  isUnrequested(name: string, input: unknown, options: CallOptions): boolean {
    return isApproved(options) && !this.#find(name, input, options)?.isHeld;
  }

  /** Adds a call that the provider or the client runs to the history, once. */
  async recordHosted(id: string, call: { name: string; server?: string }): Promise<void> {
    const key = JSON.stringify([id, call.server, call.name]);
    if (this.#recorded.has(key)) return;
    this.#recorded.add(key);
    await this.plan.recordHosted(call);
  }

  /** Starts an attempt to get the model's response. */
  beginResponse(signal: AbortSignal | undefined): void {
    this.signal = signal;
    this.#isCutOff = false;
  }

  /** Notes that the response is incomplete. A stream shows this only after its calls have asked for approval. */
  async cutOff(): Promise<void> {
    this.#isCutOff = true;
    for (const id of await Promise.all(this.#pauses.splice(0))) if (id !== undefined) await this.plan.decline(id);
  }
}
