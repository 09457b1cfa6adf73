// MCP sessions over HTTP. Only clients on protocol revisions before 2026-07-28 have them. A session is a record in the
// store, and each replica keeps a bounded number of the sessions that it has served.
import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import {
  isInitializeRequest,
  LATEST_PROTOCOL_VERSION,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/server";
import countBy from "lodash/countBy";
import sortBy from "lodash/sortBy";
import { SpecplanError } from "../../util/errors";
import { HttpError } from "../http/problems";
import { supportsElicitation } from "./approval";
import type { Gateway } from "./gateway";
import { HttpSession, noSuchSession } from "./http-session";
import { StoredSession, type SessionRecord } from "./stored-session";

const SESSION_ID = /^[\da-f-]{36}$/;

export interface SessionLimits {
  readonly maxSessions: number;
  readonly idleMs: number;
}

/** A request to /mcp. */
export interface McpHttpRequest {
  readonly web: Request;
  readonly parsedBody: unknown;
  readonly out: ServerResponse;
  /** The hash of the caller's token. */
  readonly owner: string | undefined;
  /** The conversation's name in the request's header. */
  readonly name: string | undefined;
}

/** Calls `listener` when the response closes, or at once if it has closed. */
export function onClose(out: ServerResponse, listener: () => void): void {
  if (out.closed) listener();
  else out.once("close", listener);
}

export class HttpSessions {
  readonly all = new Map<string, HttpSession>();

  constructor(
    private readonly gateway: Gateway,
    private readonly limits: SessionLimits,
  ) {}

  async handle(request: McpHttpRequest): Promise<Response> {
    const { web, parsedBody, out, owner } = request;
    const id = web.headers.get("mcp-session-id");
    if (id === null) return this.#initialize(request);
    if (!SESSION_ID.test(id)) throw noSuchSession();
    const held = this.#held(id, owner);
    const session = held ?? (await this.#restore(id, request));
    onClose(out, session.keepAlive(web.method === "GET"));
    await held?.check();
    return session.handle(web, parsedBody);
  }

  /** A session that another token opened gets the same 404 as a session that does not exist. */
  #held(id: string, owner: string | undefined): HttpSession | undefined {
    const session = this.all.get(id);
    return session?.stored.owner === owner ? session : undefined;
  }

  async #initialize(request: McpHttpRequest): Promise<Response> {
    const { web, parsedBody, out, owner, name } = request;
    if (!isInitializeRequest(parsedBody))
      throw new SpecplanError("invalid_call", "Initialize a session, and send its id as Mcp-Session-Id.");
    const { protocolVersion, capabilities } = parsedBody.params;
    const record = this.#newRecord(protocolVersion, supportsElicitation(capabilities));
    const evicted = this.#makeRoom();
    const session = this.#hold(new StoredSession(this.gateway.store, owner, randomUUID()), record, true, name);
    onClose(out, session.keepAlive(false));
    // To end the evicted session everywhere keeps the number of sessions in the store bounded too.
    await evicted?.endUnlessUsedElsewhere().catch((error: unknown) => this.gateway.telemetry.recordStoreError(error));
    const response = await session.handle(web, parsedBody);
    if (response.ok) await session.check();
    else session.close();
    return response;
  }

  async #restore(id: string, { out, owner, name }: McpHttpRequest): Promise<HttpSession> {
    const stored = new StoredSession(this.gateway.store, owner, id);
    let record: SessionRecord | undefined;
    try {
      record = await stored.read();
    } catch (error) {
      // A 404 would make the client start again with no history. So a temporary copy answers this one request.
      this.gateway.telemetry.recordStoreError(error);
      record = this.#newRecord(LATEST_PROTOCOL_VERSION, false);
      const temporary = new HttpSession(this.gateway, { stored, record, isNew: false, name });
      onClose(out, () => temporary.close());
      return temporary;
    }
    if (!record) throw noSuchSession();
    const restoredMeanwhile = this.#held(id, owner);
    if (restoredMeanwhile) return restoredMeanwhile;
    this.#makeRoom();
    return this.#hold(stored, record, false, name);
  }

  #newRecord(requestedVersion: string, canElicit: boolean): SessionRecord {
    const protocolVersion = SUPPORTED_PROTOCOL_VERSIONS.includes(requestedVersion)
      ? requestedVersion
      : LATEST_PROTOCOL_VERSION;
    return { protocolVersion, canElicit, idleMs: this.limits.idleMs, savedAt: Date.now() };
  }

  #hold(stored: StoredSession, record: SessionRecord, isNew: boolean, name: string | undefined): HttpSession {
    const session = new HttpSession(this.gateway, {
      stored,
      record,
      isNew,
      name,
      onClose: () => this.all.delete(stored.id),
    });
    this.all.set(stored.id, session);
    return session;
  }

  /** At the limit, drops a session of the caller who has the most, so that one caller cannot push out another's. */
  #makeRoom(): HttpSession | undefined {
    if (this.all.size < this.limits.maxSessions) return undefined;
    const all = [...this.all.values()];
    const counts = countBy(all, "stored.owner");
    const highestCount = Math.max(...Object.values(counts));
    const evictable = all.filter(({ stored, isBusy }) => counts[String(stored.owner)] === highestCount && !isBusy);
    const [first] = sortBy(evictable, ["isConnected", "lastUsedAt"]);
    if (!first) throw new HttpError(503, "busy", "The gateway has reached its limit of sessions. Try again later.");
    first.close();
    return first;
  }
}
