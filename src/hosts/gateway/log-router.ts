import type { LogMessage } from "../../runtime/mcp/types";
import { getOrInsert } from "../../util/caches";

export interface LogReceiver {
  log(message: LogMessage): void;
}

/** A client session. It can receive log messages outside any request. */
export interface SessionLogReceiver extends LogReceiver {
  readonly caller: string;
}

/** Who has called one MCP server. */
interface ServerUsage {
  readonly firstCaller: string;
  /** The only session that has called the server. Undefined once a second session has. */
  onlySession: SessionLogReceiver | undefined;
  hasSeveralCallers: boolean;
  readonly runningCalls: Set<{ readonly session: SessionLogReceiver; readonly request: LogReceiver }>;
}

/**
 * Decides which client receives an MCP server's log message. MCP does not tie a message to a call, and a message may
 * quote any earlier call. So messages are dropped once a second caller has used the server, and while they could belong
 * to either of two sessions.
 */
export class LogRouter {
  readonly #usageByServer = new Map<string, ServerUsage>();

  /** Runs a call, and records that `session` is using `server` meanwhile. */
  async trackCall<T>(
    server: string,
    session: SessionLogReceiver,
    request: LogReceiver,
    runCall: () => Promise<T>,
  ): Promise<T> {
    const { caller } = session;
    const usage = getOrInsert(this.#usageByServer, server, (): ServerUsage => ({
      firstCaller: caller,
      onlySession: session,
      hasSeveralCallers: false,
      runningCalls: new Set(),
    }));
    usage.hasSeveralCallers ||= usage.firstCaller !== caller;
    if (usage.onlySession !== session) usage.onlySession = undefined;
    const call = { session, request };
    usage.runningCalls.add(call);
    try {
      return await runCall();
    } finally {
      usage.runningCalls.delete(call);
    }
  }

  deliver(server: string, message: LogMessage): void {
    const usage = this.#usageByServer.get(server);
    if (!usage || usage.hasSeveralCallers) return;
    const [first, ...others] = usage.runningCalls;
    if (others.every(({ session }) => session === first!.session)) (first?.request ?? usage.onlySession)?.log(message);
  }
}
