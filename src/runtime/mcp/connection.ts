// One connection to an MCP server: a single process on stdio, or a single session on HTTP.
import {
  Client,
  LOG_LEVEL_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  SERVER_INFO_META_KEY,
  type RequestOptions,
  type StandardSchemaV1,
  type Tool,
  type VersionNegotiationOptions,
} from "@modelcontextprotocol/client";
import { untilAborted } from "../../util/io/abort";
import { compact, isObject, type JsonObject } from "../../util/json";
import { VERSION } from "../../util/version";
import { perRequestHeaders, HttpTransport } from "./http-transport";
import { readAllPages } from "./pages";
import { ProcessTransport } from "./process-transport";
import { ERROR_META_KEY, ServerError, withoutMetaKeys } from "./server-error";
import type { ServerSettings } from "./settings";
import type { CallOptions, LogMessage } from "./types";

/** How long a stdio server may ignore the protocol version probe, before it is assumed to speak an older protocol. */
const PROBE_MS = 2_000;

/**
 * A result schema that accepts anything. The SDK's own schema would reject a whole list because of one malformed tool,
 * and drop unknown keys.
 */
const VERBATIM: StandardSchemaV1<unknown, JsonObject> = {
  "~standard": {
    version: 1,
    vendor: "specplan",
    validate: (value: unknown) => ({ value: isObject(value) ? value : {} }),
  },
};

export interface RequestDeadline {
  readonly signal: AbortSignal;
  readonly timeout: number;
}

export interface ToolListing {
  readonly tools: readonly unknown[];
  readonly instructions: string | undefined;
}

const needsNewerProtocol = (error: unknown): boolean =>
  error instanceof ProtocolError && error.code === Number(ProtocolErrorCode.UnsupportedProtocolVersion);

export class ServerConnection {
  readonly #ending = new AbortController();
  /** Aborted when the connection is closed, its process exits or its session expires. */
  readonly ended: AbortSignal = this.#ending.signal;
  #client!: Client;
  #transport: ProcessTransport | HttpTransport | undefined;
  #isSubscribed = false;
  #markStale = (): void => undefined;
  #stale: Promise<void> = Promise.resolve();
  readonly #calls = new Set<Promise<unknown>>();

  constructor(
    private readonly target: ServerSettings["target"],
    private readonly onLog: ((message: LogMessage) => void) | undefined,
  ) {}

  get lastOutput(): string {
    return this.#transport instanceof ProcessTransport ? this.#transport.stderr : "";
  }

