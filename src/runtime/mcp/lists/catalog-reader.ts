// Reads the lists of one connection into a catalog, and reads each list again when it may have changed.
import { setTimeout as sleep } from "node:timers/promises";
import { METHOD_NOT_FOUND } from "@modelcontextprotocol/client";
import pickBy from "lodash/pickBy";
import { prepareCatalog, type PreparedCatalog } from "../../../core/step/catalog";
import type { McpServer } from "../../../core/step/types";
import { roundNumbers } from "../../../util/exact-numbers";
import { waitAtMost } from "../../../util/io/abort";
import { isDeeperThan, isObject, NONE } from "../../../util/json";
import { LIMITS } from "../../../util/limits";
import { delayAfter, MIN_BACKOFF_MS, nextBackoff, notDeliveredIn } from "../backoff";
import type { RequestDeadline, ServerConnection } from "../connection";
import { headerMarkProblem } from "../param-headers";
import type { SecretGuard } from "../secret-guard";
import { ServerError } from "../server-error";
import { ListFreshness } from "./list-freshness";
import { ListenStream } from "./listen-stream";
import { LISTS, readAllPages } from "./pages";

const NEEDS_TASKS = "The tool runs only as a task, and specplan's MCP client starts no tasks.";
/** A list that has ended two connections in a row, as by crashing the server, is next read after this time. */
const FATAL_LIST_DELAY_MS = 600_000;

/** The lists of a catalog besides the tools. Their failure is not a failure of the server. */
type ExtraKey = "prompts" | "resourceTemplates";
type CatalogKey = "tools" | ExtraKey;

/** For each list: the capability that announces it, and the key that asks for its changes since 2026-07-28. */
const ANNOUNCEMENTS = {
  tools: { capability: "tools", filter: "toolsListChanged" },
  prompts: { capability: "prompts", filter: "promptsListChanged" },
  resourceTemplates: { capability: "resources", filter: "resourcesListChanged" },
} as const;
const CATALOG_KEYS = Object.keys(ANNOUNCEMENTS) as CatalogKey[];

/** What is known of an extra list from earlier connections. */
export type ExtraLists = Record<ExtraKey, { items: readonly unknown[]; endedConnections: number }>;

export interface CatalogHost {
  readonly extras: ExtraLists;
  offers(toolName: unknown): boolean;
  readonly secrets: SecretGuard;
  withStartTimeout(work: (deadline: RequestDeadline) => Promise<void>): Promise<void>;
  onPage(tools: number): void;
  onCatalog(catalog: PreparedCatalog): void;
  onExpired(): void;
  onResourcesChanged(): void;
  onListFailure(method: string, error: unknown): void;
}

const field = (tool: unknown, key: string): unknown => (isObject(tool) ? tool[key] : undefined);

export class CatalogReader {
  readonly #freshness: Record<CatalogKey, ListFreshness>;
  readonly #changes: ListenStream;
  #tools: readonly unknown[] = NONE;
  /** False until the first catalog, and while the tools cannot be listed. */
  #isPublishing = false;

