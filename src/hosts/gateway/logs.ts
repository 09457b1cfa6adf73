import { getOrInsert } from "../../util/caches";
import type { LogMessage } from "../../runtime/mcp/types";

export interface Listener {
  log(message: LogMessage): void;
}

/** A seat, which hears outside any request too. */
export interface User extends Listener {
  readonly caller: string;
}

interface Use {
  readonly caller: string;
  /** The one that has called the server, until a second does. */
  sole: User | undefined;
  isShared: boolean;
  readonly calls: Set<{ readonly user: User; readonly request: Listener }>;
}

/**
 * Says who gets a server's log message. MCP does not tie one to a call, and it may quote any call so far. So it goes
 * nowhere once a second caller has used the server, or while it could be for either of two sessions.
 */
export class LogRouter {
  readonly #uses = new Map<string, Use>();

  async during<T>(server: string, user: User, request: Listener, work: () => Promise<T>): Promise<T> {
    const { caller } = user;
    const use = getOrInsert(this.#uses, server, (): Use => ({ caller, sole: user, isShared: false, calls: new Set() }));
    use.isShared ||= use.caller !== caller;
    if (use.sole !== user) use.sole = undefined;
    const call = { user, request };
    use.calls.add(call);
    try {
      return await work();
    } finally {
      use.calls.delete(call);
    }
  }

  deliver(server: string, message: LogMessage): void {
    const use = this.#uses.get(server);
    if (!use || use.isShared) return;
    const [first, ...others] = use.calls;
    if (others.every(({ user }) => user === first!.user)) (first?.request ?? use.sole)?.log(message);
  }
}
