// Completion, the second half of every call's path: nothing sees a tool's output before it has come through here.
//
//   output ─▶ result rules ─▶ store labels and values ─▶ redact or withhold ─▶ truncate ─▶ result
//
// If the rules cannot be evaluated, or the store fails, the result is withheld.
import differenceBy from "lodash/differenceBy";
import noop from "lodash/noop";
import type { FileSystem } from "../../core/actions/types";
import type { ResultEvaluation } from "../../core/engine";
import { MAX_MESSAGE_LENGTH } from "../../core/plan/authorize";
import type { Reason } from "../../core/policy/terms";
import type { Redactor } from "../../core/redaction/redactor";
import type { Caller } from "../../core/step/types";
import { textResult } from "../../providers/tool-output";
import { messageOf, StoreError } from "../../util/errors";
import { roundNumbers } from "../../util/exact-numbers";
import { NONE } from "../../util/json";
import { abbreviate } from "../../util/text";
import { toJson } from "../../util/to-json";
import type { Plan } from "../planner/plan";
import { redactorModule } from "../planner/redaction";
import type { Conversation } from "../store/conversation";
import type { Booking } from "../store/formats";
import type { CallOutput } from "./executor";
import type { Permit, PlanView } from "./judge";
import { redactResult, withCopiesIn } from "./redact-result";
import { resultFactsOf } from "./result-facts";
import { truncateResult } from "./results";

/** A call's output, once the policy has been applied to it. */
export interface CompletedOutput extends CallOutput {
  /** True if a rule has masked a part of the result. */
  readonly isRedacted?: boolean;
  /** True if the result is only a message in place of the tool's output. */
  readonly isWithheld?: boolean;
  /** True if the result was truncated to the policy's size limit. */
  readonly isTruncated?: boolean;
  /** Set if a `redact` rule fired. A host that keeps any other part of the tool's output must apply this to it. */
  readonly redactor?: Redactor;
  /** The result rules that fired. */
  readonly resultRules?: readonly Reason[];
  /** The outcome of each result rule that could fire. It quotes the result as the tool gave it. */
  readonly resultSteps?: ResultEvaluation["steps"];
}

/** A call that was admitted, and whose output has come. */
export interface EndedCall {
  readonly view: PlanView;
  /** The latest plan that is known. */
  readonly plan: Plan;
  /** False if the policy or the step may have changed since `plan` was made. */
  readonly isPlanCurrent: boolean;
  readonly verdict: Permit;
  readonly caller: Caller;
  /** Undefined if the tool did not start. */
  readonly booking: Pick<Booking, "effects"> | undefined;
}

/** A thrown error may hold the tool's data in any property, so only its name and its masked message are passed on. */
function maskedError(error: unknown, redactor: Redactor): Error {
  const masked = new Error(redactor.text(messageOf(error)));
  return error instanceof Error ? Object.assign(masked, { name: redactor.text(String(error.name)) }) : masked;
}

function withheld({ result, error, scriptValue }: CallOutput, message: string): CompletedOutput {
  return {
    result: textResult(message, result.isError === true),
    error: error === undefined ? undefined : new Error(message),
    // A script that expects the tool's own type gets the message as an exception.
    scriptValue: scriptValue === "mcp" ? scriptValue : undefined,
    isWithheld: true,
  };
}

function redacted(output: CallOutput, given: Redactor): CompletedOutput {
  // The result may repeat the value of a field that only the rest of the output names, or a thrown error.
  const whole = output.wholeResult?.();
  const ofWhole = whole ? withCopiesIn(whole, given) : given;
  const redactor = output.error === undefined ? ofWhole : ofWhole.withCopiesFrom(toJson(output.error), NONE);
  const result = redactResult(output.result, redactor);
  const error = output.error === undefined ? undefined : maskedError(output.error, redactor);
  return { ...output, result, wholeResult: undefined, error, redactor, isRedacted: result !== output.result };
}

/** Truncates a result for the model. A script gets whole results. */
function truncated(output: CompletedOutput, caller: Caller, plan: Plan): CompletedOutput {
  if (caller === "code" || output.isOwnText || output.isWithheld) return output;
  const { content } = output.result;
  const { requestedBytes, noteCount = 0 } = output;
  const notesAt = content.length - noteCount;
  const body = noteCount > 0 ? { ...output.result, content: content.slice(0, notesAt) } : output.result;
  const cut = truncateResult(body, plan.result, requestedBytes);
  if (cut === body) return output;
  return { ...output, result: { ...cut, content: [...cut.content, ...content.slice(notesAt)] }, isTruncated: true };
}