  constructor(
    private readonly connection: ServerConnection,
    private readonly host: CatalogHost,
  ) {
    const freshness = (): ListFreshness => new ListFreshness(connection.ended, () => host.onExpired());
    this.#freshness = { tools: freshness(), prompts: freshness(), resourceTemplates: freshness() };
    this.#changes = new ListenStream(connection, (state) => {
      for (const key of state === "lost" ? (["tools"] as const) : CATALOG_KEYS) this.markStale(key);
    });
  }

  markStale(key: CatalogKey): void {
    this.#freshness[key].markStale();
    if (key === "resourceTemplates" && this.#has(key)) this.host.onResourcesChanged();
  }

  /** Reads each list whose time to live has passed. */
  async refresh(): Promise<void> {
    await Promise.all(CATALOG_KEYS.map((key) => this.#freshness[key].refresh()));
  }

  /** Asks to be told of changes, and reads the tools for the first time. */
  async start(deadline: RequestDeadline): Promise<void> {
    const { capabilities, isModern } = this.connection;
    const announced = Object.values(ANNOUNCEMENTS).filter(({ capability }) => capabilities[capability]?.listChanged);
    const filter = Object.fromEntries(announced.map(({ filter }) => [filter, true]));
    if (isModern && announced.length > 0) await this.#changes.listenFor(filter).catch(() => undefined);
    await this.#retryOnce(() => this.readTools(deadline), deadline.timeout);
  }

  /** Starts to follow the extra lists, and resolves when each has been read or has failed, or after `waitMs`. */
  async startExtras(waitMs: number): Promise<void> {
    const keys = (["prompts", "resourceTemplates"] as const).filter((key) => this.#has(key));
    const firstReadings = keys.map(
      (key) => new Promise<void>((resolve) => void this.#followExtra(key, resolve).catch(() => resolve())),
    );
    if (keys.length > 0) await waitAtMost(Promise.all(firstReadings), waitMs);
  }

  /** Gives the host the catalog, now and after each change. Rejects if the tools cannot be listed any more. */
  async follow(): Promise<never> {
    const readTools = (): Promise<void> => this.host.withStartTimeout((deadline) => this.readTools(deadline));
    this.#isPublishing = true;
    try {
      for (;;) {
        this.#publish();
        await this.#freshness.tools.untilStale();
        await this.#retryOnce(() => this.#whileBusy(readTools));
      }
    } finally {
      this.#isPublishing = false;
    }
  }

  async readTools(deadline: RequestDeadline): Promise<void> {
    this.#tools = await this.#read("tools", deadline);
  }

  #has(key: CatalogKey): boolean {
    return Boolean(this.connection.capabilities[ANNOUNCEMENTS[key].capability]);
  }

  async #read(key: CatalogKey, { signal }: RequestDeadline): Promise<readonly unknown[]> {
    const { connection, host } = this;
    let items: readonly unknown[] = NONE;
    await this.#freshness[key].track(async () => {
      if (!this.#has(key)) return Infinity;
      const onPage = key === "tools" ? (count: number): void => host.onPage(count) : undefined;
      const listing = await readAllPages(key, (method, params) => connection.request(method, params, signal), onPage);
      items = listing.items.map((item) => roundNumbers(host.secrets.maskDefinition(item)));
      // Zero is the SDK's default. A server that announces its changes is not asked again for that alone.
      const isAnnounced = listing.ttlMs === 0 && this.#changes.honored[ANNOUNCEMENTS[key].filter];
      return connection.isModern && !isAnnounced ? listing.ttlMs : Infinity;
    });
    return items;
  }

  /** @param longestDelayMs A server that asks for a longer delay is not tried again. */
  async #retryOnce(work: () => Promise<void>, longestDelayMs = Infinity): Promise<void> {
    await work().catch(async (error: unknown) => {
      const delayMs = delayAfter(error, MIN_BACKOFF_MS);
      if (delayMs >= longestDelayMs) throw error;
      await this.#sleep(delayMs);
      await work();
    });
  }

  /** A server that only says to come back later has not failed, and keeps its catalog. */
  async #whileBusy(work: () => Promise<void>): Promise<void> {
    for (let backoffMs = MIN_BACKOFF_MS; ; backoffMs = nextBackoff(backoffMs)) {
      try {
        return await work();
      } catch (error) {
        if (notDeliveredIn(error)?.reason !== "busy" || this.connection.isStdio) throw error;
        await this.#sleep(delayAfter(error, backoffMs));
      }
    }
  }

  /** Keeps an extra list up to date until the connection ends. While the list fails, its last items stay. */
  async #followExtra(key: ExtraKey, onTried: () => void): Promise<never> {
    const known = this.host.extras[key];
    if (known.endedConnections >= 2) {
      onTried();
      await this.#sleep(FATAL_LIST_DELAY_MS);
    }
    for (let backoffMs = 0; ;) {
      try {
        await this.host.withStartTimeout((deadline) => this.#readExtra(key, deadline));
        [known.endedConnections, backoffMs] = [0, 0];
      } catch (error) {
        if (this.connection.ended.aborted) known.endedConnections++;
        this.connection.ended.throwIfAborted();
        this.host.onListFailure(LISTS[key].method, error);
        onTried();
        backoffMs = nextBackoff(backoffMs);
        await this.#sleep(delayAfter(error, backoffMs));
        continue;
      }
      onTried();
      await this.#freshness[key].untilStale();
    }
  }

  async #readExtra(key: ExtraKey, deadline: RequestDeadline): Promise<void> {
    const known = this.host.extras[key];
    const listed = await this.#read(key, deadline).catch((error: Error) =>
      error instanceof ServerError && error.code === METHOD_NOT_FOUND ? NONE : Promise.reject(error),
    );
    const items = listed.filter((item) => !isDeeperThan(item, LIMITS.depth - 2));
    // This throws if the catalog cannot hold the list.
    prepareCatalog({ [key]: items });
    known.items = items;
    if (this.#isPublishing) this.#publish();
  }

  #publish(): void {
    const { connection, host } = this;
    connection.ended.throwIfAborted();
    const extras = { prompts: host.extras.prompts.items, resourceTemplates: host.extras.resourceTemplates.items };
    const served = pickBy(extras, (_, key) => this.#has(key as ExtraKey));
    const instructions = host.secrets.maskData(connection.instructions);
    host.onCatalog(prepareCatalog({ ...this.#offeredTools(), ...served, instructions }));
  }

  #offeredTools(): Pick<McpServer, "tools" | "leftOut"> {
    const tools: unknown[] = [];
    const leftOut: { name: string; reason: string }[] = [];
    for (const tool of this.#tools.filter((each) => this.host.offers(field(each, "name")))) {
      const reason = this.#whyLeftOut(tool);
      if (reason === undefined) tools.push(tool);
      else leftOut.push({ name: String(field(tool, "name")), reason });
    }
    return { tools, ...(leftOut.length > 0 && { leftOut }) };
  }

  #whyLeftOut(tool: unknown): string | undefined {
    if (field(field(tool, "execution"), "taskSupport") === "required") return NEEDS_TASKS;
    return this.connection.hasParamHeaders ? headerMarkProblem(field(tool, "inputSchema")) : undefined;
  }

  /** A short delay keeps the process alive, since a caller may be waiting for the catalog. */
  #sleep(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.connection.ended, ref: !this.#isPublishing || ms <= MIN_BACKOFF_MS });
  }
}
