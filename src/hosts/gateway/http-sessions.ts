// MCP sessions over HTTP. Only clients on protocol revisions before 2026-07-28 have them.
import { randomUUID } from "node:crypto";
import { WebStandardStreamableHTTPServerTransport as Transport } from "@modelcontextprotocol/server";
import countBy from "lodash/countBy";
import sortBy from "lodash/sortBy";
import { HttpError } from "../http/problems";
import type { Gateway } from "./gateway";
import { notifierOf, createMcpServer } from "./mcp-server";

export interface SessionLimits {
  readonly maxSessions: number;
  readonly idleMs: number;
}

export class HttpSession {
  readonly id: string = randomUUID();
  readonly transport = new Transport({ sessionIdGenerator: () => this.id });
  /** The responses still open. `isStream` is true for a stream that only carries notifications. */
  readonly #openResponses = new Set<{ readonly isStream: boolean }>();
  readonly #expiry: NodeJS.Timeout;
  lastUsedAt = 0;

  /** @param owner The hash of the token that opened the session. */
  constructor(
    readonly owner: string | undefined,
    idleMs: number,
  ) {
    this.#expiry = setTimeout(() => this.#openResponses.size === 0 && this.close(), idleMs).unref();
  }

  /** True while a request other than a notification stream is in progress. */
  get isBusy(): boolean {
    return [...this.#openResponses].some(({ isStream }) => !isStream);
  }

  get isConnected(): boolean {
    return this.#openResponses.size > 0;
  }

  /** Keeps the session from expiring until the returned function is called. */
  keepAlive(isStream: boolean): () => void {
    const response = { isStream };
    this.#openResponses.add(response);
    return () => {
      this.#openResponses.delete(response);
      this.lastUsedAt = performance.now();
      this.#expiry.refresh();
    };
  }

  close(): void {
    clearTimeout(this.#expiry);
    void this.transport.close();
  }
}

export class HttpSessions {
  readonly all = new Map<string, HttpSession>();

  constructor(
    private readonly gateway: Gateway,
    private readonly limits: SessionLimits,
  ) {}

  /** A session that another token opened gets the same 404 as a session that does not exist. */
  find(id: string, owner: string | undefined): HttpSession {
    const session = this.all.get(id);
    if (session && session.owner === owner) return session;
    throw new HttpError(404, "not_found", "There is no such session. Initialize a new one.");
  }

  open(owner: string | undefined): HttpSession {
    if (this.all.size >= this.limits.maxSessions) this.#evictOne();
    const [session, clientSession] = [
      new HttpSession(owner, this.limits.idleMs),
      this.gateway.openClientSession(owner),
    ];
    const server = createMcpServer(clientSession, "legacy", (id) => session.transport.closeSSEStream(id));
    clientSession.notifier = notifierOf(server, "legacy");
    server.onclose = () => {
      this.all.delete(session.id);
      session.close();
      clientSession.close();
    };
    this.all.set(session.id, session);
    void server.connect(session.transport);
    return session;
  }

  /** Closes a session of the caller who has the most, so that one caller cannot push out another's sessions. */
  #evictOne(): void {
    const all = [...this.all.values()];
    const counts = countBy(all, "owner");
    const highestCount = Math.max(...Object.values(counts));
    const evictable = all.filter(({ owner, isBusy }) => counts[String(owner)] === highestCount && !isBusy);
    const [first] = sortBy(evictable, ["isAttended", "usedAt"]);
    if (!first) throw new HttpError(503, "busy", "The gateway has reached its limit of sessions. Try again later.");
    first.close();
  }
}