/** A host's own code sees doubles. The text for a model, a script and the gateway bring the exact numbers back. */
function withoutMarks(output: CompletedOutput): CompletedOutput {
  const result = roundNumbers(output.result);
  return result === output.result ? output : { ...output, result };
}

/** Completes the calls of one conversation. */
export class Completer {
  constructor(
    private readonly conversation: Conversation,
    private readonly files: FileSystem | undefined,
  ) {}

  /** Never rejects. */
  complete(output: CallOutput, call: EndedCall): CompletedOutput | Promise<CompletedOutput> {
    const { plan, isPlanCurrent, caller } = call;
    // A search gives tool definitions from the plan, which are not a tool's data.
    const isExempt = output.isOwnText || output.search || (isPlanCurrent && !plan.result.calls.results.isNeeded);
    if (isExempt) return withoutMarks(truncated(output, caller, plan));
    return this.#applyRules(output, call).catch(async (error: unknown) => {
      // What an earlier result has shown may no longer hold.
      if (call.booking && !(error instanceof StoreError)) await this.#store(undefined, call.booking).catch(noop);
      return { ...withheld(output, plan.result.wording.resultNotJudged), error };
    });
  }

  async #applyRules(output: CallOutput, call: EndedCall): Promise<CompletedOutput> {
    const { caller, booking } = call;
    const plan = await this.#planFor(call);
    const evaluation = plan.result.calls.results.isNeeded ? await this.#evaluate(output, call, plan) : undefined;
    const { redactions = NONE, reasons: resultRules = NONE } = evaluation ?? {};
    const redactor = redactions.length > 0 ? new (redactorModule().Redactor)(redactions) : undefined;
    let completed: CompletedOutput;
    // If the tool did not start, the output says why, and the model must not be told that the tool ran.
    if (evaluation?.withheld && booking) {
      const { message = "" } = evaluation.withheld;
      const detail = abbreviate(redactor?.text(message) ?? message, MAX_MESSAGE_LENGTH);
      completed = withheld(output, `${plan.result.wording.resultWithheld} ${detail}`.trim());
    } else completed = redactor ? redacted(output, redactor) : output;
    if (booking) await this.#store(evaluation, booking);
    return { ...withoutMarks(truncated(completed, caller, plan)), resultRules, resultSteps: evaluation?.steps };
  }

  /** The current plan, unless the tool has gone from it, or there is none. */
  async #planFor({ view, plan, isPlanCurrent, verdict }: EndedCall): Promise<Plan> {
    if (isPlanCurrent) return plan;
    const current = await view.planNow().catch((error: unknown) => {
      if (plan.result.calls.results.isNeeded) throw error;
      return plan;
    });
    const { results } = current.result.calls;
    const hasOwnRules = plan.result.calls.results.isNeeded && plan.result.calls.results.knows(verdict.entry);
    return results.isNeeded && !results.knows(verdict.entry) && hasOwnRules ? plan : current;
  }

  #evaluate(
    { result, wholeResult }: CallOutput,
    { view, verdict, caller }: EndedCall,
    plan: Plan,
  ): Promise<ResultEvaluation> {
    const { calledTools, history } = this.conversation;
    return plan.result.calls.results.judge(verdict.entry, {
      caller,
      arguments: verdict.arguments,
      calledTools,
      unconfirmedTools: [...(view.unconfirmedTools ?? NONE)],
      history,
      files: this.files,
      result: resultFactsOf(wholeResult?.() ?? result),
    });
  }

  async #store(evaluation: ResultEvaluation | undefined, booking: Pick<Booking, "effects">): Promise<void> {
    const effects = evaluation?.effects ?? { trackers: NONE, values: NONE, labels: NONE };
    const expecting = booking.effects?.trackers.filter(({ readsResults }) => readsResults);
    const missedBy = differenceBy(expecting, effects.trackers, "id");
    if (effects.values.length + effects.labels.length + missedBy.length > 0)
      await this.conversation.addResult(effects, missedBy);
  }
}
