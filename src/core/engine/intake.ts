import { getOrInsert } from "../../util/caches";
import { PolicyFailureError } from "../../util/errors";
import { compareUtf8 } from "../../util/text";
import { isAlive } from "../policy/events/tool-events";
import { toolId, type Phase } from "../policy/model";
import { namesOf, PLAIN_NAMESPACE, type Names } from "../tools/names";
import { assignWireNames } from "../tools/wire-names";
import type { CatalogSet } from "./caches/catalog-set";
import { byRow } from "./caches/columns";
import type { CompiledPolicy } from "./caches/compiled-policy";
import { Partition } from "./classes";
import type { Draft } from "./draft";
import { nameAlone, type Naming } from "./mcp-naming";
import { runPhase } from "./phase";
import type { ServerAccess } from "./server-access";
import { hostTool, type SourceTool } from "./source-tool";
import { changed, firstClass, STEP, TargetClass, Tool, type Batch, type Target } from "./tool";

/** Shorter than this leaves no room for the hashes that keep names apart. */
export const SHORTEST_NAME_LIMIT = 20;

function checkedLimit(limit: number, rule: string): number {
  if (limit >= SHORTEST_NAME_LIMIT) return limit;
  throw new PolicyFailureError(rule, `A limit on names must be at least ${SHORTEST_NAME_LIMIT}, not ${limit}.`);
}

/** The one way into the registry: every tool is named, judged by the registration phases, converted and added. */
export class Intake {
  #wireOwners: Map<string, Names | null> | undefined;
  readonly #loadedOrder: ReadonlyMap<string, number>;

  constructor(
    private readonly draft: Draft,
    private readonly compiled: CompiledPolicy,
    private readonly catalogs: CatalogSet,
    private readonly access: ServerAccess,
  ) {
    this.#loadedOrder = new Map(draft.context.loadedTools.map((key, index) => [key, index + 1]));
  }

  /** Takes in what one phase offered. */
  async admit(batches: readonly Batch[]): Promise<void> {
    let tools: Tool[] = [];
    const classes = new Map<string, TargetClass>();
    for (const batch of batches) {
      batch.tools = batch.params.source === "mcp" ? await this.#mcpTools(batch) : this.#otherTools(batch, classes);
      tools = tools.concat(batch.tools);
    }
    if (tools.length > 0) await this.#register(tools, batches);
    if (batches.some(({ params }) => params.source === "mcp")) this.access.noteDenied();
  }

  async #register(tools: readonly Tool[], batches: readonly Batch[]): Promise<void> {
    const { draft } = this;
    this.#introduce(tools);

    const { beforeConversion, afterConversion } = this.compiled.registration;
    const all = await this.#judge(beforeConversion, new Partition(tools));
    await this.#judge(afterConversion, this.#convert(all) ? all : new Partition(tools));

