// Decides whether the policy takes a whole MCP server away. The model must not be told "github is starting" if it would
// never get a tool of github. Rules judge tools, and a server that is down lists none. So such a server gets a few
// synthetic tools, which go through the phases and appear in no plan.
import groupBy from "lodash/groupBy";
import { SpecplanError } from "../../../util/errors";
import { own } from "../../../util/json";
import type { Phase } from "../../policy/model";
import { Level } from "../../policy/terms";
import type { CompiledPolicy } from "../compiled-policy";
import type { PlanDraft } from "../draft";
import { runPhase } from "../phase";
import { nameAlone, type NamingRules } from "./mcp-naming";
import {
  initialClass,
  SyntheticTool,
  STEP,
  type OfferBatch,
  type TracedState,
  type RuleTarget,
  type OfferedTool,
} from "./offered-tool";
import { Partition } from "./partition";
import { mcpTools } from "./source-tool";

const MAX_SYNTHETIC_TOOLS = 8;

export class ServerAccess {
  /** The synthetic tools, by server index. */
  readonly #synthetic = new Map<number, OfferedTool[]>();
  #keysByServer: Record<string, string[]> | undefined;

  constructor(
    private readonly draft: PlanDraft,
    private readonly compiled: CompiledPolicy,
  ) {}

  /** Makes synthetic tools for a server, and runs the registration phases on them. */
  async addSyntheticTools(server: RuleTarget, batch: OfferBatch, rules: NamingRules): Promise<void> {
    const records = this.#likelyNames(server).map((name) => ({
      name,
      definition: { name, annotations: { readOnlyHint: true } },
    }));
    const origins = mcpTools(server.server, { records }, server.server === batch.params.connectorServer);
    const tools = origins.map((origin) =>
      new SyntheticTool(origin, batch, initialClass(origin, batch), server, this.draft.toolCount++).name(
        nameAlone(origin, rules),
      ),
    );
    await this.#runPhases(Object.values(this.compiled.registration).flat(), tools);
    for (const tool of tools) if (tool.isAlive) tool.change({ status: "registered" });
    this.#synthetic.set(server.serverIndex, tools);
  }

  /** An arbitrary name, and the names that lists in the step give for this server, as an allow-list does. */
  #likelyNames(server: RuleTarget): string[] {
    this.#keysByServer ??= groupBy([...new Set(this.#listed(Level.step, STEP))], (item) =>
      item.slice(0, item.indexOf("/") + 1),
    );
    const start = `${server.server}/`;
    const keys = own(this.#keysByServer, start)?.slice(0, MAX_SYNTHETIC_TOOLS) ?? [];
    const names = [
      "tool",
      ...keys.map((key) => key.slice(start.length)),
      ...this.#listed(Level.server, server, MAX_SYNTHETIC_TOOLS),
    ];
    return [...new Set(names)].slice(0, MAX_SYNTHETIC_TOOLS);
  }

  /** The items of the lists that rules read at one level. */
  #listed(level: Level, target: RuleTarget, most?: number): string[] {
    const lists = [...this.compiled.factsRead].filter(
      (fact) => fact.level === level && fact.type === "string[]" && fact.origin !== "core",
    );
    return lists.flatMap((fact) => (this.draft.facts.read(fact, target) as string[]).slice(0, most));
  }

  async #runPhases(phases: readonly Phase[], tools: readonly OfferedTool[]): Promise<void> {
    const all = new Partition(tools);
    try {
      for (const phase of phases) await runPhase(phase, all, this.draft, this.compiled);
    } catch (error) {
      if (!(error instanceof SpecplanError)) throw error;
      for (const tool of tools) if (tool.isAlive) tool.change({ status: "dropped" });
    }
  }

  /** The indexes of the servers that have a real or synthetic tool whose state passes the test. */
  #serversWith(test: (state: TracedState) => boolean): Set<number> {
    const offered = this.draft.registry.partition.classes.flatMap(({ state, members }) =>
      test(state!) ? members : [],
    );
    const synthetic = [...this.#synthetic.values()].flat().filter(({ state }) => test(state));
    return new Set([...offered, ...synthetic].map(({ serverIndex }) => serverIndex));
  }

  /** Sets the fact `registry.deniedServers`. */
  recordDeniedServers(): void {
    const { policy, facts } = this.draft;
    const denied = this.#serversWith(({ status }) => status === "denied");
    const left = denied.size > 0 ? this.#serversWith(({ status }) => status === "registered") : denied;
    const names = facts.servers
      .filter(({ serverIndex }) => denied.has(serverIndex) && !left.has(serverIndex))
      .map(({ server }) => server);
    facts.write(policy.facts.get("registry.deniedServers")!, STEP, Object.freeze(names));
  }

  /**
   * The servers that are not ready, and whose tools the model would get if they were. Call this after the last phase.
   */
  async reportableServers(): Promise<Set<string>> {
    const { policy, context, facts } = this.draft;
    const down = facts.servers.filter(({ server }) => context.servers.get(server)!.status !== "ready");
    if (down.length === 0) return new Set();
    const phases = policy.phases.filter(({ scope }) => scope === "tool");
    for (const { serverIndex } of down) await this.#runPhases(phases, this.#synthetic.get(serverIndex) ?? []);
    const open = this.#serversWith(({ status, exposure }) => status === "registered" && exposure !== "hidden");
    return new Set(down.filter(({ serverIndex }) => open.has(serverIndex)).map(({ server }) => server));
  }
}
