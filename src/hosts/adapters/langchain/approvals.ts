// Approvals that pause the graph. LangGraph resumes a task by running it again from the top, and its calls to
// `interrupt` then return the resume values by position. A value does not say which question it answers. So each
// interrupt that leaves a call carries a mark, which LangGraph saves in the checkpoint and no resume value can change.
import { say } from "../../../core/policy/wording";
import type { Approval, SessionOptions } from "../../../runtime/session/types";
import type { StoredApproval } from "../../../runtime/store/types";
import { digest } from "../../../util/hash";
import { isArray, isObject, type JsonObject } from "../../../util/json";
import { canonicalJson } from "../../../util/sorted-keys";
import { quote } from "../../../util/text";
import type { AdapterOptions } from "../shared/options";
import type { FrameworkCall } from "../shared/types";
import type { GraphTask } from "./graph-task";
import type { Plan } from "./types";

/** How far a call had come when its task paused. */
interface Mark {
  /**
   * - `stored`: the call waits for the stored approval whose id is `subject`.
   * - `asked`: the `approve` function has paused at the question whose digest is `subject`.
   * - `started`: the call was approved, and its tool has paused. `subject` is the digest of the arguments.
   */
  readonly stage: "stored" | "asked" | "started";
  readonly subject: string;
  /** How many resume values the task had used before this stage. */
  readonly position: number;
  /** True if the run may hold a resume value that the task has not seen. */
  readonly followsPause?: boolean;
}

/** An interrupt's marks, by task and call. A sub-agent's interrupt also passes through its parent's call. */
interface Marked {
  readonly specplan?: Readonly<Record<string, Mark>>;
}

/** A paused call that must not resume. */
export interface Declined {
  /** The text for the model. */
  readonly refusal: string;
}

interface Answer {
  readonly isYes: boolean;
  readonly message?: string;
}

const RESUME_BY_ID =
  "The run has paused again, because its resume value may be left over from an earlier pause. " +
  "Name the interrupt, as in new Command({ resume: { [pause.id]: true } }).";

const digestOf = (value: unknown): string => digest(canonicalJson(value), 32);

/** In the shape that `humanInTheLoopMiddleware` gives its interrupts, so that the same front end can show it. */
function reviewRequest(name: string, { id, arguments: args, reasons }: StoredApproval): JsonObject {
  return {
    actionRequests: [{ name, args, description: reasons.map(({ text }) => text).join("\n") }],
    reviewConfigs: [{ actionName: name, allowedDecisions: ["approve", "reject"] }],
    approvalId: id,
  };
}

/** Undefined unless the value is one yes or one no. Every paused call gets a value that names no interrupt. */
function answerIn(value: unknown): Answer | undefined {
  if (typeof value === "boolean") return { isYes: value };
  const [decision, ...others] = isObject(value) && isArray(value.decisions) ? value.decisions : [];
  if (!isObject(decision) || others.length > 0) return undefined;
  const message = typeof decision.message === "string" ? decision.message : undefined;
  if (decision.type === "reject") return { isYes: false, message };
  return decision.type === "approve" ? { isYes: true } : undefined;
}

/** The approval of one attempt at one call. */
export class CallApproval {
  #mark: Mark | undefined;
  #wasAsked = false;

  constructor(
    private readonly plan: Plan,
    private readonly task: GraphTask,
    private readonly interrupt: (value?: unknown) => unknown,
    private readonly callId: string | undefined,
    private readonly options: AdapterOptions,
  ) {}