  get #isModern(): boolean {
    return this.#client.getProtocolEra() === "modern";
  }

  /**
   * Connects, and negotiates the protocol version. An older server may exit or fail when probed, so the legacy
   * handshake is tried next. A slow new server may miss the probe and then refuse that handshake, so it is probed
   * again.
   */
  async open(deadline: RequestDeadline): Promise<void> {
    const timeoutMs = "command" in this.target ? Math.min(PROBE_MS, deadline.timeout / 3) : deadline.timeout / 2;
    const connect = (how: VersionNegotiationOptions): Promise<void> => this.#connect(how, deadline);
    await connect({ mode: "auto", probe: { timeoutMs } })
      .catch((error: Error) => (needsNewerProtocol(error) ? Promise.reject(error) : connect({ mode: "legacy" })))
      .catch((error: Error) => (needsNewerProtocol(error) ? connect({ mode: "auto" }) : Promise.reject(error)));

    const [client, { onLog }] = [this.#client, this];
    client.onclose = () => this.#ending.abort(new Error("The connection closed."));
    client.setNotificationHandler("notifications/tools/list_changed", () => this.#markStale());
    if (this.#transport instanceof HttpTransport)
      this.#transport.onerror = (error) =>
        this.isSessionExpiredError(error) ? this.#ending.abort(error) : this.#markStale();
    if (!onLog) return;
    client.setNotificationHandler("notifications/message", ({ params }) => onLog(params));
    if (client.getServerCapabilities()?.logging && !this.#isModern) client.setLoggingLevel("debug").catch(() => null);
  }

  async #connect(versionNegotiation: VersionNegotiationOptions, { signal, timeout }: RequestDeadline): Promise<void> {
    await this.#transport?.close();
    for (const each of [signal, this.ended]) each.throwIfAborted();
    this.#transport = "command" in this.target ? new ProcessTransport(this.target) : new HttpTransport(this.target);
    this.#client = new Client({ name: "specplan", version: VERSION }, { versionNegotiation });
    await this.#client.connect(this.#transport, { timeout });
  }

  /** Resolves when the last listing may be out of date, or the server may be down. Rejects when the connection ends. */
  untilStale(): Promise<void> {
    return untilAborted(this.#stale, this.ended);
  }

  /** @param onPage Receives the number of tools so far, after each page but the last. */
  async list(deadline: RequestDeadline, onPage: (tools: number) => void): Promise<ToolListing> {
    const client = this.#client;
    const { tools: capability } = client.getServerCapabilities() ?? {};
    this.#stale = new Promise((resolve) => (this.#markStale = resolve));
    if (capability?.listChanged && this.#isModern && !this.#isSubscribed) await this.#subscribe(deadline);
    const page = (cursor: string | undefined): Promise<JsonObject> =>
      client.request({ method: "tools/list", params: compact({ cursor }) }, VERBATIM, deadline);
    return { tools: capability ? await readAllPages(page, onPage) : [], instructions: client.getInstructions() };
  }

  /** Since protocol revision 2026-07-28, a server announces changes only on a stream that the client holds open. */
  async #subscribe({ timeout }: RequestDeadline): Promise<void> {
    const stream = await this.#client.listen({ toolsListChanged: true }, { timeout: timeout / 4 }).catch(() => null);
    this.#isSubscribed = stream !== null;
    if (!stream?.honoredFilter.toolsListChanged) return;
    void stream.closed.then(() => {
      this.#isSubscribed = false;
      this.#markStale();
    });
  }

  /** @param inputSchema Since protocol revision 2026-07-28, it says which arguments are also sent as headers. */
  async call(
    { method, params: given }: { readonly method: string; readonly params: JsonObject },
    inputSchema: unknown,
    { signal, onProgress, headers = {}, meta }: CallOptions,
    timeouts: Pick<RequestOptions, "timeout" | "resetTimeoutOnProgress">,
  ): Promise<JsonObject> {
    if ("command" in this.target && Object.keys(headers).length > 0)
      throw new Error("The call was not run, since a server on stdio takes no headers.");
    const _meta = { ...meta, ...(this.#isModern && this.onLog && { [LOG_LEVEL_META_KEY]: "debug" }) };
    const params = { ...given, _meta };
    const options = {
      ...timeouts,
      signal,
      onprogress: onProgress ?? (() => undefined),
      headers: perRequestHeaders(headers),
    };
    const toolDefinition = { name: given.name, inputSchema } as Tool;
    const call: Promise<JsonObject> =
      this.#isModern && method === "tools/call"
        ? this.#client.callTool({ ...params, name: toolDefinition.name }, { ...options, toolDefinition })
        : this.#client.request({ method, params }, VERBATIM, options);
    this.#calls.add(call);
    try {
      return withoutMetaKeys(await call, [SERVER_INFO_META_KEY, ERROR_META_KEY]);
    } catch (error) {
      throw error instanceof ProtocolError ? new ServerError(error.code, error.message, error.data) : error;
    } finally {
      this.#calls.delete(call);
    }
  }

  /** True if the server rejected a request without processing it, because it no longer knows the session. */
  isSessionExpiredError(error: unknown): boolean {
    return this.#transport instanceof HttpTransport && this.#transport.isSessionExpiredError(error);
  }

  /** Closes the connection after its pending calls have finished. */
  async closeWhenIdle(): Promise<void> {
    await Promise.allSettled(this.#calls);
    await this.close();
  }

  async close(): Promise<void> {
    this.#ending.abort(new Error("The connection closed."));
    await this.#transport?.close();
  }
}
