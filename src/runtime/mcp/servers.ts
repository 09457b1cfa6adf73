import sortBy from "lodash/sortBy";
import { LimitExceededError, messageOf, SpecplanError } from "../../util/errors";
import { isDeeperThan, isObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { tell } from "../../util/listeners";
import { plural, quote } from "../../util/text";
import { textResult } from "../../providers/outcome";
import type { ToolResult } from "../../providers/types";
import { prepareCatalog, type PreparedCatalog } from "../../core/step/catalog";
import { Connection } from "./connection";
import { enabledServers, type ServerConfig, type ServerFile, type ServerList } from "./server-list";
import { settingsOf, type Settings } from "./settings";
import type { CallOptions, LogMessage, Progress } from "./types";

export interface ConnectOptions {
  /** For a server to start and list its tools, unless the list has a limit for it. The default is 30 seconds. */
  readonly timeoutMs?: number;
  /** Called as each server starts, lists, changes its tools, fails or comes back. */
  readonly onProgress?: (progress: Progress) => void;
  /** With this, servers are asked for their log messages. */
  readonly onLog?: (server: string, message: LogMessage) => void;
}

/** @internal */
export interface StartOptions extends ConnectOptions {
  /** For a call with no answer or progress, where nothing else sets a limit. */
  readonly callMs?: number;
  /** Reads an entry, or throws. */
  readonly read?: (config: ServerConfig) => Settings | Promise<Settings>;
}

export interface McpServers {
  /** For `step.mcp`. Read it for each step: it follows list-changed notices, and a failed server has its status in it. */
  readonly catalogs: Record<string, PreparedCatalog>;
  /**
   * Calls the tool of an entry that `plan.resolve` gave. Whatever goes wrong comes back as a result with `isError`.
   *
   * @param args An object, or its JSON as a model writes it.
   */
  call(
    entry: { readonly server: string; readonly rawName: string },
    args?: unknown,
    options?: CallOptions,
  ): Promise<ToolResult>;
  /** Ends each session, and each process with all that it has started. */
  close(): Promise<void>;
}

const CROWDED = `It is the largest of servers that together have more than ${plural(LIMITS.serverTools, "tool")}.`;

/** A step with too many tools would fail as a whole, so the largest servers fail in its place. */
function withinLimit(connections: ReadonlyMap<string, Connection>, crowded: PreparedCatalog): McpServers["catalogs"] {
  const all = [...connections].map(([name, { catalog }]) => [name, catalog] as const);
  let room: number = LIMITS.serverTools;
  const over = new Set(
    sortBy(all, ([, { records }]) => records.length).filter(([, { records }]) => (room -= records.length) < 0),
  );
  return Object.fromEntries(all.map((each) => [each[0], over.has(each) ? crowded : each[1]]));
}

/** Starts each enabled server, side by side. `started` resolves once each is ready or has failed. @internal */
export function startServers(
  list: string | ServerList | ServerFile,
  { timeoutMs = 30_000, callMs = 60_000, read = settingsOf, onProgress, onLog }: StartOptions,
): { servers: McpServers; started: Promise<unknown> } {
  const crowded = prepareCatalog({ status: "failed", error: CROWDED });
  let catalogs: McpServers["catalogs"] = {};
  const report = (progress: Progress): void => tell(onProgress, "onProgress", progress);
  const update = (): void => {
    const before = catalogs;
    catalogs = withinLimit(connections, crowded);
    for (const [server, catalog] of Object.entries(catalogs)) {
      const { status, tools, error } = catalog;
      if (catalog !== before[server]) report({ server, status, tools: tools.length, ...(error && { error }) });
    }
  };
  const connections: ReadonlyMap<string, Connection> = new Map(
    enabledServers(list).map(([server, config]) => [
      server,
      new Connection(() => read(config), {
        startMs: timeoutMs,
        callMs,
        onLog: onLog && ((message) => onLog(server, message)),
        onPage: (tools) => catalogs[server]!.status !== "failed" && report({ server, status: "listing", tools }),
        onCatalog: update,
      }),
    ]),
  );
  update();

  const servers: McpServers = {
    get catalogs() {
      return { ...catalogs };
    },
    async call({ server, rawName }, args = {}, callOptions = {}) {
      const connection = connections.get(server);
      if (!connection)
        throw new SpecplanError("invalid_call", `${quote(rawName)} belongs to none of these MCP servers.`);
      try {
        const parsed: unknown = typeof args === "string" ? JSON.parse(args || "{}") : args;
        if (!isObject(parsed)) throw new Error("The arguments must be a JSON object.");
        const result = await connection.call(rawName, parsed, callOptions);
        if (!isDeeperThan(result, LIMITS.resultDepth)) return { content: [], ...result };
        throw new LimitExceededError("The call has run, but its result", LIMITS.resultDepth, "levels of nesting");
      } catch (error) {
        return textResult(messageOf(error), true);
      }
    },
    async close() {
      await Promise.all([...connections.values()].map((connection) => connection.close()));
    },
  };
  return { servers, started: Promise.all([...connections.values()].map(({ started }) => started)) };
}

/**
 * Starts or connects to each enabled server, side by side. It resolves once each is ready or has failed, and from then
 * on brings back each that fails.
 *
 * @param list The path of a server list, what such a file holds, or its servers alone.
 * @example
 * const servers = await connectServers("./mcp.json");
 * const plan = await planner.plan({ mcp: servers.catalogs });
 */
export async function connectServers(
  list: string | ServerList | ServerFile,
  options: ConnectOptions = {},
): Promise<McpServers> {
  const { servers, started } = startServers(list, options);
  await started;
  return servers;
}
