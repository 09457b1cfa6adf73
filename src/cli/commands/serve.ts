import { createPlanner } from "../../plan/planner";
import { NamedCatalogs } from "../../server/catalogs";
import { startServer } from "../../server/server";
import { catalogPaths, readCatalogs } from "../catalog-files";
import { EXIT, type ExitCode } from "../output";
import { addressOf, openLog, readToken, stopSignal, type ServingOptions } from "../serving";
import type { PolicyOptions } from "../stack";

export interface ServeOptions extends PolicyOptions, ServingOptions {
  readonly mcp?: string[];
}

export async function serve({ rules, toggles, mcp = [], ...options }: ServeOptions): Promise<ExitCode> {
  const token = readToken(options.tokenFile);
  const planner = await createPlanner({ rules, toggles, watch: true });
  const catalogs = new NamedCatalogs({
    paths: () => catalogPaths(mcp).map(([, file]) => file),
    read: () => new Map(Object.entries(readCatalogs(mcp))),
  });
  const log = openLog(options.logLevel, "stdout");

  const stopped = stopSignal();
  const server = await startServer({ planner, catalogs, log, token, ...addressOf(options) });
  log.info({ url: server.url, revision: planner.revision }, `listening on ${server.url}`);
  await stopped;
  log.info("draining");
  await server.drain();
  await planner.close();
  return EXIT.ok;
}
