import type { Logger } from "pino";
import type { Planner } from "../plan/planner";
import { accessCheck, onlyToken } from "./access";
import type { NamedCatalogs } from "./catalogs";
import { listen, type Address, type RunningServer } from "./listen";
import { addInspector, addPlanningRoutes, addStatusRoutes, PUBLIC_ROUTES } from "./routes";
import { Telemetry } from "./telemetry";

export interface ServerOptions extends Address {
  readonly planner: Planner;
  readonly catalogs: NamedCatalogs;
  readonly log: Logger;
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
      addPlanningRoutes(app, { planner, catalogs, telemetry });
      addStatusRoutes(app, { planner, catalogs, telemetry });
      addInspector(app);
    },
  });
}
