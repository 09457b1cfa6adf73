// What the adapter keeps for one run, across its agents and turns.
import { AsyncLocalStorage } from "node:async_hooks";
import type { AgentInputItem, RunContext, Tool } from "@openai/agents";
import once from "lodash/once";
import pull from "lodash/pull";
import type { Session } from "../../../runtime/session/session";
import { rejectedCalls } from "./approvals";
import type { LocalToolGate } from "./local-tools";
import type { Plan, SessionSource } from "./types";

/** The SDK copies a run's `RunContext` for nested runs and restored states. All copies share one `usage`. */
const runsByUsage = new WeakMap<object, Run[]>();

/** The run whose tool is running. That tool may start a nested run. */
const callingTool = new AsyncLocalStorage<{ readonly run: Run; readonly isAgentTool: boolean }>();

export class Run {
  /** The items that the run started with. Undefined for a run that was restored, whose items the SDK does not show. */
  input: AgentInputItem[] | undefined;
  /** Set once the run has looked for the user's words. */
  notingInput: Promise<void> | undefined;
  /** The SDK keeps a computer for each tool object, so a run must get the same object in every turn. */
  readonly localTools = new Map<Tool, LocalToolGate>();
  readonly session: () => Promise<Session>;
  #plans: { readonly first: Plan; readonly latest: Plan } | undefined;
  #hasHiddenHistory = false;
  #isHandingOff = false;
  readonly #declined = new Set<string>();

  private constructor(
    private readonly source: SessionSource,
    private readonly context: unknown,
  ) {
    const { run: caller, isAgentTool } = callingTool.getStore() ?? {};
    // A tool of the program's own may start a run of another conversation, and then gives that run another context.
    const isSameConversation = caller?.source === source && (isAgentTool || caller.context === context);
    this.session = isSameConversation
      ? caller.session
      : once(async () => (typeof source === "function" ? source(context) : source));
  }

  static of(source: SessionSource, runContext: RunContext): Run {
    const { context, usage } = runContext;
    const runs = runsByUsage.get(usage) ?? [];
    const known = runs.find((run) => run.source === source && run.context === context);
    if (known) return known;
    const run = new Run(source, context);
    runsByUsage.set(usage, [...runs, run]);
    return run;
  }

  /** The runs that `runContext` belongs to: one for each session or session function. */
  static allOf(runContext: RunContext): Run[] {
    return (runsByUsage.get(runContext.usage) ?? []).filter(({ context }) => context === runContext.context);
  }

  /** Runs one of this run's tools, so that a nested run can share the conversation. */
  callTool<T>(isAgentTool: boolean, invoke: () => T): T {
    return callingTool.run({ run: this, isAgentTool }, invoke);
  }

  onPlan(plan: Plan): void {
    this.#plans = { first: this.#plans?.first ?? plan, latest: plan };
    if (this.#hasHiddenHistory) this.noteHiddenHistory();
  }

  /** Says that the conversation may have had calls before this run which its input does not show. */
  noteHiddenHistory(): void {
    this.#hasHiddenHistory = true;
    // Only the first plan knows whether the session was new when the run began.
    this.#plans?.first.noteHiddenHistory();
  }

  /** Says that the next agent has the same session. */
  onHandoff(): void {
    this.#isHandingOff = true;
  }

  /** After such a handoff the input only adds this run's own calls, which the session knows. */
  onAgentStart(input: readonly AgentInputItem[] = []): void {
    if (!this.#isHandingOff) this.input = [...(this.input ?? []), ...input];
    this.#isHandingOff = false;
  }

  /** A program may use the `RunContext` again, and the next run then gets its own session. */
  onAgentEnd(runContext: RunContext): void {
    // An event cannot wait or fail. If the store is down, the approval stays until it expires.
    this.declineRejected(runContext).catch(() => undefined);
    if (callingTool.getStore()?.run !== this) pull(runsByUsage.get(runContext.usage)!, this);
  }

  /** Cancels the stored approvals of rejected calls. The SDK tells neither the tool nor the agent of a rejection. */
  async declineRejected(runContext: RunContext, alsoRejected: readonly string[] = []): Promise<void> {
    const plan = this.#plans?.latest;
    if (!plan?.pauses) return;
    for (const callId of [...rejectedCalls(runContext), ...alsoRejected]) {
      if (this.#declined.has(callId)) continue;
      await plan.decline(callId);
      this.#declined.add(callId);
    }
  }
}
