// Connects the MCP client, as the gateway uses it, to one scripted server named `s`.
import { startServers, type ServerPool, type StartOptions } from "../../src/runtime/mcp/servers";
import type { CallOptions } from "../../src/runtime/mcp/types";
import { inProcessServer, type Handlers } from "./in-process-server";

export const ERAS = ["legacy", "modern"] as const;

const pools: ServerPool[] = [];
afterEach(() => Promise.all(pools.splice(0).map((servers) => servers.close())));

export async function poolOf(entry: object, options: StartOptions = {}) {
  const { servers, started } = startServers({ s: entry }, options);
  pools.push(servers);
  await started;
  const call = (callOptions: CallOptions = {}, args: object = {}, rawName = "one"): Promise<any> =>
    servers.call({ server: "s", rawName }, args, callOptions);
  return { servers, call };
}

export async function scriptedPool(
  era: (typeof ERAS)[number],
  handlers: Handlers = {},
  { serves, entry, ...options }: StartOptions & { serves?: object; entry?: object } = {},
) {
  const mock = await inProcessServer(era, handlers, serves);
  return { mock, ...(await poolOf({ url: mock.url, ...entry }, options)) };
}
