// The calls of one step, from the SDK's approval check until they are executed.
import attempt from "lodash/attempt";
import isError from "lodash/isError";
import { textOf } from "../../../providers/tool-output";
import { SpecplanError } from "../../../util/errors";
import { isObject } from "../../../util/json";
import { quote } from "../../../util/text";
import type { FrameworkCall, HostedCall, SessionReply, StartedCall } from "../shared/types";
import { approvalAnswersIn, type ApprovalAnswer } from "./messages";
import type { ApprovalStatus, CallOptions, CallStart, Plan } from "./sdk-types";

/** An admitted call, or the error that refuses the call. */
export type Admission = StartedCall | Error;

const ASK_USER = "user-approval";

const typeOf = (status: ApprovalStatus): string | undefined => (typeof status === "string" ? status : status?.type);

/** The yes that the messages give to the call. */
const approvalOf = ({ toolCallId, messages = [] }: CallOptions): ApprovalAnswer | undefined =>
  approvalAnswersIn(messages).find(({ callId, approved }) => approved && callId === toolCallId);

/** The SDK marks a result as an error only if the tool throws. The model gets the message, and the run continues. */
export const errorOf = ({ outcome, error }: SessionReply): Error => new Error(textOf(outcome), { cause: error });

/** What the approval check found out about a call. The SDK checks only calls that it has parsed. */
interface CheckedCall {
  readonly name: string;
  readonly id: string;
  readonly input: unknown;
  /** The input before the tool's validator, if known. */
  readonly sent: unknown;
  /** The policy had paused the call, and the messages say yes. */
  readonly isResumed: boolean;
  /** The policy or the agent's own check has the call wait for a person. */
  isHeld?: boolean;
  /** The agent's own check could not be made, because the policy refused the arguments. */
  isUnchecked?: boolean;
  readonly earlyAdmissions: Admission[];
}

export class Calls {
  /**
   * Finds a step's calls by its list of messages, which no other step has. In ai 7, all runs of a `ToolLoopAgent` share
   * one `onToolExecutionStart`.
   */
  static readonly #ofMessages = new WeakMap<object, Calls>();

  readonly #checked: CheckedCall[] = [];
  /** The JSON text of each call in the response, by call id. */
  readonly #sent = new Map<string, string>();
  readonly #pauses: Promise<string | undefined>[] = [];
  readonly #recorded = new Set<string>();
  #isCutOff = false;
  #refusal: Error | undefined;

  constructor(
    readonly plan: Plan,
    private signal: AbortSignal | undefined,
  ) {}

  /**
   * Admits a call just before the SDK executes it. `execute` can then start the tool at once, and so can tell the SDK
   * whether the tool streams its output.
   */
  static async admitEarly({ toolCall: { toolName, toolCallId, input }, messages }: CallStart): Promise<void> {
    const calls = Calls.#ofMessages.get(messages);
    const tool = calls?.plan.shownTool(toolName)?.frameworkTool;
    if (!calls || !tool || tool.hostedAs !== undefined) return;
    const options = { toolCallId, abortSignal: calls.signal };
    calls.#find(toolName, input, options)?.earlyAdmissions.push(await calls.admit(toolName, input, options));
  }

  takeEarlyAdmission(name: string, input: unknown, options: CallOptions): Admission | undefined {
    return this.#find(name, input, options)?.earlyAdmissions.shift();
  }

  /** Admits a call to one of the agent's own tools. */
  async admit(name: string, input: unknown, options: CallOptions): Promise<Admission> {
    const started = await this.plan.admit(this.callOf(name, input, options), options.abortSignal);
    if (started.refusal) return errorOf(started.refusal);
    if (!this.#find(name, input, options)?.isUnchecked) return started;
    const error = new SpecplanError("invalid_call", `${quote(name)} was not checked for approval. Call it again.`);
    await started.complete({ error, ran: false });
    return error;
  }

  /** Makes each call that has not started fail with the error. */
  refuseAll(error: Error): void {
    this.#refusal = error;
  }

  /** True once the model has made a call in this step. */
  get hasModelCalls(): boolean {
    return this.#sent.size > 0;
  }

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
    if (this.#refusal) throw this.#refusal;
    const checked = this.#find(name, input, options);
    const call = { id: options.toolCallId, name, isResumed: checked?.isResumed, cutOff: this.#isCutOff };
    const tool = this.plan.shownTool(name)?.frameworkTool;
    if (checked && tool && !this.isEdited(name))
      return { ...call, parsed: { value: input }, arguments: tool.parse && checked.sent };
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
    const [id, approval] = [options.toolCallId, approvalOf(options)];
    const isResumed = !!approval && plan.pauses && (await plan.pauseOf(id)) !== undefined;
    const sent = approval ? approval.sent : this.#sentOf(id);
    const checked: CheckedCall = { name, id, input, sent, isResumed, earlyAdmissions: [] };
    // A resumed call has the caller's own list of messages, which other runs may have too.
    if (!approval && options.messages) Calls.#ofMessages.set(options.messages, this);
    this.#checked.push(checked);
    const call = this.callOf(name, input, options);

    const parsed = ownCheck && this.isEdited(name) ? await plan.parse(call) : { value: input };
    checked.isUnchecked = !parsed;
    const status = parsed && (await ownCheck?.(parsed.value));
    if (typeOf(status) === "denied") return status;
    const isHeldByAgent = typeOf(status) === ASK_USER;

    if (approval) {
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

  /** True if the messages approve a call for which nothing asks. ai 7 would run such a call, which no model made. */
  isUnrequested(name: string, input: unknown, options: CallOptions): boolean {
    return !!approvalOf(options) && !this.#find(name, input, options)?.isHeld;
  }

  /** Adds a call that the provider or the client runs to the history, once. */
  async recordHosted(id: string, call: HostedCall, recordedAs?: HostedCall): Promise<void> {
    const key = JSON.stringify([id, call.server, call.name]);
    if (this.#recorded.has(key)) return;
    this.#recorded.add(key);
    await this.plan.recordHosted(call, recordedAs);
  }

  /** Starts an attempt to get the model's response. */
  beginResponse(signal: AbortSignal | undefined): void {
    this.signal = signal;
    this.#isCutOff = false;
  }

  /** Notes a call's input as the model sent it. It identifies a call whose parsed input JSON cannot describe. */
  noteSent(id: string, text: string): void {
    this.#sent.set(id, text);
  }

  #sentOf(id: string): unknown {
    const sent = attempt((): unknown => JSON.parse(this.#sent.get(id) ?? ""));
    return isError(sent) ? undefined : sent;
  }

  /** Notes that the response is incomplete. A stream shows this only after its calls have asked for approval. */
  async cutOff(): Promise<void> {
    this.#isCutOff = true;
    for (const id of await Promise.all(this.#pauses.splice(0))) if (id !== undefined) await this.plan.decline(id);
  }
}
