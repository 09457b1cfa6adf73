// The one path that every call takes.
import { onAbort, untilAborted } from "../../util/io/abort";
import { messageOf } from "../../util/errors";
import type { JsonObject } from "../../util/json";
import { quote } from "../../util/text";
import type { Findings } from "../../providers/format";
import { textResult } from "../../providers/outcome";
import { nextLoaded } from "../../providers/answer-search";
import type { Verdict } from "../../core/plan/authorize";
import type { Entry } from "../../core/plan/entries";
import type { Plan } from "../planner/plan";
import { say } from "../../core/policy/wording";
import type { OffTheClock } from "../sandbox/types";
import { clear, refused, stillHolds, type Circumstances, type Permit, type Refusal } from "./pre-execution-check";
import { Line } from "../../util/line";
import { ownNameOf, type OwnTools } from "./own-tools";
import { cutResult, failure, ownOutput, serversOutput, type Output } from "./results";
import { isBuiltIn, Scripts } from "./scripts";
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

/** What a model was shown for one request. */
export interface View {
  readonly plan: Plan;
  /** Plans the same step again, as things stand now. */
  planNow(): Promise<Plan>;
}

/** Where a call comes from. */
export interface Origin extends CallOptions {
  /** Gives the function that runs a tool which an adapter has added to the step. */
  readonly runnerOf?: (entry: Entry) => ((args: JsonObject, context: ToolContext) => Promise<unknown>) | undefined;
  /** These two stand in for the session's own, where each call comes from a request that must hear of it. */
  readonly approve?: SessionOptions["approve"];
  readonly callServer?: NonNullable<SessionOptions["servers"]>["call"];
  /** Hears of this call and of those that its script makes, as the session's listeners do. */
  readonly onCall?: (event: CallEvent) => void;
  /** A searchable tool counts as loaded. */
  readonly asLoaded?: boolean;
  /** The script that makes the call. Without one, the model does. */
  readonly script?: { readonly line: Line; readonly offTheClock: OffTheClock };
}

type Cleared = Origin & Pick<ServerContext, "confirm">;

/** What came of a call. */
export interface Done extends Output {
  /** Of a search, for a reply in the API's own form. */
  readonly found?: { readonly findings: Findings; readonly plan: Plan };
  readonly error?: unknown;
  readonly isCut?: boolean;
}

export type Emit = <E extends keyof SessionEvents>(event: E, detail: SessionEvents[E]) => void;

export class Dispatcher {
  readonly #line = new Line();
  readonly #scripts: Scripts;

  /** @param closing Aborted when the session is closed. */
  constructor(
    private readonly options: Omit<SessionOptions, "tools">,
    private readonly own: OwnTools,
    private readonly conversation: Conversation,
    private readonly closing: AbortSignal,
    private readonly emit: Emit,
  ) {
    this.#scripts = new Scripts(options.sandbox, conversation);
  }

  /** It never rejects. */
  async dispatch(view: View, call: SessionCall, given: Origin): Promise<Done> {
    const since = performance.now();
    const controller = new AbortController();
    const unfollow = [given.signal, this.closing].map((each) => onAbort(each, () => controller.abort(each!.reason)));
    const context: ToolContext = { signal: controller.signal, caller: given.script ? "code" : "model" };

    const { name, namespace, arguments: args } = call;
    const asked = { name, namespace, arguments: args, caller: context.caller, asLoaded: given.asLoaded };

    let started: { plan: Plan; verdict: Verdict; running: Promise<Done> } | undefined;
    const refusal = await this.#clear(view, asked, context, given, (verdict, plan) => {
      this.conversation.noteCall(verdict.entry.key);
      const confirm = async (): Promise<boolean> => stillHolds(verdict, asked, await view.planNow());
      started = { plan, verdict, running: this.#run(view, plan, verdict, context, { ...given, confirm }) };
    });
    const { plan, verdict } = started ?? refusal!;
    const done: Done = started ? await started.running : { ...failure(refusal!.message), error: refusal!.error };
    for (const each of unfollow) each();

