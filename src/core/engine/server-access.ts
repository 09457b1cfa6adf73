import groupBy from "lodash/groupBy";
import { SpecplanError } from "../../util/errors";
import { own } from "../../util/json";
import type { Phase } from "../policy/model";
import { Level } from "../policy/terms";
import type { CompiledPolicy } from "./caches/compiled-policy";
import { Partition } from "./classes";
import type { Draft } from "./draft";
import { nameAlone, type NamingRules } from "./mcp-naming";
import { runPhase } from "./phase";
import { mcpTools } from "./source-tool";
import { firstClass, StandIn, STEP, type Batch, type State, type Target, type Tool } from "./tool";

const MOST_STAND_INS = 8;

/** Says which servers the rules take away. Rules judge tools, so a server that lists none is judged by stand-ins. */
export class ServerAccess {
  /** By server index. */
  readonly #standIns = new Map<number, Tool[]>();
  #keysByServer: Record<string, string[]> | undefined;

  constructor(
    private readonly draft: Draft,
    private readonly compiled: CompiledPolicy,
  ) {}

  /** Takes stand-ins for a server through the phases of registration. */
  async standInFor(server: Target, batch: Batch, rules: NamingRules): Promise<void> {
    const records = this.#likelyNames(server).map((name) => ({
      name,
      definition: { name, annotations: { readOnlyHint: true } },
    }));
    const origins = mcpTools(server.server, { records }, server.server === batch.params.connectorServer);
    const tools = origins.map((origin) =>
      new StandIn(origin, batch, firstClass(origin, batch), server, this.draft.toolCount++).name(
        nameAlone(origin, rules),
      ),
    );
    await this.#judge(Object.values(this.compiled.registration).flat(), tools);
    for (const tool of tools) if (tool.isAlive) tool.change({ status: "registered" });
    this.#standIns.set(server.serverIndex, tools);
  }

  /** Any name at all, and those that lists in the step give for this server, as an allow-list does. */
  #likelyNames(server: Target): string[] {
    this.#keysByServer ??= groupBy([...new Set(this.#listed(Level.step, STEP))], (item) =>
      item.slice(0, item.indexOf("/") + 1),
    );
    const start = `${server.server}/`;
    const keys = own(this.#keysByServer, start)?.slice(0, MOST_STAND_INS) ?? [];
    const names = [
      "tool",
      ...keys.map((key) => key.slice(start.length)),
      ...this.#listed(Level.server, server, MOST_STAND_INS),
    ];
    return [...new Set(names)].slice(0, MOST_STAND_INS);
  }

  /** The items of the lists that rules read at one level. */
  #listed(level: Level, target: Target, most?: number): string[] {
    const lists = [...this.compiled.factsRead].filter(
      (fact) => fact.level === level && fact.type === "string[]" && fact.origin !== "core",
    );
    return lists.flatMap((fact) => (this.draft.facts.read(fact, target) as string[]).slice(0, most));
  }

  async #judge(phases: readonly Phase[], tools: readonly Tool[]): Promise<void> {
    const all = new Partition(tools);
    try {
      for (const phase of phases) await runPhase(phase, all, this.draft, this.compiled);
    } catch (error) {
      if (!(error instanceof SpecplanError)) throw error;
      for (const tool of tools) if (tool.isAlive) tool.change({ status: "dropped" });
    }
  }

  /** The indexes of the servers that have a tool or stand-in in such a state. */
  #serversWith(test: (state: State) => boolean): Set<number> {
    const offered = this.draft.registry.partition.classes.flatMap(({ state, members }) =>
      test(state!) ? members : [],
    );
    const standIns = [...this.#standIns.values()].flat().filter(({ state }) => test(state));
    return new Set([...offered, ...standIns].map(({ serverIndex }) => serverIndex));
  }

  noteDenied(): void {
    const { policy, facts } = this.draft;
    const denied = this.#serversWith(({ status }) => status === "denied");
    const left = denied.size > 0 ? this.#serversWith(({ status }) => status === "registered") : denied;
    const names = facts.servers
      .filter(({ serverIndex }) => denied.has(serverIndex) && !left.has(serverIndex))
      .map(({ server }) => server);
    facts.write(policy.facts.get("registry.deniedServers")!, STEP, Object.freeze(names));
  }

  /** The servers that are not ready, and whose tools the model would get if they were. It is asked after the last phase. */
  async mentionable(): Promise<Set<string>> {
    const { policy, context, facts } = this.draft;
    const down = facts.servers.filter(({ server }) => context.servers.get(server)!.status !== "ready");
    if (down.length === 0) return new Set();
    const phases = policy.phases.filter(({ scope }) => scope === "tool");
    for (const { serverIndex } of down) await this.#judge(phases, this.#standIns.get(serverIndex) ?? []);
    const open = this.#serversWith(({ status, exposure }) => status === "registered" && exposure !== "hidden");
    return new Set(down.filter(({ serverIndex }) => open.has(serverIndex)).map(({ server }) => server));
  }
}
