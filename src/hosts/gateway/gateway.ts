// What both transports serve: the servers, the policy, and a seat for each history.
import { setImmediate } from "node:timers/promises";
import { Gauge } from "prom-client";
import { atMost } from "../../util/io/abort";
import { SpecplanError } from "../../util/errors";
import { newTexts } from "../../util/repeats";
import type { Plan } from "../../runtime/planner/plan";
import type { Planner } from "../../runtime/planner/planner";
import { createSandbox } from "../../runtime/sandbox";
import type { Log } from "../http/log";
import { Telemetry } from "../http/telemetry";
import type { Watched } from "../../runtime/planner/load/watched";
import { Line } from "../../util/line";
import type { Step } from "../../core/step/types";
import { readServerList } from "../../runtime/mcp/server-list";
import { startServers, type McpServers } from "../../runtime/mcp/servers";
import type { Progress } from "../../runtime/mcp/types";
import { entryReader } from "./entries";
import { LogRouter } from "./logs";
import { Seat, type House } from "./client-session";
import type { Steps } from "./steps";

/** A client has a limit of its own, and cancels. This one is for a client that has gone. */
const CALL_MS = 600_000;
const END_POLL_MS = 250;

export interface GatewayOptions {
  /** The path of the server list. */
  readonly list: string;
  readonly planner: Planner;
  readonly steps: Watched<Steps>;
  readonly log: Log;
  /** How long lists and calls wait for servers that are still starting. */
  readonly waitMs: number;
}

export class Gateway implements House {
  readonly planner: Planner;
  readonly steps: Watched<Steps>;
  readonly telemetry: Telemetry;
  readonly servers: McpServers;
  readonly ready: Promise<void>;
  readonly sandbox = createSandbox();
  readonly logs = new LogRouter();
  readonly #seats = new Set<Seat>();
  readonly #isNewWarning = newTexts(10_000);
  readonly #refreshes = new Line();
  #open = (): void => undefined;
  #isRefreshDue = false;
  readonly #ends: NodeJS.Timeout;

  constructor({ list, planner, steps, log, waitMs }: GatewayOptions) {
    [this.planner, this.steps] = [planner, steps];
    this.telemetry = new Telemetry(planner, log, { steps });
    const [entries, read] = [readServerList(list), entryReader(list)];
    const opened = new Promise<void>((resolve) => (this.#open = resolve));
    const { servers, started } = startServers(entries, {
      callMs: CALL_MS,
      read: (config) => opened.then(() => read(config)),
      onProgress: (progress) => this.#noteServer(progress),
      onLog: (server, message) => this.logs.deliver(server, message),
    });
    this.servers = servers;
    this.ready = opened.then(() => atMost(started, waitMs));
    planner.on("reload", () => this.#refresh());
    steps.onReload(() => this.#refresh());
    this.#ends = this.#watchEnds();
    this.#addMetrics();
  }

  /** A scoped toggle runs out with no change to any file. The clock may be set, so it is asked again and again. */
  #watchEnds(): NodeJS.Timeout {
    let next = this.planner.nextEnd();
    return setInterval(() => {
      const earlier = next;
      if ((next = this.planner.nextEnd()) !== earlier) this.#refresh();
    }, END_POLL_MS).unref();
  }

  /** Starts the servers. That waits until clients can be served, so that a port which is taken starts none. */
  open(): void {
    this.#open();
  }

  /** @param hash That of the caller's token, if there are tokens. */
  seat(hash: string | undefined): Seat {
    const step = (): Step => {
      const { common, callers } = this.steps.current;
      const own = callers ? callers.get(hash!) : common;
      if (own) return own;
      throw new SpecplanError("invalid_call", "This caller is no longer known.");
    };
    const seat: Seat = new Seat(this, hash?.slice(0, 12) ?? "local", step, () => this.#seats.delete(seat));
    this.#seats.add(seat);
    return seat;
  }

  noteWarnings({ warnings }: Plan): void {
    for (const { rule, message } of warnings)
      if (this.#isNewWarning(message)) this.telemetry.log.warn({ rule }, message);
  }

  /** Answers each call that is under way as cancelled. */
  cancelCalls(): void {
    for (const seat of this.#seats) seat.close();
  }

  async close(): Promise<void> {
    clearInterval(this.#ends);
    this.cancelCalls();
    await Promise.all([this.servers.close(), this.sandbox.close()]);
  }

  #noteServer(progress: Progress): void {
    if (progress.status === "starting" || progress.status === "listing") return;
    this.telemetry.log[progress.status === "failed" ? "warn" : "info"](progress, "server");
    this.#refresh();
  }

  /** A burst of changes costs one more round, and calls go on between two seats. */
  #refresh(): void {
    if (this.#isRefreshDue) return;
    this.#isRefreshDue = true;
    void this.#refreshes.join(async () => {
      this.#isRefreshDue = false;
      for (const seat of this.#seats) await seat.refresh().then(() => setImmediate());
    });
  }

  #addMetrics(): void {
    const { servers } = this;
    new Gauge({
      name: "specplan_server_up",
      help: "1 while an MCP server is ready.",
      labelNames: ["server"],
      registers: [this.telemetry.metrics.registry],
      collect() {
        for (const [server, { status }] of Object.entries(servers.catalogs))
          this.set({ server }, Number(status === "ready"));
      },
    });
  }
}
