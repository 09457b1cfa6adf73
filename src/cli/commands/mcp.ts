import type { Command } from "commander";
import { Gateway } from "../../hosts/gateway/gateway";
import { serveOnStdio } from "../../hosts/gateway/wire/stdio";
import { watchSteps } from "../../hosts/gateway/steps";
import { accessCheck, hashesOfToken } from "../../hosts/http/access";
import { createPrivateStore, type Store } from "../../runtime/store/store";
import { EXIT, usageError, type ExitCode } from "../output";
import {
  addressOf,
  openLog,
  reloadOnHangUp,
  shutDown,
  stopSignal,
  watchingPlanner,
  type ServingOptions,
} from "../serving";
import { createStore, isInMemory } from "../store";
import { readToken } from "../token";

const GATEWAY_PACK = "portable-gateway";
const HTTP_OPTIONS = ["host", "tokenFile", "callers", "maxBody", "maxSessions", "idle"];

export interface McpOptions extends Omit<ServingOptions, "port"> {
  readonly port?: number;
  readonly step?: string;
  readonly callers?: string;
  readonly wait: number;
  readonly maxSessions: number;
  readonly idle: number;
  readonly approve: "client" | "later";
}

export async function mcp(list: string, options: McpOptions, command: Command): Promise<ExitCode> {
  const { port, callers, maxSessions } = options;
  const httpFlag = command.options.find(
    (option) =>
      HTTP_OPTIONS.includes(option.attributeName()) && command.getOptionValueSource(option.attributeName()) === "cli",
  );
  if (port === undefined && httpFlag) throw usageError(`${httpFlag.long} is for HTTP. Give --port too.`);
  const isStoreGiven = options.store !== undefined;
  // On stdio, the default folder is within reach of the agent's shell, so the agent could approve its own calls there.
  const operator = (port !== undefined || isStoreGiven) && !isInMemory(options);
  const approvers = { client: options.approve === "client", operator };
  if (!approvers.client && !operator)
    throw usageError("--approve later needs --store with a folder or a redis:// URL that the agent cannot write to.");
  const address = addressOf({ ...options, port: port ?? 0 });
  const planner = watchingPlanner(options, [GATEWAY_PACK]);
  const steps = watchSteps(options.step, callers);
  const token = hashesOfToken(readToken(options.tokenFile));
  const callerTokens = { has: (hash: string) => steps.current.callers!.has(hash) };
  const checkAccess = accessCheck(address.host, callers === undefined ? token : callerTokens);
  const checkOperator = accessCheck(address.host, callers === undefined ? token : (token ?? new Set()));
  const log = openLog(options.logLevel, port === undefined ? "stderr" : "stdout");

  const stopped = stopSignal();
  reloadOnHangUp(planner, steps, log);
  let ownStore: Store | undefined;
  const store = createStore(options, (backend) => {
    if (port === undefined && !isStoreGiven) ownStore = createPrivateStore(backend);
    return backend;
  });
  const gateway = new Gateway({ list, planner, steps, store, approvers, log, waitMs: options.wait * 1000 });
  const open = (): void => {
    gateway.open();
    if (isStoreGiven) void gateway.telemetry.checkStore(store);
  };
  try {
    if (port === undefined) {
      open();
      await serveOnStdio(gateway, stopped, ownStore);
    } else {
      const { serveOnHttp } = await import("../../hosts/gateway/wire/http.js");
      const server = await serveOnHttp(gateway, {
        ...address,
        checkAccess,
        checkOperator,
        maxSessions,
        idleMs: options.idle * 1000,
      });
      open();
      await stopped;
      await server.drain();
    }
  } finally {
    const closed = Promise.all([gateway.close(), planner.close()]).then(() => store.close());
    await shutDown(log, closed);
  }
  return EXIT.ok;
}