    draft.registry.add(tools);
    for (const { action } of batches.filter(({ action }) => action.rule.event.writes)) {
      const isIn = tools.some((tool) => tool.batch.action === action && tool.isRegistered);
      if (isIn) draft.setFact(action, STEP, true, "first");
    }
  }

  async #judge(phases: readonly Phase[], all: Partition): Promise<Partition> {
    for (const phase of phases) await runPhase(phase, all, this.draft, this.compiled);
    return all;
  }

  /** @param classes Those of the phase's other batches, which these tools may join. */
  #otherTools(batch: Batch, classes: Map<string, TargetClass>): Tool[] {
    const { policy, context, facts } = this.draft;
    const { tools = [], source, sort, exposure } = batch.params;
    const named =
      source === "extension" || source === "dynamic"
        ? context[source].map((tool) => hostTool(tool, source))
        : tools.map((name) => this.compiled.definedTool(policy.tools.get(toolId(name))!, facts));
    if (sort) named.sort((a, b) => compareUtf8(a.names.id, b.names.id));

    const classOf = (origin: SourceTool): TargetClass =>
      getOrInsert(classes, `${origin.source} ${origin.generated} ${exposure ?? origin.exposure}`, () =>
        firstClass(origin, batch),
      );
    return named.map((each) =>
      new Tool(each.origin, batch, classOf(each.origin), STEP, this.draft.toolCount++).name(each),
    );
  }

  async #mcpTools(batch: Batch): Promise<Tool[]> {
    const { prefix = "", unprefixed = [], maxLength = Infinity, connectorServer } = batch.params;
    const rule = batch.action.rule.name;
    const rules = { prefix, unprefixed, maxLength: checkedLimit(maxLength, rule) };
    const tools: Tool[] = [];
    const byServer = this.catalogs.toolsByServer(connectorServer);
    const classes = new Map<unknown, TargetClass>();
    for (const server of this.draft.facts.servers) {
      const origins = byServer[server.serverIndex - 1]!;
      if (origins.length === 0) await this.access.standInFor(server, batch, rules);
      else this.#addTools(tools, origins, server, batch, classes);
    }
    const { columns } = this.catalogs.naming(connectorServer, rules);
    tools.forEach((tool, row) => {
      tool.columns = columns;
      tool.row = row;
    });
    const { classes: judged } = await this.#judge(this.compiled.registration.beforeNaming, new Partition(tools));

    const leftOut = judged
      .flatMap(({ state, members }) => (isAlive(state!) ? [] : members.map(({ place }) => place)))
      .sort((a, b) => a - b);
    const passedOver = leftOut.map((place) => tools[place]!).sort((a, b) => compareUtf8(a.origin.key, b.origin.key));
    for (const tool of passedOver) tool.name(nameAlone(tool.origin, rules)).columns = undefined;
    return this.#name(tools, this.catalogs.naming(connectorServer, rules, leftOut), rule).concat(passedOver);
  }

  /** Gives the tools that are still in the running, in the order of registration. */
  #name(tools: readonly Tool[], naming: Naming, rule: string): Tool[] {
    const selected: Tool[] = [];
    for (const { index, named, names, wire, isRepeat } of naming.tools) {
      const tool = tools[index]!;
      if (!tool.isAlive) continue;
      selected.push(tool.name(named, names, wire));
      tool.columns = naming.columns;
      if (isRepeat) this.draft.refuse(tool, rule, "Its server lists it twice, and the first stays.");
    }
    return selected;
  }

  /** The tools of servers that share a class start in one too. On the server that fronts apps, each app has its own. */
  #addTools(
    tools: Tool[],
    origins: readonly SourceTool[],
    server: Target,
    batch: Batch,
    classes: Map<unknown, TargetClass>,
  ): void {
    const classOf = (origin: SourceTool): TargetClass =>
      getOrInsert(classes, origin.connector?.id ?? server.itsClass, () => firstClass(origin, batch));
    const shared = server.server === batch.params.connectorServer ? undefined : classOf(origins[0]!);
    for (const origin of origins)
      tools.push(new Tool(origin, batch, shared ?? classOf(origin), server, this.draft.toolCount++));
  }

  /** Gives each tool what it needs before any rule judges it. Names are settled here, so a deny renames nothing. */
  #introduce(tools: readonly Tool[]): void {
    const { policy, registry, settings } = this.draft;
    const loaded = new Map<TargetClass, TargetClass>();
    for (const tool of tools) {
      if (this.#loadedOrder.size > 0) tool.loadedOrder = this.#loadedOrder.get(tool.origin.key) ?? 0;
      if (tool.loadedOrder > 0)
        tool.itsClass = getOrInsert(
          loaded,
          tool.itsClass,
          () => new TargetClass(changed(tool.state, { isLoaded: true })),
        );
      if (registry.isTaken(tool.names.id)) tool.change({ isTaken: true });
    }
    const { maxNameLength, reservedNames = [] } = settings.encoding;
    const { flatten = false, namesByServer = false, startsPlainly = false } = settings.encoding;
    if (maxNameLength === undefined) return;
    this.#wireOwners ??= new Map<string, Names | null>([
      ...[...policy.tools.values()]
        .filter(({ namespace }) => namespace === PLAIN_NAMESPACE)
        .map(({ namespace, name }) => [name, namesOf(namespace, name)] as const),
      ...reservedNames.map((name) => [name, null] as const),
    ]);
    const called = tools.filter((tool) => tool.origin.source !== "hosted");
    const rules = { flatten, namesByServer, startsPlainly, maxLength: checkedLimit(maxNameLength, "configure") };
    const key = Object.values(rules).join(" ");
    const wishes = called.map(byRow(`wish ${key}`, (tool: Tool) => tool.named.wish(rules, key)));
    assignWireNames(wishes, rules.maxLength, this.#wireOwners).forEach((wire, index) => {
      const tool = called[index]!;
      tool.wire = wire;
      tool.wireRules = key;
      if (wire !== wishes[index]) tool.columns = undefined;
    });
  }

  /** Converts the schemas of the tools that are still alive. @returns Whether all of them could be. */
  #convert({ classes }: Partition): boolean {
    const unusable: [Tool, string][] = [];
    for (const { state, members } of classes.filter((each) => isAlive(each.state!))) {
      const key = JSON.stringify(state!.shape);
      const specOf = byRow(`spec ${key}`, (tool: Tool) => tool.named.spec(state!.shape, key));
      for (const tool of members as Tool[]) {
        const spec = specOf(tool);
        if (typeof spec === "string") unusable.push([tool, spec]);
        else tool.converted = spec;
      }
    }
    for (const [tool, why] of unusable.sort(([a], [b]) => a.place - b.place))
      this.draft.refuse(tool, tool.batch.action.rule.name, why);
    return unusable.length === 0;
  }
}
