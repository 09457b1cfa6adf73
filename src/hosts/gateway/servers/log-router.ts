import noop from "lodash/noop";
import type { PlanResult } from "../../../core/engine";
import type { Entry } from "../../../core/plan/entries";
import type { CallProgress, LogMessage } from "../../../runtime/mcp/types";
import type { Plan } from "../../../runtime/planner/plan";
import type { Planner } from "../../../runtime/planner/planner";
import { getOrInsert } from "../../../util/caches";
import { MIB } from "../../../util/limits";
import {
  changesResults,
  combined,
  maskedLogMessage,
  maskedProgress,
  serverMasking,
  toolMasking,
  type Masking,
} from "./server-output";

/** How much of one server's notifications may wait for a plan, as while the store is slow. More are dropped. */
const MAX_WAITING_BYTES = 16 * MIB;
/** What a waiting notification costs besides its text. */
const OVERHEAD_BYTES = 1_024;

export interface LogReceiver {
  log(message: LogMessage): void;
}

/** A client session. It can receive log messages outside any request. */
export interface SessionLogReceiver extends LogReceiver {
  readonly caller: string;
}

type ProgressListener = (progress: CallProgress) => void;

/** A call that is sent to a server. */
export interface RoutedCall {
  readonly entry: Entry;
  readonly session: SessionLogReceiver;
  readonly request: LogReceiver;
  readonly onProgress: ProgressListener | undefined;
  /** The plan of the call's conversation, under the policy in force. */
  readonly planNow: () => Promise<Plan>;
}

/** Who has called one MCP server. */
interface ServerUsage {
  readonly firstCaller: string;
  /** The only session that has called the server. Undefined once a second session has. */
  onlySession: SessionLogReceiver | undefined;
  hasSeveralCallers: boolean;
  readonly runningCalls: Set<RoutedCall>;
  /** Each tool that has been called, by key. The plan may have lost the tool since. */
  readonly calledTools: Map<string, Entry>;
  /** `planNow` of the latest call. */
  planNow: RoutedCall["planNow"];
  /** Resolves once the notifications that wait for a plan have been sent. Undefined if none waits. */
  sending: Promise<void> | undefined;
  waitingBytes: number;
}

/**
 * Passes an MCP server's log messages and progress on to clients, after the result rules.
 *
 * MCP does not tie a log message to a call, and a message may quote any earlier call. So messages are dropped once a
 * second caller has used the server, and while they could belong to either of two sessions.
 */
export class LogRouter {
  readonly #usageByServer = new Map<string, ServerUsage>();

  constructor(private readonly planner: Planner) {}

  /** The tools of the server that this process has called. */
  calledTools(server: string): Entry[] {
    return [...(this.#usageByServer.get(server)?.calledTools.values() ?? [])];
  }

  /** The tools of the server that a session's calls are running now. */
  runningTools(server: string, session: SessionLogReceiver): Entry[] {
    const calls = [...(this.#usageByServer.get(server)?.runningCalls ?? [])];
    return calls.filter((call) => call.session === session).map(({ entry }) => entry);
  }

  /** Runs a call, and records that its session is using its server meanwhile. */
  async trackCall<T>(call: RoutedCall, runCall: (onProgress: ProgressListener | undefined) => Promise<T>): Promise<T> {
    const { entry, session, planNow, onProgress } = call;
    const usage = getOrInsert(this.#usageByServer, entry.server, (): ServerUsage => ({
      firstCaller: session.caller,
      onlySession: session,
      hasSeveralCallers: false,
      runningCalls: new Set(),
      calledTools: new Map(),
      planNow,
      sending: undefined,
      waitingBytes: 0,
    }));
    usage.hasSeveralCallers ||= usage.firstCaller !== session.caller;
    if (usage.onlySession !== session) usage.onlySession = undefined;
    usage.calledTools.set(entry.key, entry);
    usage.planNow = planNow;
    usage.runningCalls.add(call);
    const maskingIn = (result: PlanResult): Masking => toolMasking(result, entry, "model");
    const passOn: ProgressListener = (progress) =>
      this.#send(usage, progress, planNow, maskingIn, (masking) => onProgress!(maskedProgress(progress, masking)));
    try {
      return await runCall(onProgress && passOn);
    } finally {
      usage.runningCalls.delete(call);
      // A client ignores a request's notifications once it has the response.
      if (usage.sending) await usage.sending;
    }
  }

  deliver(server: string, message: LogMessage): void {
    const usage = this.#usageByServer.get(server);
    if (!usage || usage.hasSeveralCallers) return;
    const [first, ...others] = usage.runningCalls;
    const receiver = first?.request ?? usage.onlySession;
    if (!receiver || others.some(({ session }) => session !== first!.session)) return;
    // During a call, a tool that has never been called has no result that the message could quote.
    const maskingIn = (result: PlanResult): Masking =>
      combined([
        serverMasking(result, server, !first),
        ...this.calledTools(server).map((entry) => toolMasking(result, entry)),
      ]);
    this.#send(usage, message, (first ?? usage).planNow, maskingIn, (masking) => {
      const masked = maskedLogMessage(message, masking);
      if (masked) receiver.log(masked);
    });
  }

  /** Sends a server's notifications in order. If planning fails, the text is dropped. */
  #send(
    usage: ServerUsage,
    notification: CallProgress | LogMessage,
    planNow: RoutedCall["planNow"],
    maskingIn: (result: PlanResult) => Masking,
    send: (masking: Masking) => void,
  ): void {
    if (!usage.sending && !changesResults(this.planner)) return send([]);
    if (usage.waitingBytes > MAX_WAITING_BYTES) return;
    const bytes = JSON.stringify(notification).length + OVERHEAD_BYTES;
    usage.waitingBytes += bytes;
    const sending: Promise<void> = Promise.resolve(usage.sending)
      .then(async () => maskingIn((await planNow()).result))
      .then(send, () => send(undefined))
      .catch(noop)
      .then(() => {
        usage.waitingBytes -= bytes;
        if (usage.sending === sending) usage.sending = undefined;
      });
    usage.sending = sending;
  }
}
