import type { AddressInfo } from "node:net";
import Fastify, { type FastifyReply } from "fastify";
import type { Logger } from "pino";
import { printable } from "../common/text";
import type { Planner } from "../plan/planner";
import { accessCheck } from "./access";
import type { NamedCatalogs } from "./catalogs";
import { HttpError, problemOf } from "./problems";
import { addInspector, addPlanningRoutes, addStatusRoutes, PUBLIC_ROUTES } from "./routes";
import { Telemetry } from "./telemetry";

/** Kubernetes allows 30 seconds by default. */
const DRAIN_MS = 20_000;

export interface ServerOptions {
  readonly planner: Planner;
  readonly catalogs: NamedCatalogs;
  readonly log: Logger;
  readonly host: string;
  readonly port: number;
  readonly token: string | undefined;
  readonly maxBodyBytes: number;
}

export interface RunningServer {
  readonly url: string;
  /** Stops taking requests, and resolves once those under way are answered. */
  drain(): Promise<void>;
}

export async function startServer({
  planner,
  catalogs,
  log,
  host,
  port,
  token,
  maxBodyBytes,
}: ServerOptions): Promise<RunningServer> {
  const checkAccess = accessCheck(host, token);
  const telemetry = new Telemetry(planner, log, () => catalogs.lastError !== null);
  let isDraining = false;

  const refuse = (error: unknown, _: unknown, reply: FastifyReply): void => {
    const problem = problemOf(error);
    if (problem.status === 500) log.error({ stack: printable(String((error as Error).stack)) }, "unexpected error");
    if (problem.status === 401) void reply.header("www-authenticate", "Bearer");
    void reply.code(problem.status).type("application/problem+json").send(problem);
  };
  // `__proto__` and `constructor` are ordinary names here: a step is only ever read through its own keys.
  const app = Fastify({
    bodyLimit: maxBodyBytes,
    requestTimeout: 30_000,
    onProtoPoisoning: "ignore",
    onConstructorPoisoning: "ignore",
    return503OnClosing: false,
    frameworkErrors: refuse,
  });
  app.removeContentTypeParser("text/plain");
  app.setErrorHandler(refuse);
  app.setNotFoundHandler((request, reply) =>
    refuse(new HttpError(404, "not_found", "There is no such route. /openapi.json lists them."), request, reply),
  );
  app.addHook("onRequest", (request, _, done) => {
    const route = request.routeOptions.url ?? "";
    checkAccess(request, PUBLIC_ROUTES.has(route));
    done(
      isDraining && route === "/readyz" ? new HttpError(503, "draining", "The server is shutting down.") : undefined,
    );
  });
  app.addHook("onSend", (_, reply, payload, done) => {
    void reply.headers({
      "x-content-type-options": "nosniff",
      "cache-control": "no-store",
      ...(isDraining && { connection: "close" }),
    });
    done(null, payload);
  });

  const service = { planner, catalogs, telemetry };
  addPlanningRoutes(app, service);
  addStatusRoutes(app, service);
  addInspector(app);
  await app.listen({ host, port });
  const stopWatching = catalogs.watch((error) =>
    error === null ? log.info("catalogs reloaded") : telemetry.reloadFailed(["catalogs"], [error]),
  );

  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${(app.server.address() as AddressInfo).port}`,
    async drain() {
      isDraining = true;
      stopWatching();
      const deadline = setTimeout(() => app.server.closeAllConnections(), DRAIN_MS);
      await app.close();
      clearTimeout(deadline);
    },
  };
}
