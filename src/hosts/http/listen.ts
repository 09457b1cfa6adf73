// What the service and the gateway share as HTTP servers: limits, errors, probes, metrics and shutdown.
import { randomUUID } from "node:crypto";
import type { AddressInfo } from "node:net";
import Fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from "fastify";
import { printable } from "../../util/text";
import { HttpError, problemOf } from "./problems";
import type { Telemetry } from "./telemetry";

/** Kubernetes allows 30 seconds by default. */
export const DRAIN_MS = 20_000;
export const PROBES = ["/healthz", "/readyz"];
export const SAFE_HEADERS = { "x-content-type-options": "nosniff", "cache-control": "no-store" };

export const REQUEST_ID = "x-request-id";

/** The caller's, if it is fit for a header and a log. */
export function requestIdOf(given: unknown): string {
  return typeof given === "string" && /^[ -~]{1,200}$/.test(given) ? given : randomUUID();
}

export interface Address {
  readonly host: string;
  readonly port: number;
  readonly maxBodyBytes: number;
}

export interface Site {
  readonly telemetry: Telemetry;
  /** Ends the URL that is logged. */
  readonly path?: string;
  /** Follows "There is no such route." */
  readonly hint: string;
  /** It throws to refuse a request. */
  admit(request: FastifyRequest, route: string): void;
  addRoutes(app: FastifyInstance): void;
}

export interface RunningServer {
  /** Stops taking requests, and resolves once those under way are answered. */
  drain(): Promise<void>;
}

export async function listen({ host, port, maxBodyBytes }: Address, site: Site): Promise<RunningServer> {
  const { log, metrics } = site.telemetry;
  let isDraining = false;

  const refuse = (error: unknown, { id: requestId }: FastifyRequest, reply: FastifyReply): void => {
    const problem = { ...problemOf(error), requestId };
    if (problem.status === 500)
      log.error({ requestId, stack: printable(String((error as Error).stack)) }, "unexpected error");
    if (problem.status === 401) void reply.header("www-authenticate", "Bearer");
    void reply.code(problem.status).header(REQUEST_ID, requestId).type("application/problem+json").send(problem);
  };
  // `__proto__` and `constructor` are ordinary names here: a body is only ever read through its own keys.
  const app = Fastify({
    bodyLimit: maxBodyBytes,
    requestTimeout: 30_000,
    onProtoPoisoning: "ignore",
    onConstructorPoisoning: "ignore",
    return503OnClosing: false,
    frameworkErrors: refuse,
    genReqId: ({ headers }) => requestIdOf(headers[REQUEST_ID]),
  });
  app.removeContentTypeParser("text/plain");
  app.setErrorHandler(refuse);
  app.setNotFoundHandler((request, reply) =>
    refuse(new HttpError(404, "not_found", `There is no such route. ${site.hint}`), request, reply),
  );
  app.addHook("onRequest", (request, _, done) => {
    const route = request.routeOptions.url ?? "";
    site.admit(request, route);
    done(
      isDraining && route === "/readyz" ? new HttpError(503, "draining", "The server is shutting down.") : undefined,
    );
  });
  app.addHook("onSend", ({ id }, reply, payload, done) => {
    void reply.headers({ ...SAFE_HEADERS, [REQUEST_ID]: id, ...(isDraining && { connection: "close" }) });
    done(null, payload);
  });

  app.get("/healthz", () => ({ status: "ok" }));
  app.get("/readyz", () => ({ status: "ready" }));
  app.get("/metrics", async (_, reply) =>
    reply.type(metrics.registry.contentType).send(await metrics.registry.metrics()),
  );
  site.addRoutes(app);
  await app.listen({ host, port });
  const authority = `${host.includes(":") ? `[${host}]` : host}:${(app.server.address() as AddressInfo).port}`;
  site.telemetry.started(`http://${authority}${site.path ?? ""}`);

  return {
    async drain() {
      log.info("draining");
      isDraining = true;
      const deadline = setTimeout(() => app.server.closeAllConnections(), DRAIN_MS);
      // An answer that had begun has promised to keep its connection.
      const sweep = setInterval(() => app.server.closeIdleConnections(), 50);
      await app.close();
      clearTimeout(deadline);
      clearInterval(sweep);
    },
  };
}
