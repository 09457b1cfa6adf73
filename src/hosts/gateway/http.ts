// Streamable HTTP at /mcp.
import type { ServerResponse } from "node:http";
import {
  createMcpHandler,
  isInitializeRequest,
  isLegacyRequest,
  type McpHttpHandler,
} from "@modelcontextprotocol/server";
import type { FastifyReply, FastifyRequest } from "fastify";
import { Gauge } from "prom-client";
import { getOrInsert } from "../../util/caches";
import { SpecplanError } from "../../util/errors";
import { isObject } from "../../util/json";
import { checkOrigin, type accessCheck } from "../http/access";
import { DRAIN_MS, listen, PROBES, REQUEST_ID, SAFE_HEADERS, type Address, type RunningServer } from "../http/listen";
import { addStatusRoutes, STATUS_ROUTES } from "../http/status";
import type { Gateway } from "./gateway";
import { HttpSessions, type SessionLimits } from "./http-sessions";
import { serverFor } from "./protocol";
import type { Seat } from "./client-session";

export interface HttpOptions extends Address, SessionLimits {
  readonly checkAccess: ReturnType<typeof accessCheck>;
  /** For the status, which tells of every caller's policy. */
  readonly checkOperator: ReturnType<typeof accessCheck>;
}

/** What the SDK reads of a request. The token is no part of it. */
function webRequest({ method, headers, id }: FastifyRequest, signal?: AbortSignal): Request {
  const read = Object.entries(headers).filter(([name]) => /^(mcp-|accept$|content-type$)/.test(name));
  return new Request("http://localhost/mcp", {
    method,
    headers: [...(read as [string, string][]), [REQUEST_ID, id]],
    signal,
  });
}

async function write({ status, headers, body }: Response, out: ServerResponse): Promise<void> {
  const reader = body?.getReader() as ReadableStreamDefaultReader<Uint8Array> | undefined;
  const cancel = (): void => void reader?.cancel();
  if (out.destroyed) return cancel();
  out.once("close", cancel).writeHead(status, { ...Object.fromEntries(headers), ...SAFE_HEADERS });
  // A quick answer goes out in one piece.
  const slow = setTimeout(() => out.flushHeaders(), 20);
  for (let chunk; (chunk = (await reader?.read())?.value) && !out.writableEnded;) out.write(chunk);
  clearTimeout(slow);
  out.end();
}

class Endpoint {
  readonly sessions: HttpSessions;
  /** For revision 2026-07-28. A caller's history never expires, or waiting would undo a rule on it. */
  readonly #callers = new Map<string | undefined, { readonly seat: Seat; readonly handler: McpHttpHandler }>();
  /** The answers that only wait for notices. */
  readonly #streams = new Set<ServerResponse>();

  constructor(
    private readonly gateway: Gateway,
    limits: SessionLimits,
  ) {
    this.sessions = new HttpSessions(gateway, limits);
  }

  async answer(request: FastifyRequest, reply: FastifyReply, owner: string | undefined): Promise<void> {
    const { body: parsedBody, method } = request;
    const out = reply.raw;
    const isStream = method === "GET" || (isObject(parsedBody) && parsedBody.method === "subscriptions/listen");
    if (isStream) this.#streams.add(out.once("close", () => this.#streams.delete(out)));
    const web = webRequest(request);
    const response = (await isLegacyRequest(web, parsedBody))
      ? await this.#inSession(web, parsedBody, out, owner)
      : await this.#handlerFor(owner).fetch(webRequest(request, signalOf(out)), { parsedBody });
    reply.hijack();
    out.setHeader(REQUEST_ID, request.id);
    await write(response, out);
  }

  async #inSession(web: Request, parsedBody: unknown, out: ServerResponse, owner?: string): Promise<Response> {
    const id = web.headers.get("mcp-session-id");
    if (id === null && !isInitializeRequest(parsedBody))
      throw new SpecplanError("invalid_call", "Initialize a session, and send its id as Mcp-Session-Id.");
    const session = id === null ? this.sessions.open(owner) : this.sessions.find(id, owner);
    out.once("close", session.hold(web.method === "GET"));
    const response = await session.transport.handleRequest(web, { parsedBody });
    if (id === null && !response.ok) session.close();
    return response;
  }

  #handlerFor(owner: string | undefined): McpHttpHandler {
    return getOrInsert(this.#callers, owner, () => {
      const seat = this.gateway.seat(owner);
      const handler = createMcpHandler(() => serverFor(seat, "modern"), { legacy: "reject" });
      seat.outlet = { listChanged: () => handler.notify.toolsChanged(), log: () => undefined };
      return { seat, handler };
    }).handler;
  }

  endStreams(): void {
    for (const out of this.#streams) out.end();
  }

  /** Ends all that belongs to the callers who fail a test. */
  keepOnly(isKept: (owner: string | undefined) => boolean): void {
    for (const session of this.sessions.all.values()) if (!isKept(session.owner)) session.close();
    for (const [owner, { seat, handler }] of this.#callers) {
      if (isKept(owner)) continue;
      this.#callers.delete(owner);
      seat.close();
      void handler.close();
    }
  }
}

/** With no session, a client cancels a call by leaving. */
function signalOf(out: ServerResponse): AbortSignal {
  const controller = new AbortController();
  out.once("close", () => out.writableEnded || controller.abort());
  return controller.signal;
}

export async function serveOnHttp(gateway: Gateway, options: HttpOptions): Promise<RunningServer> {
  const { telemetry, steps } = gateway;
  const endpoint = new Endpoint(gateway, options);
  steps.onReload(() => endpoint.keepOnly((owner) => steps.current.callers?.has(owner!) ?? true));
  new Gauge({
    name: "specplan_sessions",
    help: "MCP sessions that are open.",
    registers: [telemetry.metrics.registry],
    collect() {
      this.set(endpoint.sessions.all.size);
    },
  });

  const server = await listen(options, {
    telemetry,
    path: "/mcp",
    hint: "MCP is at /mcp.",
    admit(request, route) {
      checkOrigin(options.host, request);
      (STATUS_ROUTES.includes(route) ? options.checkOperator : options.checkAccess)(request, PROBES.includes(route));
    },
    addRoutes(app) {
      addStatusRoutes(app, gateway.planner, () => ({ stepsError: steps.lastError }));
      // Some clients send a content type with no body.
      app.addHttpMethod("DELETE", { hasBody: false, overrideExisting: true });
      app.route({
        method: ["POST", "GET", "DELETE"],
        url: "/mcp",
        exposeHeadRoute: false,
        handler: (request, reply) => endpoint.answer(request, reply, options.checkAccess(request, false)),
      });
    },
  });
  return {
    async drain() {
      const lastCall = setTimeout(() => gateway.cancelCalls(), DRAIN_MS - 1_000);
      const drained = server.drain();
      endpoint.endStreams();
      await drained;
      clearTimeout(lastCall);
      endpoint.keepOnly(() => false);
    },
  };
}
