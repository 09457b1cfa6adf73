import { Client, StreamableHTTPClientTransport, type StandardSchemaV1 } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { untilAborted } from "../../common/abort";
import { LimitExceededError, messageOf } from "../../common/errors";
import { isArray, isObject, type JsonObject } from "../../common/json";
import { LIMITS } from "../../common/limits";
import { abbreviate, printable } from "../../common/text";
import { VERSION } from "../../common/version";
import { prepareCatalog, type PreparedCatalog } from "../../step/catalog";
import type { Progress } from "./progress";
import { targetOf, type ServerConfig } from "./server-list";

const MOST_PAGES = 1_000;

/** The client's own schema would refuse a whole list over one odd tool, and drop the keys that it does not know. */
const VERBATIM: StandardSchemaV1<unknown, JsonObject> = {
  "~standard": {
    version: 1,
    vendor: "specplan",
    validate: (value: unknown) => ({ value: isObject(value) ? value : {} }),
  },
};

export interface CallOptions {
  readonly timeoutMs?: number;
  /** The server is told that the call is cancelled. */
  readonly signal?: AbortSignal;
}

/** One MCP server, and its catalog as it stands. */
export class Connection {
  catalog: PreparedCatalog = prepareCatalog({ status: "starting" });
  readonly #client = new Client({ name: "specplan", version: VERSION });
  #queue: Promise<void> = Promise.resolve();
  #isRefreshQueued = false;
  #isClosed = false;
  #stderr = "";

  constructor(
    private readonly server: string,
    private readonly config: ServerConfig,
    private readonly defaultTimeoutMs: number,
    private readonly report: (progress: Progress) => void,
  ) {}

  /** It never rejects: a failure becomes the catalog's status. */
  open(): Promise<void> {
    this.report({ server: this.server, status: "starting", tools: 0 });
    this.#client.setNotificationHandler("notifications/tools/list_changed", () => this.#refresh());
    return (this.#queue = this.#attempt(async () => {
      await this.#client.connect(this.#transport(), { timeout: this.#timeoutMs });
      this.#client.onclose = () => this.#fail("The connection closed.");
    }));
  }

  async call(name: string, args: JsonObject, { timeoutMs, signal }: CallOptions): Promise<JsonObject> {
    return this.#client.request({ method: "tools/call", params: { name, arguments: args } }, VERBATIM, {
      timeout: timeoutMs,
      signal,
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#client.close();
  }

  get #timeoutMs(): number {
    const seconds = isObject(this.config) ? this.config.startup_timeout_sec : undefined;
    return typeof seconds === "number" ? seconds * 1000 : this.defaultTimeoutMs;
  }

  #transport(): StdioClientTransport | StreamableHTTPClientTransport {
    const target = targetOf(this.config);
    if ("url" in target)
      return new StreamableHTTPClientTransport(target.url, { requestInit: { headers: target.headers } });
    const transport = new StdioClientTransport({ ...target, stderr: "pipe", maxBufferSize: LIMITS.inputBytes });
    transport.stderr?.on("data", (chunk) => (this.#stderr = (this.#stderr + String(chunk)).slice(-300)));
    return transport;
  }

  /** Listings take turns, so that an older one never replaces a newer. A burst of notices costs one more. */
  #refresh(): void {
    if (this.#isRefreshQueued) return;
    this.#isRefreshQueued = true;
    this.#queue = this.#queue.then(() => {
      this.#isRefreshQueued = false;
      return this.#attempt(() => Promise.resolve());
    });
  }

  /** Runs `prepare` and then lists the tools, all within one time limit. */
  async #attempt(prepare: () => Promise<void>): Promise<void> {
    const deadline = AbortSignal.timeout(Math.ceil(this.#timeoutMs));
    try {
      const tools = await untilAborted(
        prepare().then(() => this.#list(deadline)),
        deadline,
      );
      this.catalog = prepareCatalog({ tools, instructions: this.#client.getInstructions() });
    } catch (error) {
      const cause = isObject(error) && isObject(error.cause) ? ` (${messageOf(error.cause)})` : "";
      return this.#fail(
        deadline.aborted ? `It timed out after ${this.#timeoutMs / 1000} s.` : messageOf(error) + cause,
      );
    }
    this.report({ server: this.server, status: "ready", tools: this.catalog.tools.length });
  }

  async #list(signal: AbortSignal): Promise<readonly unknown[]> {
    let tools: readonly unknown[] = [];
    if (!this.#client.getServerCapabilities()?.tools) return tools;
    const cursors = new Set<string>();
    for (let cursor: string | undefined; ;) {
      const page = await this.#client.request({ method: "tools/list", params: cursor ? { cursor } : {} }, VERBATIM, {
        signal,
        timeout: this.#timeoutMs,
      });
      if (!isArray(page.tools)) throw new Error("Its answer to tools/list has no list of tools.");
      tools = tools.concat(page.tools);
      if (tools.length > LIMITS.tools) throw new LimitExceededError("Its catalog", LIMITS.tools, "tools");
      if (typeof page.nextCursor !== "string" || page.nextCursor === "") return tools;
      cursor = page.nextCursor;
      if (cursors.has(cursor) || cursors.add(cursor).size > MOST_PAGES)
        throw new Error("Its pages of tools never end.");
      this.report({ server: this.server, status: "listing", tools: tools.length });
    }
  }

  #fail(cause: string): void {
    if (this.#isClosed) return;
    const said = this.#stderr.trim().replace(/\s+/g, " ");
    const error = printable(abbreviate(cause, 300) + (said && ` Its last output: ${said}`));
    this.catalog = prepareCatalog({ status: "failed", error });
    this.report({ server: this.server, status: "failed", tools: 0, error });
  }
}
