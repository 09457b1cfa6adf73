// Keeps one MCP server connected and its catalog up to date. It reconnects with exponential backoff until it is closed.
import { setTimeout as sleep } from "node:timers/promises";
import clamp from "lodash/clamp";
import isEqual from "lodash/isEqual";
import partition from "lodash/partition";
import { prepareCatalog, type PreparedCatalog } from "../../core/step/catalog";
import type { McpServer } from "../../core/step/types";
import { untilAborted } from "../../util/io/abort";
import { isObject, type JsonObject } from "../../util/json";
import { quote } from "../../util/text";
import { ServerConnection, type RequestDeadline, type ToolListing } from "./connection";
import { describeFailure, failureOf, type ServerFailure } from "./failure";
import type { ServerSettings } from "./settings";
import type { CallOptions, LogMessage } from "./types";

/** The bounds of the backoff before a restart, which doubles each time. */
const [MIN_BACKOFF_MS, MAX_BACKOFF_MS] = [250, 30_000];
/** The backoff is reset after a connection has lasted this long. */
const STABLE_MS = 10_000;
/** The bounds of the gap between two listings, which doubles while list-changed notifications keep coming. */
const [MIN_LIST_GAP_MS, MAX_LIST_GAP_MS] = [50, 2_000];
const NEEDS_TASKS = "The tool runs only as a task, and specplan's MCP client starts no tasks.";

/** The default timeouts and the callbacks that `startServers` gives each supervisor. */
export interface SupervisorContext {
  readonly startMs: number;
  readonly callMs: number;
  readonly onLog: ((message: LogMessage) => void) | undefined;
  onPage(tools: number): void;
  onCatalog(): void;
}

const field = (tool: unknown, key: string): unknown => (isObject(tool) ? tool[key] : undefined);

/** True if `fetch` failed before it had a connection, so that it sent nothing. */
function isConnectFailure(error: unknown): boolean {
  const code = field(field(error, "cause"), "code") as string;
  return ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"].includes(code);
}

function catalogOf({ tools: all, instructions }: ToolListing, settings: ServerSettings): McpServer {
  const [tasks, tools] = partition(
    all.filter((tool) => settings.offers(field(tool, "name"))),
    (tool) => field(field(tool, "execution"), "taskSupport") === "required",
  );
  const leftOut = tasks.map((tool) => ({ name: String(field(tool, "name")), reason: NEEDS_TASKS }));
  return { tools, instructions, ...(leftOut.length > 0 && { leftOut }) };
}

export class ServerSupervisor {
  /** The server's current catalog. It stays the same object until its content changes. */
  catalog: PreparedCatalog = prepareCatalog({ status: "starting" });
  /** The latest failure, which the catalog of a failed server describes in short. */
  failure: ServerFailure | undefined;
  /** Resolves when the server is ready, or has failed for the first time. */
  readonly started: Promise<void>;
  readonly #closing = new AbortController();
  /** The newest connection, and older connections that still have calls to finish. */
  readonly #connections = new Set<ServerConnection>();
  /** The connection that takes new calls. Undefined while the server is down. */
  #active: ServerConnection | undefined;
  #settings!: ServerSettings;
  #definitions: ReadonlyMap<unknown, JsonObject> = new Map();
  readonly #waiting: (() => void)[] = [];

