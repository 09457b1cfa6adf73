// Runs tool calls. Every call, from the model or a script, passes the pre-execution check before it reaches its tool.
import { Mutex } from "async-mutex";
import type { Verdict } from "../../core/plan/authorize";
import type { Entry } from "../../core/plan/entries";
import { say } from "../../core/policy/wording";
import type { SearchResult } from "../../providers/format";
import { textResult } from "../../providers/tool-output";
import { messageOf } from "../../util/errors";
import { onAbort, untilAborted } from "../../util/io/abort";
import type { JsonObject } from "../../util/json";
import { quote } from "../../util/text";
import type { Plan } from "../planner/plan";
import { nextLoaded } from "../planner/search/answer-search";
import type { WithTimeoutPaused } from "../sandbox/types";
import { ownNameOf, type OwnTools } from "./own-tools";
import {
  checkAndStart,
  refused,
  isStillPermitted,
  type PreExecutionContext,
  type Permit,
  type CallRefusal,
} from "./pre-execution-check";
import { truncateResult, errorOutput, outputFromValue, outputFromMcpResult, type ExecutionResult } from "./results";
import { isBuiltIn, ScriptRunner } from "./scripts";
import type { Conversation } from "./state";
import type {
  Approval,
  CallEvent,
  CallOptions,
  ServerContext,
  SessionCall,
  SessionEvents,
  SessionOptions,
  ToolContext,
} from "./types";

/** The plan that the model was shown for one request, and a way to bring it up to date. */
export interface PlanView {
  readonly plan: Plan;
  /** Plans the same step again, with the current policy, servers and history. */
  planNow(): Promise<Plan>;
}

/** Options for one call, beyond the public `CallOptions`. */
export interface DispatchOptions extends CallOptions {
  /** Finds the function that runs a tool which an adapter added to the step. */
  readonly runnerOf?: (entry: Entry) => ((args: JsonObject, context: ToolContext) => Promise<unknown>) | undefined;
  /** Replaces the session's `approve` for this call. The gateway asks the client that sent the call. */
  readonly approve?: SessionOptions["approve"];
  /** Replaces `servers.call` for this call. The gateway forwards progress and logs to the client that sent the call. */
  readonly callServer?: NonNullable<SessionOptions["servers"]>["call"];
  /** Receives the `call` event of this call, and of each call that its script makes. */
  readonly onCall?: (event: CallEvent) => void;
  /** If true, a searchable tool can be called even though no search has loaded it. */
  readonly asLoaded?: boolean;
  /** Set if a script makes the call, and unset if the model does. Each script has its own mutex. */
  readonly script?: { readonly mutex: Mutex; readonly withTimeoutPaused: WithTimeoutPaused };
}

/** The options of a call that has passed the pre-execution check. */
type AllowedCallOptions = DispatchOptions & Pick<ServerContext, "confirm">;

/** The result of a call, whether its tool ran or it was refused. */
export interface DispatchResult extends ExecutionResult {
  /** Set for a call to the search tool, so that the reply can use the API's own search format. */
  readonly search?: { readonly findings: SearchResult; readonly plan: Plan };
  /** What the tool, `approve` or planning threw. */
  readonly error?: unknown;
  /** True if the result was truncated to the policy's size limit. */
  readonly isTruncated?: boolean;
}

export type EmitSessionEvent = <E extends keyof SessionEvents>(event: E, detail: SessionEvents[E]) => void;

export class Dispatcher {
  /** Makes the model's calls pass the pre-execution check one at a time, in order. Their tools then run in parallel. */
  #mutex = new Mutex();
  readonly #scripts: ScriptRunner;

  /** @param closing Aborted when the session is closed. */
  constructor(
    private readonly options: Omit<SessionOptions, "tools">,
    private readonly own: OwnTools,
    private readonly conversation: Conversation,
    private readonly closing: AbortSignal,
    private readonly emit: EmitSessionEvent,
  ) {
    this.#scripts = new ScriptRunner(options.sandbox, conversation);
  }

  /** Checks the call, runs it if allowed, and emits the `call` event. A failure is an error result, not a rejection. */
  async dispatch(view: PlanView, call: SessionCall, callOptions: DispatchOptions): Promise<DispatchResult> {
    const startedAt = performance.now();
    const controller = new AbortController();
    const unsubscribes = [callOptions.signal, this.closing].map((signal) =>
      onAbort(signal, () => controller.abort(signal!.reason)),
    );
    const context: ToolContext = { signal: controller.signal, caller: callOptions.script ? "code" : "model" };

    const { name, namespace, arguments: args } = call;
    const toolCall = { name, namespace, arguments: args, caller: context.caller, asLoaded: callOptions.asLoaded };

    let started: { plan: Plan; verdict: Verdict; running: Promise<DispatchResult> } | undefined;
    const refusal = await this.#checkAndStart(view, toolCall, context, callOptions, (verdict, plan) => {
      this.conversation.recordCall(verdict.entry.key);
      const confirm = async (): Promise<boolean> => isStillPermitted(verdict, toolCall, await view.planNow());
      started = { plan, verdict, running: this.#run(view, plan, verdict, context, { ...callOptions, confirm }) };
    });
    const { plan, verdict } = started ?? refusal!;
    const outcome: DispatchResult = started
      ? await started.running
      : { ...errorOutput(refusal!.message), error: refusal!.error };
    for (const unsubscribe of unsubscribes) unsubscribe();

