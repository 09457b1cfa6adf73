// The sessions of clients on revisions before 2026-07-28.
import { randomUUID } from "node:crypto";
import { WebStandardStreamableHTTPServerTransport as Transport } from "@modelcontextprotocol/server";
import countBy from "lodash/countBy";
import sortBy from "lodash/sortBy";
import { HttpError } from "../http/problems";
import type { Gateway } from "./gateway";
import { outletOf, serverFor } from "./protocol";

export interface SessionLimits {
  readonly maxSessions: number;
  readonly idleMs: number;
}

export class HttpSession {
  readonly id: string = randomUUID();
  readonly transport = new Transport({ sessionIdGenerator: () => this.id });
  /** The answers under way, with whether each is only a stream to listen on. */
  readonly #open = new Set<{ readonly isStream: boolean }>();
  readonly #expiry: NodeJS.Timeout;
  usedAt = 0;

  /** @param owner The hash of the token that opened it. */
  constructor(
    readonly owner: string | undefined,
    idleMs: number,
  ) {
    this.#expiry = setTimeout(() => this.#open.size === 0 && this.close(), idleMs).unref();
  }

  get isBusy(): boolean {
    return [...this.#open].some(({ isStream }) => !isStream);
  }

  get isAttended(): boolean {
    return this.#open.size > 0;
  }

  /** It does not expire until the function that this gives is called. */
  hold(isStream: boolean): () => void {
    const answer = { isStream };
    this.#open.add(answer);
    return () => {
      this.#open.delete(answer);
      this.usedAt = performance.now();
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

  /** To any other token, a session does not exist. */
  find(id: string, owner: string | undefined): HttpSession {
    const session = this.all.get(id);
    if (session && session.owner === owner) return session;
    throw new HttpError(404, "not_found", "There is no such session. Initialize a new one.");
  }

  open(owner: string | undefined): HttpSession {
    if (this.all.size >= this.limits.maxSessions) this.#makeRoom();
    const [session, seat] = [new HttpSession(owner, this.limits.idleMs), this.gateway.seat(owner)];
    const server = serverFor(seat, "legacy", (id) => session.transport.closeSSEStream(id));
    seat.outlet = outletOf(server, "legacy");
    server.onclose = () => {
      this.all.delete(session.id);
      session.close();
      seat.close();
    };
    this.all.set(session.id, session);
    void server.connect(session.transport);
    return session;
  }

  /** The caller who holds the most gives one up, so that none can push another's out. */
  #makeRoom(): void {
    const all = [...this.all.values()];
    const counts = countBy(all, "owner");
    const most = Math.max(...Object.values(counts));
    const spare = all.filter(({ owner, isBusy }) => counts[String(owner)] === most && !isBusy);
    const [first] = sortBy(spare, ["isAttended", "usedAt"]);
    if (!first) throw new HttpError(503, "busy", "The gateway has no room for another session. Try again later.");
    first.close();
  }
}
