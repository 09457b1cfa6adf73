// One process of a server, or one session with it, from its start to its end.
import {
  Client,
  LOG_LEVEL_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  SERVER_INFO_META_KEY,
  type CallToolResult,
  type RequestOptions,
  type StandardSchemaV1,
  type Tool,
  type VersionNegotiationOptions,
} from "@modelcontextprotocol/client";
import { untilAborted } from "../../util/io/abort";
import { compact, isObject, withoutKeys, type JsonObject } from "../../util/json";
import { VERSION } from "../../util/version";
import { forOneRequest, HttpTransport } from "./http-transport";
import { allPages } from "./pages";
import { ProcessTransport } from "./process-transport";
import type { Settings } from "./settings";
import type { CallOptions, LogMessage } from "./types";

/** How long a program may ignore the question for its revisions, before it is taken for an older one. */
const PROBE_MS = 2_000;

/** The client's own schema would refuse a whole list over one odd tool, and drop the keys that it does not know. */
const VERBATIM: StandardSchemaV1<unknown, JsonObject> = {
  "~standard": {
    version: 1,
    vendor: "specplan",
    validate: (value: unknown) => ({ value: isObject(value) ? value : {} }),
  },
};

export interface Deadline {
  readonly signal: AbortSignal;
  readonly timeout: number;
}

export interface Listing {
  readonly tools: readonly unknown[];
  readonly instructions: string | undefined;
}

const wantsNewer = (error: unknown): boolean =>
  error instanceof ProtocolError && error.code === Number(ProtocolErrorCode.UnsupportedProtocolVersion);

/** Since revision 2026-07-28 a server signs each result. That is no part of what its tool gave. */
function unsigned({ _meta: meta = {}, ...result }: CallToolResult): JsonObject {
  const rest = withoutKeys(meta, [SERVER_INFO_META_KEY]);
  return Object.keys(rest).length > 0 ? { ...result, _meta: rest } : result;
}

export class Link {
  readonly #ending = new AbortController();
  /** Aborted once it is closed, its process has gone or its session is forgotten. */
  readonly ended: AbortSignal = this.#ending.signal;
  #client!: Client;
  #transport: ProcessTransport | HttpTransport | undefined;
  #isFollowing = false;
  #doubt = (): void => undefined;
  #doubted: Promise<void> = Promise.resolve();
  readonly #calls = new Set<Promise<unknown>>();

  constructor(
    private readonly target: Settings["target"],
    private readonly onLog: ((message: LogMessage) => void) | undefined,
  ) {}

  get lastOutput(): string {
    return this.#transport instanceof ProcessTransport ? this.#transport.stderr : "";
  }

  get #isModern(): boolean {
    return this.#client.getProtocolEra() === "modern";
  }

  /** An older server may exit or fail when it is asked for its revisions, and a slow one may seem older than it is. */
  async open(deadline: Deadline): Promise<void> {
    const timeoutMs = "command" in this.target ? Math.min(PROBE_MS, deadline.timeout / 3) : deadline.timeout / 2;
    const connect = (how: VersionNegotiationOptions): Promise<void> => this.#connect(how, deadline);
    await connect({ mode: "auto", probe: { timeoutMs } })
      .catch((error: Error) => (wantsNewer(error) ? Promise.reject(error) : connect({ mode: "legacy" })))
      .catch((error: Error) => (wantsNewer(error) ? connect({ mode: "auto" }) : Promise.reject(error)));

    const [client, { onLog }] = [this.#client, this];
    client.onclose = () => this.#ending.abort(new Error("The connection closed."));
    client.setNotificationHandler("notifications/tools/list_changed", () => this.#doubt());
    if (this.#transport instanceof HttpTransport)
      this.#transport.onerror = (error) => (this.wasTurnedAway(error) ? this.#ending.abort(error) : this.#doubt());
    if (!onLog) return;
    client.setNotificationHandler("notifications/message", ({ params }) => onLog(params));
    if (client.getServerCapabilities()?.logging && !this.#isModern) client.setLoggingLevel("debug").catch(() => null);
  }

  async #connect(versionNegotiation: VersionNegotiationOptions, { signal, timeout }: Deadline): Promise<void> {
    await this.#transport?.close();
    for (const each of [signal, this.ended]) each.throwIfAborted();
    this.#transport = "command" in this.target ? new ProcessTransport(this.target) : new HttpTransport(this.target);
    this.#client = new Client({ name: "specplan", version: VERSION }, { versionNegotiation });
    await this.#client.connect(this.#transport, { timeout });
  }

  /** Resolves once the last listing may be out of date, or the server may be gone. It rejects at the link's end. */
  doubted(): Promise<void> {
    return untilAborted(this.#doubted, this.ended);
  }

  /** @param onPage Gets the count so far, if more are to come. */
  async list(deadline: Deadline, onPage: (tools: number) => void): Promise<Listing> {
    const client = this.#client;
    const { tools: capability } = client.getServerCapabilities() ?? {};
    this.#doubted = new Promise((resolve) => (this.#doubt = resolve));
    if (capability?.listChanged && this.#isModern && !this.#isFollowing) await this.#follow(deadline);
    const page = (cursor: string | undefined): Promise<JsonObject> =>
      client.request({ method: "tools/list", params: compact({ cursor }) }, VERBATIM, deadline);
    return { tools: capability ? await allPages(page, onPage) : [], instructions: client.getInstructions() };
  }

  /** Since revision 2026-07-28, a server tells of changes only on a stream that the client holds open. */
  async #follow({ timeout }: Deadline): Promise<void> {
    const stream = await this.#client.listen({ toolsListChanged: true }, { timeout: timeout / 4 }).catch(() => null);
    this.#isFollowing = stream !== null;
    if (!stream?.honoredFilter.toolsListChanged) return;
    void stream.closed.then(() => {
      this.#isFollowing = false;
      this.#doubt();
    });
  }

  /** @param tool Since revision 2026-07-28, its schema says which arguments go into headers too. */
  async call(
    tool: { readonly name: string; readonly inputSchema: unknown },
    args: JsonObject,
    { signal, onProgress, headers = {} }: CallOptions,
    time: Pick<RequestOptions, "timeout" | "resetTimeoutOnProgress">,
  ): Promise<JsonObject> {
    if ("command" in this.target && Object.keys(headers).length > 0)
      throw new Error("The call was not run, since a server on stdio takes no headers.");
    const params = { name: tool.name, arguments: args };
    const options = { ...time, signal, onprogress: onProgress, headers: forOneRequest(headers) };
    const call = this.#isModern
      ? this.#client
          .callTool(
            { ...params, ...(this.onLog && { _meta: { [LOG_LEVEL_META_KEY]: "debug" } }) },
            { ...options, toolDefinition: tool as Tool },
          )
          .then(unsigned)
      : this.#client.request({ method: "tools/call", params }, VERBATIM, options);
    this.#calls.add(call);
    try {
      return await call;
    } finally {
      this.#calls.delete(call);
    }
  }

  /** Whether the error says that a request was not read, since the server no longer knows the session. */
  wasTurnedAway(error: unknown): boolean {
    return this.#transport instanceof HttpTransport && this.#transport.wasTurnedAway(error);
  }

  /** Closes it once the calls under way have their answers. */
  async retire(): Promise<void> {
    await Promise.allSettled(this.#calls);
    await this.close();
  }

  async close(): Promise<void> {
    this.#ending.abort(new Error("The connection closed."));
    await this.#transport?.close();
  }
}
