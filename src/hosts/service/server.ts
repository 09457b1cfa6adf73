// Starts the HTTP service of `specplan serve`.
import type { Planner } from "../../runtime/planner/planner";
import { accessCheck, hashesOfToken } from "../http/access";
import { listen, type ListenOptions, type RunningServer } from "../http/listen";
import type { Log } from "../http/log";
import { Telemetry } from "../http/telemetry";
import type { NamedCatalogs } from "./catalogs";
import { addInspector, addPlanningRoutes, addPolicyRoutes, PUBLIC_ROUTES } from "./routes";

export interface ServerOptions extends ListenOptions {
  readonly planner: Planner;
  readonly catalogs: NamedCatalogs;
  readonly log: Log;
  readonly token: string | undefined;
}

export async function startServer({
  planner,
  catalogs,
  log,
  token,
  ...address
}: ServerOptions): Promise<RunningServer> {
  const checkAccess = accessCheck(address.host, hashesOfToken(token));
  const telemetry = new Telemetry(planner, log, { catalogs });
  return listen(address, {
    telemetry,
    notFoundHint: "/openapi.json lists the routes.",
    checkRequest: (request, route) => checkAccess(request, PUBLIC_ROUTES.has(route)),
    addRoutes(app) {
      for (const add of [addPlanningRoutes, addPolicyRoutes, addInspector]) add(app, { planner, catalogs, telemetry });
    },
  });
}
