// Serves the gateway at /mcp, over MCP's Streamable HTTP transport.
import type { ServerResponse } from "node:http";
import { isLegacyRequest } from "@modelcontextprotocol/server";
import type { FastifyReply, FastifyRequest } from "fastify";
import { Gauge } from "prom-client";
import { isObject } from "../../util/json";
import { checkOrigin, type AccessCheck } from "../http/access";
import {
  DRAIN_MS,
  listen,
  PROBE_ROUTES,
  SECURITY_HEADERS,
  type ListenOptions,
  type RunningServer,
} from "../http/listen";
import { REQUEST_ID_HEADER } from "../http/request-id";
import { addStatusRoutes, STATUS_ROUTES } from "../http/status";
import { CONVERSATION_HEADER, readConversationHeader } from "./conversation-names";
import type { Gateway } from "./gateway";
import { HttpCallers } from "./http-callers";
import { HttpSessions, type SessionLimits } from "./http-sessions";

export interface HttpGatewayOptions extends ListenOptions, SessionLimits {
  readonly checkAccess: AccessCheck;
  /** The check for the status routes. They show every caller's policy, so a caller's token is not enough. */
  readonly checkOperator: AccessCheck;
}

/** Converts a request for the MCP SDK. Only the headers that the SDK needs are copied, so it never sees the token. */
function webRequest({ method, headers, id }: FastifyRequest, signal?: AbortSignal): Request {
  const forwarded = Object.entries(headers).filter(
    ([name]) => name === CONVERSATION_HEADER || /^(mcp-|accept$|content-type$)/.test(name),
  );
  return new Request("http://localhost/mcp", {
    method,
    headers: [...(forwarded as [string, string][]), [REQUEST_ID_HEADER, id]],
    signal,
  });
}

async function writeResponse({ status, headers, body }: Response, out: ServerResponse): Promise<void> {
  const reader = body?.getReader() as ReadableStreamDefaultReader<Uint8Array> | undefined;
  const cancel = (): void => void reader?.cancel();
  if (out.destroyed) return cancel();
  out.once("close", cancel).writeHead(status, { ...Object.fromEntries(headers), ...SECURITY_HEADERS });
  // The headers wait briefly for the body, so that a fast response is sent in one piece.
  const flushTimer = setTimeout(() => out.flushHeaders(), 20);
  for (let chunk; (chunk = (await reader?.read())?.value) && !out.writableEnded;) out.write(chunk);
  clearTimeout(flushTimer);
  out.end();
}

class McpEndpoint {
  readonly sessions: HttpSessions;
  readonly #callers: HttpCallers;
  /** The open responses that only carry notifications. */
  readonly #streams = new Set<ServerResponse>();

  constructor(gateway: Gateway, limits: SessionLimits) {
    this.sessions = new HttpSessions(gateway, limits);
    this.#callers = new HttpCallers(gateway);
  }

  async handle(request: FastifyRequest, reply: FastifyReply, owner: string | undefined): Promise<void> {
    const { body: parsedBody, method } = request;
    const out = reply.raw;
    const mcpRequest = { parsedBody, out, owner, name: readConversationHeader(request.headers[CONVERSATION_HEADER]) };
    const isStream = method === "GET" || (isObject(parsedBody) && parsedBody.method === "subscriptions/listen");
    if (isStream) this.#streams.add(out.once("close", () => this.#streams.delete(out)));
    const web = webRequest(request);
    const response = (await isLegacyRequest(web, parsedBody))
      ? await this.sessions.handle({ ...mcpRequest, web })
      : await this.#callers.handle({ ...mcpRequest, web: webRequest(request, abortOnDisconnect(out)) }, isStream);
    reply.hijack();
    out.setHeader(REQUEST_ID_HEADER, request.id);
    await writeResponse(response, out);
  }

  endStreams(): void {
    for (const out of this.#streams) out.end();
  }

  /** Disconnects every caller for whom `shouldKeep` is false. Its sessions and conversations stay in the store. */
  closeCallersExcept(shouldKeep: (owner: string | undefined) => boolean): void {
    for (const session of this.sessions.all.values()) if (!shouldKeep(session.stored.owner)) session.close();
    this.#callers.closeExcept(shouldKeep);
  }
}

/** Where the protocol has no sessions, a client cancels a call by closing the connection. */
function abortOnDisconnect(out: ServerResponse): AbortSignal {
  const controller = new AbortController();
  out.once("close", () => out.writableEnded || controller.abort());
  return controller.signal;
}

export async function serveOnHttp(gateway: Gateway, options: HttpGatewayOptions): Promise<RunningServer> {
  const { telemetry, steps } = gateway;
  const endpoint = new McpEndpoint(gateway, options);
  steps.onReload(() => endpoint.closeCallersExcept((owner) => steps.current.callers?.has(owner!) ?? true));
  new Gauge({
    name: "specplan_sessions",
    help: "MCP sessions that this replica holds.",
    registers: [telemetry.metrics.registry],
    collect() {
      this.set(endpoint.sessions.all.size);
    },
  });

  const server = await listen(options, {
    telemetry,
    path: "/mcp",
    notFoundHint: "MCP is at /mcp.",
    checkRequest(request, route) {
      checkOrigin(options.host, request);
      (STATUS_ROUTES.includes(route) ? options.checkOperator : options.checkAccess)(
        request,
        PROBE_ROUTES.includes(route),
      );
    },
    addRoutes(app) {
      addStatusRoutes(app, gateway.planner, () => ({ stepsError: steps.lastError }));
      // Some clients send a content type with no body.
      app.addHttpMethod("DELETE", { hasBody: false, overrideExisting: true });
      app.route({
        method: ["POST", "GET", "DELETE"],
        url: "/mcp",
        exposeHeadRoute: false,
        handler: (request, reply) => endpoint.handle(request, reply, options.checkAccess(request, false)),
      });
    },
  });
  return {
    async drain() {
      const cancelTimer = setTimeout(() => gateway.cancelCalls(), DRAIN_MS - 1_000);
      const drained = server.drain();
      endpoint.endStreams();
      await drained;
      clearTimeout(cancelTimer);
      endpoint.closeCallersExcept(() => false);
    },
  };
}