    const event: CallEvent = {
      name,
      namespace: namespace ?? undefined,
      caller: context.caller,
      verdict,
      ran: started !== undefined,
      result: done.result,
      ...(done.error !== undefined && { error: done.error }),
      revision: plan.revision,
      durationMs: performance.now() - since,
    };
    this.emit("call", event);
    given.onCall?.(event);
    return done;
  }

  async #clear(
    view: View,
    call: Parameters<typeof clear>[0],
    { signal }: ToolContext,
    { script, approve: own }: Origin,
    start: Circumstances["start"],
  ): Promise<Refusal | undefined> {
    const { conversation, options } = this;
    const approve = async (approval: Approval): Promise<unknown> => {
      const ask = async (): Promise<unknown> => (own ? own(approval) : options.approve?.(approval));
      if (script) return script.offTheClock(ask);
      // A person may take long. Calls that were made with this one keep their order, and later ones go by.
      this.#line.restart();
      return ask();
    };
    const cleared = (script?.line ?? this.#line).join(() =>
      clear(call, {
        seen: view.plan,
        signal,
        planNow: () => view.planNow(),
        moment: () => ({ calledTools: conversation.calledTools, revision: options.planner.revision }),
        approve,
        start,
      }),
    );
    try {
      return await untilAborted(cleared, signal);
    } catch (error) {
      return signal.aborted
        ? refused(view.plan, call, "cancelled")
        : { ...refused(view.plan, call, "notJudged"), error };
    }
  }

  async #run(view: View, plan: Plan, permit: Permit, context: ToolContext, given: Cleared): Promise<Done> {
    const { entry, arguments: args } = permit;
    const { signal, caller } = context;
    const { encoding, wording } = plan.result;
    const fitted = (done: Done): Done => {
      const result = caller === "code" ? done.result : cutResult(done.result, plan.result);
      return result === done.result ? done : { ...done, result, isCut: true };
    };
    try {
      // These two stop at a signal by themselves, and give the output so far.
      if (isBuiltIn(entry, encoding.scriptTool)) return await this.#exec(view, args, given);
      if (isBuiltIn(entry, encoding.resumeTool)) return await this.#scripts.wait(args, plan, signal);
      return fitted(await untilAborted(this.#runTool(plan, permit, context, given), signal));
    } catch (error) {
      return signal.aborted ? failure(wording.cancelled) : fitted({ ...failure(messageOf(error)), error });
    }
  }

  async #runTool(plan: Plan, { entry, arguments: args }: Permit, context: ToolContext, given: Cleared): Promise<Done> {
    const { servers, execute } = this.options;
    const { wording } = plan.result;
    if (entry.kind === "search") return this.#search(plan, args, context);
    if (entry.source === "mcp" && servers && Object.hasOwn(servers.catalogs, entry.server)) {
      const call = given.callServer ?? servers.call.bind(servers);
      return serversOutput(await call(entry, args, { ...context, confirm: given.confirm }));
    }
    if (this.own.has(ownNameOf(entry))) return this.own.run(entry.rawName, args, context, wording);
    const run = given.runnerOf?.(entry) ?? execute?.bind(undefined, entry);
    return run ? ownOutput(await run(args, context)) : failure(say(wording.cannotRun, { name: quote(entry.wireName) }));
  }

  /** What a script finds is not loaded, since the model has not seen it. */
  async #search(plan: Plan, args: JsonObject, { caller }: ToolContext): Promise<Done> {
    const { conversation } = this;
    const findings = await plan.found(args);
    const done = { result: textResult(findings.text, findings.isError), found: { findings, plan } };
    if (caller === "model" && !plan.result.encoding.searchDefines)
      conversation.loadedTools = nextLoaded(conversation.loadedTools, findings, plan.result);
    if (caller === "model" || findings.isError) return done;
    const byKey = new Map(plan.nested.map(({ key, name, description }) => [key, { name, description }]));
    return { ...done, value: { forCode: findings.hits.flatMap(({ names }) => byKey.get(names.key) ?? []) } };
  }

  #exec(view: View, args: JsonObject, given: Origin): Promise<Output> {
    const line = new Line();
    return this.#scripts.exec(args, {
      plan: view.plan,
      signals: [given.signal, this.closing],
      call: (call, signal, offTheClock) =>
        this.dispatch(view, call, { ...given, signal, script: { line, offTheClock } }),
      notify: (text) => this.emit("notify", text),
    });
  }
}
