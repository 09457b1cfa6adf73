import { once } from "node:events";
import { pino, destination } from "pino";
import { readText } from "../../common/files";
import { LIMITS, MIB } from "../../common/limits";
import { createPlanner } from "../../plan/planner";
import { NamedCatalogs } from "../../server/catalogs";
import { startServer } from "../../server/server";
import { catalogPaths, readCatalogs } from "../catalog-files";
import { EXIT, misuse, type ExitCode } from "../output";
import type { PolicyOptions } from "../stack";

export interface ServeOptions extends PolicyOptions {
  readonly mcp?: string[];
  readonly host: string;
  readonly port: number;
  readonly tokenFile?: string;
  readonly maxBody: number;
  readonly logLevel: string;
}

export async function serve({
  rules,
  toggles,
  mcp = [],
  host,
  port,
  tokenFile,
  maxBody,
  logLevel,
}: ServeOptions): Promise<ExitCode> {
  const token = (
    tokenFile === undefined ? process.env.SPECPLAN_TOKEN : readText(tokenFile, LIMITS.patternLength)
  )?.trim();
  if (token === "" && tokenFile !== undefined) throw misuse("The token file is empty.");
  const planner = await createPlanner({ rules, toggles, watch: true });
  const catalogs = new NamedCatalogs({
    paths: () => catalogPaths(mcp).map(([, file]) => file),
    read: () => readCatalogs(mcp),
  });
  // A slow reader of the log must not hold plans up. Past this buffer, lines are dropped.
  const log = pino(
    { level: logLevel, base: null, timestamp: pino.stdTimeFunctions.isoTime },
    destination({ dest: 1, sync: false, maxLength: 16 * MIB }),
  );

  const stopped = Promise.race([once(process, "SIGTERM"), once(process, "SIGINT")]);
  const server = await startServer({
    planner,
    catalogs,
    log,
    host,
    port,
    token,
    maxBodyBytes: Math.ceil(maxBody * MIB),
  });
  log.info({ url: server.url, revision: planner.revision }, `listening on ${server.url}`);
  await stopped;
  log.info("draining");
  await server.drain();
  await planner.close();
  return EXIT.ok;
}
