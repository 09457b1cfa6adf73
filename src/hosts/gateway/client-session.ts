import type { Tool } from "@modelcontextprotocol/server";
import { Mutex } from "async-mutex";
import { say, type Wording } from "../../core/policy/wording";
import { textResult } from "../../providers/tool-output";
import type { ToolResult } from "../../providers/types";
import type { McpServers } from "../../runtime/mcp/servers";
import type { CallProgress, LogMessage } from "../../runtime/mcp/types";
import type { Plan } from "../../runtime/planner/plan";
import type { PlanView } from "../../runtime/session/judge";
import { createSession, type Session } from "../../runtime/session/session";
import type { Approval, CallEvent, SessionOptions } from "../../runtime/session/types";
import type { JsonObject } from "../../util/json";
import { quote, visible } from "../../util/text";
import type { RequestLogFields, Telemetry } from "../http/telemetry";
import type { LogReceiver, LogRouter, SessionLogReceiver } from "./log-router";
import { unwrapCall, CALL_TOOL, toolListOf } from "./tool-list";

/** What the user sees when a call needs approval. */
export interface ApprovalPrompt {
  readonly message: string;
  readonly checkboxLabel: string;
  readonly signal: AbortSignal;
}

/** How a running call reaches the client that made it: progress, log messages and approval prompts. */
export interface CallChannel extends LogReceiver {
  readonly requestId: string;
  readonly signal: AbortSignal;
  readonly onProgress: ((progress: CallProgress) => void) | undefined;
  ask(prompt: ApprovalPrompt): Promise<boolean>;
}

/** Sends notifications to a client outside any request. */
export interface ClientNotifier extends LogReceiver {
  listChanged(): void;
}

/** What all client sessions of a gateway share. */
export interface GatewayContext extends Pick<SessionOptions, "planner" | "sandbox"> {
  readonly servers: McpServers;
  readonly telemetry: Telemetry;
  readonly logRouter: LogRouter;
  /** Resolves once the MCP servers have started, or the time to wait for them is over. */
  readonly ready: Promise<void>;
  /** Logs the plan's warnings that have not been logged before. */
  logNewWarnings(plan: Plan): void;
}

function promptFor({ entry, arguments: args, reasons, signal }: Approval, wording: Wording): ApprovalPrompt {
  const lines = JSON.stringify(args, null, 2).split("\n").map(visible);
  const reason = reasons.map(({ text }) => visible(text)).join("\n");
  const parts = { name: visible(entry.key), reason, arguments: lines.join("\n") };
  return { message: say(wording.question, parts), checkboxLabel: wording.consent, signal };
}

/**
 * A client's tool list and call history. Each MCP session has one `ClientSession`. Revision 2026-07-28 of the protocol
 * has no sessions, so there each caller has one.
 */
export class ClientSession implements SessionLogReceiver {
  notifier: ClientNotifier | undefined;
  readonly #session: Session;
  readonly #currentView: () => Promise<PlanView>;
  /** Plans for one request at a time, so that calls reach `#session` in the order in which they arrived. */
  readonly #planMutex = new Mutex();
  readonly #calledTools = new Set<string>();
  #latestPlan: Plan | undefined;
  /** The digest of the latest tool list, to detect a change. */
  #listDigest: string | undefined;

  /** @param caller The caller's name in the log. */
  constructor(
    private readonly gateway: GatewayContext,
    readonly caller: string,
    step: SessionOptions["step"],
    private readonly onClose: () => void,
  ) {
    const { planner, servers, sandbox } = gateway;
    this.#session = createSession({ planner, servers, sandbox, step });
    this.#currentView = this.#session.viewSource();
    void this.refresh();
  }

  async list(requestId: string): Promise<Tool[]> {
    const request = { requestId, route: "tools/list" };
    await this.gateway.ready;
    const start = performance.now();
    const { plan } = await this.#planFor(request);
    this.gateway.telemetry.recordPlan(request, plan, performance.now() - start);
    const { tools, digest } = toolListOf(plan);
    this.#notifyIfChanged(digest);
    return tools;
  }

