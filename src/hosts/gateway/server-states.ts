// Logs each change in a server's state. The error of a failed server quotes the server, so result rules apply to it.
import type { Catalog, Step } from "../../core/step/types";
import { describeFailure, type ServerFailure } from "../../runtime/mcp/failure";
import type { Progress } from "../../runtime/mcp/types";
import type { Watched } from "../../runtime/planner/load/watched";
import { Queue } from "../../util/queue";
import type { GatewayContext } from "./context";
import { changesResults, combined, maskedFailure, serverMasking, toolMasking, type Masking } from "./server-output";
import type { CallerSteps } from "./steps";

const LEFT_OUT = "The error is left out, because a result rule could withhold what the server has said.";
/** Stands in for the tools of a server that has never listed any. The rules for all of its tools apply to this one. */
const UNKNOWN_TOOLS: Catalog = { tools: [{ name: "tool", inputSchema: { type: "object" } }] };

export class ServerStateLog {
  /** The catalog that each server had when it was last ready. */
  readonly #lastCatalogs = new Map<string, Catalog>();
  /** Keeps the lines in order, while a failure waits for its plans. */
  readonly #queue = new Queue();

  constructor(
    private readonly gateway: GatewayContext,
    private readonly steps: Watched<CallerSteps>,
  ) {}

  /** @param failure Set if the server itself has failed. */
  record(progress: Progress, failure: ServerFailure | undefined): void {
    const { servers, telemetry, planner } = this.gateway;
    const { server, status } = progress;
    if (status === "ready") this.#lastCatalogs.set(server, servers.catalogs[server]!);
    void this.#queue.run(async () => {
      const masked =
        failure && changesResults(planner) && (await this.#describe(server, failure).catch(() => LEFT_OUT));
      telemetry.log[status === "failed" ? "warn" : "info"](
        masked ? { ...progress, error: masked } : progress,
        "server",
      );
    });
  }

  /** All callers share the server and the log, so the rules of each caller apply. */
  async #describe(server: string, failure: ServerFailure): Promise<string> {
    const { common, callers } = this.steps.current;
    const maskings: Masking[] = [];
    for (const step of callers?.size ? callers.values() : [common]) maskings.push(await this.#maskingFor(server, step));
    const masking = combined(maskings);
    if (!masking) return LEFT_OUT;
    return describeFailure(maskedFailure(failure, masking));
  }

  async #maskingFor(server: string, step: Step): Promise<Masking> {
    const { planner, servers, logRouter } = this.gateway;
    const mcp = { ...servers.catalogs, [server]: this.#lastCatalogs.get(server) ?? UNKNOWN_TOOLS };
    const { result } = await planner.preview(planner.snapshot, { ...step, mcp }, planner.now());
    const called = logRouter.calledTools(server);
    // A server that has had no call has no result to withhold, and its error says why it does not start.
    return combined([
      serverMasking(result, server, called.length > 0),
      ...called.map((entry) => toolMasking(result, entry)),
    ]);
  }
}
