// Serves the gateway at /mcp, over MCP's Streamable HTTP transport.
import type { FastifyInstance } from "fastify";
import { Gauge } from "prom-client";
import { checkOrigin, type AccessCheck } from "../../http/access";
import { DRAIN_MS, listen, PROBE_ROUTES, type ListenOptions, type RunningServer } from "../../http/listen";
import { HttpError } from "../../http/problems";
import { addStatusRoutes, STATUS_ROUTES } from "../../http/status";
import type { Gateway } from "../gateway";
import { maxOpenRequestsOf, McpEndpoint } from "./http-endpoint";
import type { SessionLimits } from "./http-sessions";

const METHODS = ["POST", "GET", "DELETE"];
const STALL_POLL_MS = 500;

export interface HttpGatewayOptions extends ListenOptions, SessionLimits {
  readonly checkAccess: AccessCheck;
  /** The check for the status routes. They show every caller's policy, so a caller's token is not enough. */
  readonly checkOperator: AccessCheck;
}

function addMcpRoute(app: FastifyInstance, endpoint: McpEndpoint, checkAccess: AccessCheck): void {
  // Some clients send a content type with no body.
  app.addHttpMethod("DELETE", { hasBody: false, overrideExisting: true });
  // The endpoint parses the text, so that numbers stay exact and bad JSON gets a JSON-RPC error.
  app.addContentTypeParser("application/json", { parseAs: "string" }, (_, text, done) => done(null, text));
  // The token is checked again, since its caller may have been removed while the body was arriving.
  app.all("/mcp", (request, reply) => {
    if (METHODS.includes(request.method)) return endpoint.handle(request, reply, checkAccess(request, false));
    void reply.header("allow", METHODS.join(", "));
    throw new HttpError(405, "method_not_allowed", "Send MCP requests with POST.");
  });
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
    maxOpenRequests: maxOpenRequestsOf(options),
    checkRequest(request, route) {
      checkOrigin(options.host, request);
      const check = STATUS_ROUTES.includes(route) ? options.checkOperator : options.checkAccess;
      return check(request, PROBE_ROUTES.includes(route));
    },
    addRoutes(app) {
      addStatusRoutes(app, gateway.planner, () => ({ stepsError: steps.lastError }));
      addMcpRoute(app, endpoint, options.checkAccess);
    },
  });
  return {
    async drain() {
      const cancelTimer = setTimeout(() => gateway.cancelCalls(), DRAIN_MS - 1_000);
      const stallTimer = setInterval(() => endpoint.closeStalled(), STALL_POLL_MS);
      const drained = server.drain();
      endpoint.endStreams();
      await drained;
      clearTimeout(cancelTimer);
      clearInterval(stallTimer);
      endpoint.closeCallersExcept(() => false);
    },
  };
}