  /** Resolves to the call as the session must get it. Rejects with LangGraph's interrupt if the run must pause. */
  async prepare(
    call: FrameworkCall,
    approve: SessionOptions["approve"],
    signal: AbortSignal | undefined,
  ): Promise<FrameworkCall | Declined> {
    if (!approve) return call;
    const saved = await this.#restore();
    if (saved?.stage === "started") {
      this.#wasAsked = true;
      return { ...call, approve: ({ arguments: args }) => Promise.resolve(digestOf(args) === saved.subject) };
    }
    if (approve === "later") return this.#pauseIfPending(call, saved, signal);
    const asking = { ...call, approve: (question: Approval) => this.#ask(approve, question, saved) };
    if (!saved) return asking;
    // Only `approve` can read the resume value. If the policy no longer asks, that value may have been a no.
    await this.plan.seekApproval(asking, signal);
    return this.#wasAsked ? asking : { refusal: say(this.plan.wording.changed, { name: quote(call.name) }) };
  }

  /** The tool starts now. If the tool itself pauses, its approval holds when the tool goes on with these arguments. */
  noteStart(args: JsonObject): void {
    if (this.#wasAsked) this.#mark = { stage: "started", subject: digestOf(args), position: this.task.interruptCount };
  }

  /** Puts the mark on the error's interrupts, if it has any. */
  stamp(error: unknown): void {
    if (!this.#mark || !isObject(error) || !isArray(error.interrupts)) return;
    const marks = { [this.#key]: this.#mark };
    const interrupts = (error.interrupts as Marked[]).map((each) => ({
      ...each,
      specplan: { ...each.specplan, ...marks },
    }));
    Object.assign(error, { interrupts });
  }

  get #key(): string {
    return `${this.task.id}/${this.callId}`;
  }

  /** Finds the mark of the task's last pause, and passes over the resume values that earlier stages have used. */
  async #restore(): Promise<Mark | undefined> {
    const { task } = this;
    if (!task.hasResumeValue) return undefined;
    const interrupts = (await task.savedInterrupts()) as Marked[];
    const mark = interrupts.map(({ specplan }) => specplan?.[this.#key]).find(Boolean);
    if (!mark || task.interruptCount > mark.position) return undefined;
    while (task.interruptCount < mark.position) this.interrupt();
    return mark;
  }

  /** Asks the `approve` function. A resume value counts only for the question at which the run has paused. */
  async #ask(approve: (question: Approval) => unknown, question: Approval, saved: Mark | undefined): Promise<boolean> {
    const { callId, caller, entry, arguments: args, reasons } = question;
    const subject = digestOf([callId, entry.key, args, reasons.map(({ rule }) => rule)]);
    const position = this.task.interruptCount;
    if (caller === "model") {
      if (saved && saved.subject !== subject) return false;
      this.#wasAsked = true;
      this.#mark = { stage: "asked", subject, position };
    }
    const answer = await approve(question);
    return answer === true && (this.task.interruptCount === position || saved?.subject === subject);
  }

  async #pauseIfPending(
    given: FrameworkCall,
    saved: Mark | undefined,
    signal: AbortSignal | undefined,
  ): Promise<FrameworkCall | Declined> {
    const { plan, task } = this;
    if (!task.canPause || given.id === undefined) return given;
    // The store keeps one pause for each id, and a model that numbers its calls gives every agent the same ids.
    const id = task.isInsideTool ? `${given.id}@${digest(task.namespace, 8)}` : given.id;
    // The store may have a newer pause under this id, since a model can use an id again.
    const isAnswered = saved && task.hasResumeValue && (await plan.pauseOf(id))?.approval === saved.subject;
    const isDoubtful = isAnswered && this.options.userApproves && task.mayBeLeftOver(saved.followsPause ?? false);
    const answer = isAnswered ? answerIn(this.interrupt()) : undefined;
    if (answer?.isYes === false) {
      await plan.decline(id);
      return { refusal: answer.message ?? say(plan.wording.notApproved, { name: quote(given.name) }) };
    }
    const call = { ...given, id, isResumed: answer?.isYes && !isDoubtful };
    const pending = await plan.seekApproval(call, signal);
    this.#wasAsked = saved !== undefined;
    if (!pending) return call;
    if (isDoubtful && answer) process.emitWarning(RESUME_BY_ID, "SpecplanWarning");
    const followsPause = this.options.userApproves && (await task.followsPause());
    // `interrupt` throws once it has returned every value that is left, and none of those can answer this pause.
    for (;;) {
      this.#mark = { stage: "stored", subject: pending.id, position: task.interruptCount, followsPause };
      this.interrupt(reviewRequest(call.name, pending));
    }
  }
}