    const event: CallEvent = {
      name,
      namespace: namespace ?? undefined,
      caller: context.caller,
      verdict,
      ran: started !== undefined,
      result: outcome.result,
      ...(outcome.error !== undefined && { error: outcome.error }),
      revision: plan.revision,
      durationMs: performance.now() - startedAt,
    };
    this.emit("call", event);
    callOptions.onCall?.(event);
    return outcome;
  }

  /** Runs the pre-execution check under the mutex. Resolves to undefined if the call has started. */
  async #checkAndStart(
    view: PlanView,
    call: Parameters<typeof checkAndStart>[0],
    { signal }: ToolContext,
    { script, approve: approveOverride }: DispatchOptions,
    start: PreExecutionContext["start"],
  ): Promise<CallRefusal | undefined> {
    const { conversation, options } = this;
    const approve = async (approval: Approval): Promise<unknown> => {
      const ask = async (): Promise<unknown> =>
        approveOverride ? approveOverride(approval) : options.approve?.(approval);
      if (script) return script.withTimeoutPaused(ask);
      // A person may take long to answer. Calls that are already queued keep waiting on the old mutex, in order. Later
      // calls take a new mutex, so they do not wait for this approval.
      this.#mutex = new Mutex();
      return ask();
    };
    const checked = (script?.mutex ?? this.#mutex).runExclusive(() =>
      checkAndStart(call, {
        shownPlan: view.plan,
        signal,
        planNow: () => view.planNow(),
        stateVersion: () => ({ calledTools: conversation.calledTools, revision: options.planner.revision }),
        approve,
        start,
      }),
    );
    try {
      return await untilAborted(checked, signal);
    } catch (error) {
      return signal.aborted
        ? refused(view.plan, call, "cancelled")
        : { ...refused(view.plan, call, "notJudged"), error };
    }
  }

  async #run(
    view: PlanView,
    plan: Plan,
    permit: Permit,
    context: ToolContext,
    callOptions: AllowedCallOptions,
  ): Promise<DispatchResult> {
    const { entry, arguments: args } = permit;
    const { signal, caller } = context;
    const { encoding, wording } = plan.result;
    const truncated = (outcome: DispatchResult): DispatchResult => {
      const result = caller === "code" ? outcome.result : truncateResult(outcome.result, plan.result);
      return result === outcome.result ? outcome : { ...outcome, result, isTruncated: true };
    };
    try {
      // `exec` and `wait` handle an abort themselves, and return the script's output so far.
      if (isBuiltIn(entry, encoding.scriptTool)) return await this.#exec(view, args, callOptions);
      if (isBuiltIn(entry, encoding.resumeTool)) return await this.#scripts.wait(args, plan, signal);
      return truncated(await untilAborted(this.#runTool(plan, permit, context, callOptions), signal));
    } catch (error) {
      return signal.aborted ? errorOutput(wording.cancelled) : truncated({ ...errorOutput(messageOf(error)), error });
    }
  }

  async #runTool(
    plan: Plan,
    { entry, arguments: args }: Permit,
    context: ToolContext,
    callOptions: AllowedCallOptions,
  ): Promise<DispatchResult> {
    const { servers, execute } = this.options;
    const { wording } = plan.result;
    if (entry.kind === "search") return this.#search(plan, args, context);
    if (entry.source === "mcp" && servers && Object.hasOwn(servers.catalogs, entry.server)) {
      const call = callOptions.callServer ?? servers.call.bind(servers);
      return outputFromMcpResult(await call(entry, args, { ...context, confirm: callOptions.confirm }));
    }
    if (this.own.has(ownNameOf(entry))) return this.own.run(entry.rawName, args, context, wording);
    const run = callOptions.runnerOf?.(entry) ?? execute?.bind(undefined, entry);
    return run
      ? outputFromValue(await run(args, context))
      : errorOutput(say(wording.cannotRun, { name: quote(entry.wireName) }));
  }

  /** Answers a search. Only the model's own search loads tools, because the model does not see a script's results. */
  async #search(plan: Plan, args: JsonObject, { caller }: ToolContext): Promise<DispatchResult> {
    const { conversation } = this;
    const findings = await plan.runSearch(args);
    const outcome: DispatchResult = { result: textResult(findings.text, findings.isError), search: { findings, plan } };
    if (caller === "model" && !plan.result.encoding.searchDefines)
      conversation.loadedTools = nextLoaded(conversation.loadedTools, findings, plan.result);
    if (caller === "model" || findings.isError) return outcome;
    const byKey = new Map(plan.nested.map(({ key, name, description }) => [key, { name, description }]));
    return { ...outcome, value: { forCode: findings.hits.flatMap(({ names }) => byKey.get(names.key) ?? []) } };
  }

  #exec(view: PlanView, args: JsonObject, callOptions: DispatchOptions): Promise<ExecutionResult> {
    const mutex = new Mutex();
    return this.#scripts.exec(args, {
      plan: view.plan,
      signals: [callOptions.signal, this.closing],
      call: (call, signal, withTimeoutPaused) =>
        this.dispatch(view, call, { ...callOptions, signal, script: { mutex, withTimeoutPaused } }),
      notify: (text) => this.emit("notify", text),
    });
  }
}
