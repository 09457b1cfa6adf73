import type { Tool } from "@modelcontextprotocol/server";
import type { JsonObject } from "../../util/json";
import { quote, visible } from "../../util/text";
import { textResult } from "../../providers/outcome";
import type { ToolResult } from "../../providers/types";
import type { Plan } from "../../runtime/planner/plan";
import { say, type Wording } from "../../core/policy/wording";
import type { Origin, Telemetry } from "../http/telemetry";
import type { View } from "../../runtime/session/dispatcher";
import { Line } from "../../util/line";
import { createSession, type Session } from "../../runtime/session/session";
import type { Approval, CallEvent, SessionOptions } from "../../runtime/session/types";
import type { McpServers } from "../../runtime/mcp/servers";
import type { CallProgress, LogMessage } from "../../runtime/mcp/types";
import { carriedBy, CARRIER, listingOf } from "./listing";
import type { Listener, LogRouter, User } from "./logs";

/** What a person is asked. */
export interface Question {
  readonly message: string;
  readonly consent: string;
  readonly signal: AbortSignal;
}

/** The request that a call came in. */
export interface Exchange extends Listener {
  readonly requestId: string;
  readonly signal: AbortSignal;
  readonly onProgress: ((progress: CallProgress) => void) | undefined;
  ask(question: Question): Promise<boolean>;
}

/** How a client is reached outside any request. */
export interface Outlet extends Listener {
  listChanged(): void;
}

/** What all seats share. */
export interface House extends Pick<SessionOptions, "planner" | "sandbox"> {
  readonly servers: McpServers;
  readonly telemetry: Telemetry;
  readonly logs: LogRouter;
  /** Resolves once the servers have started, or have had their time. */
  readonly ready: Promise<void>;
  /** Logs each of a plan's warnings that is new. */
  noteWarnings(plan: Plan): void;
}

function questionFor({ entry, arguments: args, reason, signal }: Approval, wording: Wording): Question {
  const lines = JSON.stringify(args, null, 2).split("\n").map(visible);
  const parts = { name: visible(entry.key), reason: visible(reason.text), arguments: lines.join("\n") };
  return { message: say(wording.question, parts), consent: wording.consent, signal };
}

/** One history at the gateway: that of an MCP session, or of a caller whose protocol has none. */
export class Seat implements User {
  outlet: Outlet | undefined;
  readonly #session: Session;
  readonly #viewNow: () => Promise<View>;
  /** Calls reach the session in the order in which they came. */
  readonly #line = new Line();
  readonly #called = new Set<string>();
  /** The newest plan. */
  #plan: Plan | undefined;
  /** Of the newest list. */
  #digest: string | undefined;

  /** @param caller What the log calls it. */
  constructor(
    private readonly house: House,
    readonly caller: string,
    step: SessionOptions["step"],
    private readonly onClose: () => void,
  ) {
    const { planner, servers, sandbox } = house;
    this.#session = createSession({ planner, servers, sandbox, step });
    this.#viewNow = this.#session.follow();
    void this.refresh();
  }

  async list(requestId: string): Promise<Tool[]> {
    const origin = { requestId, route: "tools/list" };
    await this.house.ready;
    const since = performance.now();
    const { plan } = await this.#view(origin);
    this.house.telemetry.planned(origin, plan, performance.now() - since);
    const { tools, digest } = listingOf(plan);
    this.#announce(digest);
    return tools;
  }

  /** A client may hold an old list, so its calls are judged by the plan of this moment alone. */
  async call(name: string, args: JsonObject | undefined, exchange: Exchange): Promise<ToolResult> {
    const { ready, servers, logs } = this.house;
    await ready;
    const origin = { requestId: exchange.requestId, route: "tools/call" };
    const view = await this.#view(origin);
    const { wording } = view.plan.result;
    const asLoaded = name === CARRIER;
    const call = asLoaded ? carriedBy(args) : { name, arguments: args };
    if (!call) return textResult(say(wording.badArguments, { name: quote(name), problems: wording.badCarrier }), true);

    const { result, isCut } = await this.#session.dispatch(view, call, {
      asLoaded,
      signal: exchange.signal,
      // The answer goes out first.
      onCall: (event) => setImmediate(() => this.#record(origin, event)),
      approve: (approval) => exchange.ask(questionFor(approval, wording)),
      callServer: (entry, final, context) => {
        // A script's calls would each count from nothing, and progress must rise.
        const onProgress = context.caller === "model" ? exchange.onProgress : undefined;
        return logs.during(entry.server, this, exchange, () => servers.call(entry, final, { ...context, onProgress }));
      },
    });
    // A client that was promised structured content takes a result without it only as an error.
    const hasLost = isCut && result.structuredContent === undefined && this.outputSchemaOf(name);
    return hasLost ? { ...result, isError: true } : result;
  }

  /** As the client has it. */
  outputSchemaOf(name: string): Tool["outputSchema"] {
    return listingOf(this.#plan!).tools.find((tool) => tool.name === name)?.outputSchema;
  }

  /** Tells the client if its list is no longer the one that it would get. */
  async refresh(): Promise<void> {
    await this.house.ready;
    const digest = await this.#view().then(
      ({ plan }) => listingOf(plan).digest,
      () => "no plan",
    );
    this.#announce(digest);
  }

  log(message: LogMessage): void {
    this.outlet?.log(message);
  }

  /** Cancels its calls. */
  close(): void {
    this.outlet = undefined;
    void this.#session.close();
    this.onClose();
  }

  /** Several clients may share a seat, so all hear of a change that one has already fetched. */
  #announce(digest: string): void {
    const isChanged = this.#digest !== undefined && this.#digest !== digest;
    this.#digest = digest;
    if (isChanged) this.outlet?.listChanged();
  }

  /** @param origin The request that needs it. */
  async #view(origin?: Origin): Promise<View> {
    const { planner, telemetry } = this.house;
    try {
      const view = await this.#line.join(this.#viewNow);
      if (view.plan !== this.#plan) this.house.noteWarnings((this.#plan = view.plan));
      return view;
    } catch (error) {
      if (origin) telemetry.planFailed(origin, planner.revision, error);
      throw error;
    }
  }

  #record(origin: Origin, { name, caller: by, verdict, ran, result, revision, durationMs }: CallEvent): void {
    const refused =
      verdict.decision === "deny"
        ? this.#plan!.entries.find(({ wireName, nestedAs }) => name === wireName || name === nestedAs)
        : undefined;
    const outcome = { ran, isError: result.isError === true, ms: Math.round(durationMs * 100) / 100 };
    this.house.telemetry.decided(origin, revision, { name: refused?.key ?? name }, verdict, {
      caller: this.caller,
      by,
      ...outcome,
    });
    // Rules may change the list by the history.
    if (verdict.decision === "deny" || !ran || this.#called.has(verdict.entry.key)) return;
    this.#called.add(verdict.entry.key);
    void this.refresh();
  }
}
