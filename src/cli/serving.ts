// Start-up code that the long-running commands, `serve` and `mcp`, share.
import { once } from "node:events";
import type { ListenOptions } from "../hosts/http/listen";
import { Log } from "../hosts/http/log";
import type { Watched } from "../runtime/planner/load/watched";
import { Planner } from "../runtime/planner/planner";
import { MIB } from "../util/limits";
import { usageError } from "./output";
import type { PolicyOptions } from "./stack";
import type { StoreFlags } from "./store";

export interface ServingOptions extends PolicyOptions, StoreFlags {
  readonly shadowRules?: string[];
  readonly shadowToggles?: string[];
  readonly shadowSample?: number;
  readonly host: string;
  readonly port: number;
  readonly tokenFile?: string;
  readonly maxBody: number;
  readonly logLevel: string;
}

export const addressOf = ({ host, port, maxBody }: ServingOptions): ListenOptions => ({
  host,
  port,
  maxBodyBytes: Math.ceil(maxBody * MIB),
});

/** Creates a planner that reloads on file changes. `baseLayers` go under both the live stack and the shadow's stack. */
export function watchingPlanner(options: Omit<ServingOptions, "port">, baseLayers: readonly string[] = []): Planner {
  const { rules = [], toggles, shadowRules, shadowToggles, shadowSample: sample } = options;
  const hasShadow = shadowRules !== undefined || shadowToggles !== undefined;
  if (sample !== undefined && !hasShadow) throw usageError("--shadow-sample needs --shadow-rules or --shadow-toggles.");
  const shadow = { rules: shadowRules && [...baseLayers, ...shadowRules], toggles: shadowToggles, sample };
  return new Planner({
    rules: [...baseLayers, ...rules],
    toggles,
    watch: true,
    shadow: hasShadow ? shadow : undefined,
  });
}

export function openLog(level: string, stream: "stdout" | "stderr"): Log {
  // main.ts exits if stderr cannot be written. A server must keep running instead.
  process.stderr.removeAllListeners("error").on("error", () => undefined);
  return new Log(level, stream === "stdout" ? 1 : 2);
}

export function reloadOnHangUp(planner: Planner, files: Watched<unknown>, { logger }: Log): void {
  process.on("SIGHUP", () => {
    void planner.reload();
    files.reload();
    logger.info({ revision: planner.revision }, "read all files again, on SIGHUP");
  });
}

export const stopSignal = (): Promise<unknown> => Promise.race([once(process, "SIGTERM"), once(process, "SIGINT")]);