  /** The client's tool list may be out of date, so a call is judged only by the current plan. */
  async call(name: string, args: JsonObject | undefined, channel: CallChannel): Promise<ToolResult> {
    const { ready, servers, logRouter } = this.gateway;
    await ready;
    const request = { requestId: channel.requestId, route: "tools/call" };
    const view = await this.#planFor(request);
    const { wording } = view.plan.result;
    const asLoaded = name === CALL_TOOL;
    const call = asLoaded ? unwrapCall(args) : { name, arguments: args };
    if (!call) return textResult(say(wording.badArguments, { name: quote(name), problems: wording.badCarrier }), true);

    const { result, isTruncated } = await this.#session.dispatch(view, call, {
      asLoaded,
      signal: channel.signal,
      // Logging waits until the response has been sent.
      onCall: (event) => setImmediate(() => this.#recordCall(request, event)),
      approve: (approval) => channel.ask(promptFor(approval, wording)),
      callServer: (entry, finalArguments, context) => {
        // MCP requires progress to increase, but each call in a script would start again from zero.
        const onProgress = context.caller === "model" ? channel.onProgress : undefined;
        return logRouter.trackCall(entry.server, this, channel, () =>
          servers.call(entry, finalArguments, { ...context, onProgress }),
        );
      },
    });
    // For a tool with an output schema, clients accept a result with no structured content only if it is an error.
    const lostStructuredContent = isTruncated && result.structuredContent === undefined && this.outputSchemaOf(name);
    return lostStructuredContent ? { ...result, isError: true } : result;
  }

  /** The tool's output schema, as the tool list gives it to the client. */
  outputSchemaOf(name: string): Tool["outputSchema"] {
    return toolListOf(this.#latestPlan!).tools.find((tool) => tool.name === name)?.outputSchema;
  }

  /** Plans again, and notifies the client if its tool list has changed. */
  async refresh(): Promise<void> {
    await this.gateway.ready;
    const digest = await this.#planFor().then(
      ({ plan }) => toolListOf(plan).digest,
      () => "no plan",
    );
    this.#notifyIfChanged(digest);
  }

  log(message: LogMessage): void {
    this.notifier?.log(message);
  }

  /** Ends the session, and cancels its running calls. */
  close(): void {
    this.notifier = undefined;
    void this.#session.close();
    this.onClose();
  }

  /** Several clients may share a session, so this notifies even if one client has just fetched the new list. */
  #notifyIfChanged(digest: string): void {
    const isChanged = this.#listDigest !== undefined && this.#listDigest !== digest;
    this.#listDigest = digest;
    if (isChanged) this.notifier?.listChanged();
  }

  /** @param request The request that needs the plan. If given, a failure to plan is logged. */
  async #planFor(request?: RequestLogFields): Promise<PlanView> {
    const { planner, telemetry } = this.gateway;
    try {
      const view = await this.#planMutex.runExclusive(this.#currentView);
      if (view.plan !== this.#latestPlan) this.gateway.logNewWarnings((this.#latestPlan = view.plan));
      return view;
    } catch (error) {
      if (request) telemetry.recordPlanFailure(request, planner.revision, error);
      throw error;
    }
  }

  #recordCall(
    request: RequestLogFields,
    { name, caller: by, verdict, ran, result, revision, durationMs }: CallEvent,
  ): void {
    const refused =
      verdict.decision === "deny"
        ? this.#latestPlan!.entries.find(({ wireName, nestedAs }) => name === wireName || name === nestedAs)
        : undefined;
    const outcome = { ran, isError: result.isError === true, ms: Math.round(durationMs * 100) / 100 };
    this.gateway.telemetry.recordCall(request, revision, { name: refused?.key ?? name }, verdict, {
      caller: this.caller,
      by,
      ...outcome,
    });
    // Rules can read `calledTools`, so the first call to a tool may change the tool list.
    if (verdict.decision === "deny" || !ran || this.#calledTools.has(verdict.entry.key)) return;
    this.#calledTools.add(verdict.entry.key);
    void this.refresh();
  }
}
