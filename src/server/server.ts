import type { Planner } from "../plan/planner";
import { accessCheck, onlyToken } from "./access";
import type { NamedCatalogs } from "./catalogs";
import { listen, type Address, type RunningServer } from "./listen";
import type { Log } from "./log";
import { addInspector, addPlanningRoutes, addPolicyRoutes, PUBLIC_ROUTES } from "./routes";
import { Telemetry } from "./telemetry";

export interface ServerOptions extends Address {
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
  const checkAccess = accessCheck(address.host, onlyToken(token));
  const telemetry = new Telemetry(planner, log, { catalogs });
  return listen(address, {
    telemetry,
    hint: "/openapi.json lists them.",
    admit: (request, route) => checkAccess(request, PUBLIC_ROUTES.has(route)),
    addRoutes(app) {
      for (const add of [addPlanningRoutes, addPolicyRoutes, addInspector]) add(app, { planner, catalogs, telemetry });
    },
  });
}
