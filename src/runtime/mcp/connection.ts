// Keeps one server connected and its catalog current, for as long as it is wanted.
import { setTimeout as sleep } from "node:timers/promises";
import clamp from "lodash/clamp";
import isEqual from "lodash/isEqual";
import partition from "lodash/partition";
import { untilAborted } from "../../util/io/abort";
import { messageOf } from "../../util/errors";
import { isObject, type JsonObject } from "../../util/json";
import { abbreviate, printable, quote } from "../../util/text";
import { prepareCatalog, type PreparedCatalog } from "../../core/step/catalog";
import type { McpServer } from "../../core/step/types";
import { Link, type Deadline, type Listing } from "./link";
import type { Settings } from "./settings";
import type { CallOptions, LogMessage } from "./types";

/** The wait before a restart doubles between these. */
const [FIRST_WAIT_MS, LONGEST_WAIT_MS] = [250, 30_000];
/** A link that has served for this long starts that wait anew. */
const STEADY_MS = 10_000;
/** The gap between listings doubles between these, while notices keep coming. */
const [FIRST_GAP_MS, LONGEST_GAP_MS] = [50, 2_000];
const NEEDS_TASKS = "It runs only as a task, and specplan's MCP client starts no tasks.";

/** What a connection has from the set of servers. */
export interface Surroundings {
  readonly startMs: number;
  readonly callMs: number;
  readonly onLog: ((message: LogMessage) => void) | undefined;
  onPage(tools: number): void;
  onCatalog(): void;
}

const field = (tool: unknown, key: string): unknown => (isObject(tool) ? tool[key] : undefined);

function catalogOf({ tools: all, instructions }: Listing, settings: Settings): McpServer {
  const [tasks, tools] = partition(
    all.filter((tool) => settings.offers(field(tool, "name"))),
    (tool) => field(field(tool, "execution"), "taskSupport") === "required",
  );
  const leftOut = tasks.map((tool) => ({ name: String(field(tool, "name")), reason: NEEDS_TASKS }));
  return { tools, instructions, ...(leftOut.length > 0 && { leftOut }) };
}

export class Connection {
  /** The same object for as long as nothing in it has changed. */
  catalog: PreparedCatalog = prepareCatalog({ status: "starting" });
  /** Resolves once it is ready or has failed for the first time. */
  readonly started: Promise<void>;
  readonly #closing = new AbortController();
  /** The newest, and those that still have calls to finish. */
  readonly #links = new Set<Link>();
  /** The one that takes calls. */
  #link: Link | undefined;
  #settings!: Settings;
  #definitions: ReadonlyMap<unknown, JsonObject> = new Map();
  readonly #waiting: (() => void)[] = [];

