import { messageOf, SpecplanError } from "../../common/errors";
import { isObject } from "../../common/json";
import { quote } from "../../common/text";
import { textResult } from "../../formats/outcome";
import type { ToolResult } from "../../formats/types";
import type { PreparedCatalog } from "../../step/catalog";
import { Connection, type CallOptions } from "./connection";
import { isEnabled, readServerList, type ServerList } from "./server-list";
import type { Progress } from "./progress";

export interface ConnectOptions {
  /** For a server to start and list its tools, unless it has `startup_timeout_sec`. The default is 30 seconds. */
  readonly timeoutMs?: number;
  /** Called as each server starts, lists, changes its tools or fails. */
  readonly onProgress?: (progress: Progress) => void;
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
  close(): Promise<void>;
}

/**
 * Starts or connects to each enabled server, side by side. It resolves once each is ready or has failed.
 *
 * @param list The servers, or the path of a `config.toml` or an `mcpServers` JSON file.
 * @example
 * const servers = await connectServers("./mcp.json");
 * const plan = await planner.plan({ mcp: servers.catalogs });
 */
export async function connectServers(list: string | ServerList, options: ConnectOptions = {}): Promise<McpServers> {
  const { timeoutMs = 30_000, onProgress = () => undefined } = options;
  const configs = Object.entries(typeof list === "string" ? readServerList(list) : list).filter(([, config]) =>
    isEnabled(config),
  );
  const connections = new Map(
    configs.map(([name, config]) => [name, new Connection(name, config, timeoutMs, onProgress)]),
  );
  await Promise.all([...connections.values()].map((connection) => connection.open()));

  return {
    get catalogs() {
      return Object.fromEntries([...connections].map(([name, { catalog }]) => [name, catalog]));
    },
    async call({ server, rawName }, args = {}, callOptions = {}) {
      const connection = connections.get(server);
      if (!connection)
        throw new SpecplanError("invalid_call", `${quote(rawName)} belongs to none of these MCP servers.`);
      try {
        const parsed: unknown = typeof args === "string" ? JSON.parse(args || "{}") : args;
        if (!isObject(parsed)) throw new Error("The arguments must be a JSON object.");
        return { content: [], ...(await connection.call(rawName, parsed, callOptions)) };
      } catch (error) {
        return textResult(messageOf(error), true);
      }
    },
    async close() {
      await Promise.all([...connections.values()].map((connection) => connection.close()));
    },
  };
}