  constructor(
    read: () => ServerSettings | Promise<ServerSettings>,
    private readonly context: SupervisorContext,
  ) {
    this.started = this.#nextState();
    // Start asynchronously, so that no callback runs before the constructor has returned.
    Promise.resolve()
      .then(read)
      .then((settings) => this.#keepConnected((this.#settings = settings)))
      .catch((error: unknown) => this.#fail(error));
  }

  /**
   * Calls a tool. The call is retried once, and only if the server rejected it unprocessed because its session had
   * expired, and the new session has the same tool definition.
   */
  call(name: string, args: JsonObject, options: CallOptions): Promise<JsonObject> {
    return this.request("tools/call", { name, arguments: args }, options);
  }

  async request(method: string, params: JsonObject, options: CallOptions): Promise<JsonObject> {
    const name = method === "tools/call" ? (params.name as string) : undefined;
    const definition = this.#definitions.get(name);
    for (let isFirst = true; ; isFirst = false) {
      const isReopening = this.#active?.ended.aborted;
      const isDelayed = isReopening || !isFirst;
      if (isDelayed) options.onUnsent?.();
      if (isReopening) await untilAborted(this.#nextState(), options.signal ?? this.#closing.signal);
      if (isDelayed && this.#active && (await options.confirm?.()) === false)
        throw new Error("The call was not run, since a tool or the policy has changed while its server restarted.");
      const connection = this.#connectionFor(name, definition, options);
      const limit = options.timeoutMs ?? this.#settings.callMs;
      const time = { timeout: limit ?? this.context.callMs, resetTimeoutOnProgress: limit === undefined };
      try {
        return await connection.call({ method, params }, definition?.inputSchema, options, time);
      } catch (error) {
        const isExpired = connection.isSessionExpiredError(error);
        if (isFirst && isExpired) continue;
        if (isExpired || isConnectFailure(error)) options.onUnsent?.();
        // Wait for the catalog to be updated, so that the caller finds the cause of this error there.
        if (connection.ended.aborted && connection === this.#active) await this.#nextState();
        throw error;
      }
    }
  }

  /** The connection to send a call on. Throws if the call must not be sent. */
  #connectionFor(name: string | undefined, definition: JsonObject | undefined, options: CallOptions): ServerConnection {
    try {
      this.#closing.signal.throwIfAborted();
      options.signal?.throwIfAborted();
      if (!this.#active) throw new Error("The call was not run, since its server is not available now.");
      if (name !== undefined && !this.#settings.offers(name))
        throw new Error(`The server list switches ${quote(name)} off.`);
      if (!isEqual(this.#definitions.get(name), definition))
        throw new Error("The call was not run, since the server has restarted and changed this tool.");
      return this.#active;
    } catch (error) {
      options.onUnsent?.();
      throw error;
    }
  }

  async close(): Promise<void> {
    this.#closing.abort(new Error("The connection is closed."));
    this.#publish(undefined, this.catalog);
    await Promise.all([...this.#connections].map((connection) => connection.close()));
  }

  /**
   * Opens a new connection whenever the last one ends. An expired session is not a failure, and is reopened promptly.
   */
  async #keepConnected({ target }: ServerSettings): Promise<void> {
    const { signal } = this.#closing;
    for (let backoffMs = 0; !signal.aborted;) {
      const [connection, since] = [new ServerConnection(target, this.context.onLog), performance.now()];
      this.#connections.add(connection);
      const error = await this.#serve(connection).catch((cause: unknown): unknown => connection.ended.reason ?? cause);
      const hasServed = connection === this.#active;
      if (hasServed && performance.now() - since > STABLE_MS) backoffMs = 0;
      const isSessionExpired = hasServed && connection.isSessionExpiredError(error);
      if (!isSessionExpired) this.#fail(error, connection.lastOutput);

      const closed = connection.closeWhenIdle().then(() => this.#connections.delete(connection));
      // Two processes of one server must not overlap.
      if ("command" in target) await closed;
      const next = clamp(2 * backoffMs, MIN_BACKOFF_MS, MAX_BACKOFF_MS);
      await sleep(isSessionExpired ? Math.min(backoffMs, MIN_BACKOFF_MS) : next, undefined, {
        signal,
        ref: isSessionExpired,
      });
      backoffMs = next;
    }
  }

  /**
   * Opens a connection, lists its tools, and lists them again whenever they may be stale. It rejects with the error
   * that ended the connection.
   */
  async #serve(connection: ServerConnection): Promise<never> {
    await this.#withStartTimeout(async (deadline) => {
      await connection.open(deadline);
      await this.#retryOnce(connection, () => this.#list(connection, deadline));
    });
    for (let gapMs = 0; ;) {
      const since = performance.now();
      await connection.untilStale();
      gapMs = performance.now() - since > 2 * gapMs ? 0 : gapMs;
      if (gapMs > 0) await sleep(gapMs, undefined, { signal: connection.ended });
      await this.#retryOnce(connection, () => this.#withStartTimeout((deadline) => this.#list(connection, deadline)));
      gapMs = clamp(2 * gapMs, MIN_LIST_GAP_MS, MAX_LIST_GAP_MS);
    }
  }

  #retryOnce(connection: ServerConnection, work: () => Promise<void>): Promise<void> {
    return work().catch(() => sleep(MIN_BACKOFF_MS, undefined, { signal: connection.ended }).then(work));
  }

  async #withStartTimeout(work: (deadline: RequestDeadline) => Promise<void>): Promise<void> {
    const timeout = this.#settings.startMs ?? Math.ceil(this.context.startMs);
    const signal = AbortSignal.timeout(timeout);
    await untilAborted(work({ signal, timeout }), signal).catch((error: unknown) => {
      throw signal.aborted ? new Error(`The server timed out after ${timeout / 1000} s.`) : error;
    });
  }

  async #list(connection: ServerConnection, deadline: RequestDeadline): Promise<void> {
    const listing = await connection.list(deadline, (tools) => this.context.onPage(tools));
    connection.ended.throwIfAborted();
    this.#publish(connection, prepareCatalog(catalogOf(listing, this.#settings)));
  }

  #fail(error: unknown, output = ""): void {
    if (this.#closing.signal.aborted) return;
    this.failure = failureOf(error, output);
    this.#publish(undefined, prepareCatalog({ status: "failed", error: describeFailure(this.failure) }));
  }

  #publish(connection: ServerConnection | undefined, catalog: PreparedCatalog): void {
    this.#active = connection;
    for (const resolve of this.#waiting.splice(0)) resolve();
    if (isEqual(catalog, this.catalog)) return;
    this.catalog = catalog;
    this.#definitions = new Map(catalog.tools.map((tool) => [tool.name, tool]));
    this.context.onCatalog();
  }

  /** Resolves after the next listing or failure. */
  #nextState(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }
}