  constructor(
    read: () => Settings | Promise<Settings>,
    private readonly around: Surroundings,
  ) {
    this.started = this.#nextState();
    // It reports nothing before its owner holds it.
    Promise.resolve()
      .then(read)
      .then((settings) => this.#keep((this.#settings = settings)))
      .catch((error: unknown) => this.#fail(error));
  }

  /** It is sent again only if the server turned it away unread, and has the same tool in a new session. */
  async call(name: string, args: JsonObject, options: CallOptions): Promise<JsonObject> {
    const definition = this.#definitions.get(name);
    for (let isFirst = true; ; isFirst = false) {
      const isReopening = this.#link?.ended.aborted;
      if (isReopening) await untilAborted(this.#nextState(), options.signal ?? this.#closing.signal);
      if ((isReopening || !isFirst) && this.#link && (await options.confirm?.()) === false)
        throw new Error("The call was not run, since a tool or the policy has changed while its server restarted.");
      const link = this.#link;
      this.#closing.signal.throwIfAborted();
      if (!link) throw new Error("The call was not run, since its server is not available now.");
      if (!this.#settings.offers(name)) throw new Error(`The server list switches ${quote(name)} off.`);
      if (!isEqual(this.#definitions.get(name), definition))
        throw new Error("The call was not run, since the server has restarted and changed this tool.");
      const limit = options.timeoutMs ?? this.#settings.callMs;
      const time = { timeout: limit ?? this.around.callMs, resetTimeoutOnProgress: limit === undefined };
      try {
        return await link.call({ name, inputSchema: definition?.inputSchema }, args, options, time);
      } catch (error) {
        if (isFirst && link.wasTurnedAway(error)) continue;
        // Whoever gets this error finds its cause in the catalog.
        if (link.ended.aborted && link === this.#link) await this.#nextState();
        throw error;
      }
    }
  }

  async close(): Promise<void> {
    this.#closing.abort(new Error("The connection is closed."));
    this.#publish(undefined, this.catalog);
    await Promise.all([...this.#links].map((link) => link.close()));
  }

  /** One link after another. A session that was forgotten is no failure, and is opened again at once. */
  async #keep({ target }: Settings): Promise<void> {
    const { signal } = this.#closing;
    for (let waitMs = 0; !signal.aborted;) {
      const [link, since] = [new Link(target, this.around.onLog), performance.now()];
      this.#links.add(link);
      const error = await this.#serve(link).catch((cause: unknown): unknown => link.ended.reason ?? cause);
      const hasServed = link === this.#link;
      if (hasServed && performance.now() - since > STEADY_MS) waitMs = 0;
      const isForgotten = hasServed && link.wasTurnedAway(error);
      if (!isForgotten) this.#fail(error, link.lastOutput);

      const retired = link.retire().then(() => this.#links.delete(link));
      // Two processes of one server must not overlap.
      if ("command" in target) await retired;
      const next = clamp(2 * waitMs, FIRST_WAIT_MS, LONGEST_WAIT_MS);
      await sleep(isForgotten ? Math.min(waitMs, FIRST_WAIT_MS) : next, undefined, { signal, ref: isForgotten });
      waitMs = next;
    }
  }

  /** Lists at the start, and then whenever there is a doubt. It rejects with what has ended the link. */
  async #serve(link: Link): Promise<never> {
    await this.#inTime(async (deadline) => {
      await link.open(deadline);
      await this.#twice(link, () => this.#list(link, deadline));
    });
    for (let gapMs = 0; ;) {
      const since = performance.now();
      await link.doubted();
      gapMs = performance.now() - since > 2 * gapMs ? 0 : gapMs;
      if (gapMs > 0) await sleep(gapMs, undefined, { signal: link.ended });
      await this.#twice(link, () => this.#inTime((deadline) => this.#list(link, deadline)));
      gapMs = clamp(2 * gapMs, FIRST_GAP_MS, LONGEST_GAP_MS);
    }
  }

  #twice(link: Link, work: () => Promise<void>): Promise<void> {
    return work().catch(() => sleep(FIRST_WAIT_MS, undefined, { signal: link.ended }).then(work));
  }

  async #inTime(work: (deadline: Deadline) => Promise<void>): Promise<void> {
    const timeout = this.#settings.startMs ?? Math.ceil(this.around.startMs);
    const signal = AbortSignal.timeout(timeout);
    await untilAborted(work({ signal, timeout }), signal).catch((error: unknown) => {
      throw signal.aborted ? new Error(`It timed out after ${timeout / 1000} s.`) : error;
    });
  }

  async #list(link: Link, deadline: Deadline): Promise<void> {
    const listing = await link.list(deadline, (tools) => this.around.onPage(tools));
    link.ended.throwIfAborted();
    this.#publish(link, prepareCatalog(catalogOf(listing, this.#settings)));
  }

  #fail(error: unknown, output = ""): void {
    if (this.#closing.signal.aborted) return;
    const cause = isObject(error) && isObject(error.cause) ? messageOf(error.cause) : "";
    const why = messageOf(error) + (messageOf(error).includes(cause) ? "" : ` (${cause})`);
    const said = output.trim().replace(/\s+/g, " ");
    const text = printable(abbreviate(why, 300) + (said && ` Its last output: ${said}`));
    this.#publish(undefined, prepareCatalog({ status: "failed", error: text }));
  }

  #publish(link: Link | undefined, catalog: PreparedCatalog): void {
    this.#link = link;
    for (const resolve of this.#waiting.splice(0)) resolve();
    if (isEqual(catalog, this.catalog)) return;
    this.catalog = catalog;
    this.#definitions = new Map(catalog.tools.map((tool) => [tool.name, tool]));
    this.around.onCatalog();
  }

  /** Resolves after the next listing or failure. */
  #nextState(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }
}
