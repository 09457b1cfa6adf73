// Registration is the only way into the registry. Whenever a phase offers tools, each tool is named, runs through the
// registration phases (`admission` among them), has its schema converted, and is added.
import { getOrInsert } from "../../util/caches";
import { PolicyFailureError } from "../../util/errors";
import { compareUtf8 } from "../../util/text";
import { isAlive } from "../policy/events/tool-events";
import { toolId, type Phase } from "../policy/model";
import { canonicalNames, PLAIN_NAMESPACE, type CanonicalNames } from "../tools/names/canonical-names";
import { assignWireNames } from "../tools/names/wire-names";
import type { CatalogSet } from "./caches/catalog-set";
import { byRow } from "./caches/columns";
import type { CompiledPolicy } from "./compiled-policy";
import type { PlanDraft } from "./draft";
import { runPhase } from "./phase";
import { nameAlone, type Naming } from "./tools/mcp-naming";
import {
  withChanges,
  initialClass,
  STEP,
  EquivalenceClass,
  OfferedTool,
  type OfferBatch,
  type RuleTarget,
} from "./tools/offered-tool";
import { Partition } from "./tools/partition";
import type { ServerAccess } from "./tools/server-access";
import { hostTool, type SourceTool } from "./tools/source-tool";

/** A shorter limit leaves no space for the hashes that keep names distinct. */
export const SHORTEST_NAME_LIMIT = 20;

function checkedLimit(limit: number, rule: string): number {
  if (limit >= SHORTEST_NAME_LIMIT) return limit;
  throw new PolicyFailureError(rule, `A limit on names must be at least ${SHORTEST_NAME_LIMIT}, not ${limit}.`);
}

export class Registration {
  #wireOwners: Map<string, CanonicalNames | null> | undefined;
  readonly #loadedOrder: ReadonlyMap<string, number>;

  constructor(
    private readonly draft: PlanDraft,
    private readonly compiled: CompiledPolicy,
    private readonly catalogs: CatalogSet,
    private readonly access: ServerAccess,
  ) {
    this.#loadedOrder = new Map(draft.context.loadedTools.map((key, index) => [key, index + 1]));
  }

  /** Registers the tools that one phase offered. */
  async register(batches: readonly OfferBatch[]): Promise<void> {
    let tools: OfferedTool[] = [];
    const classes = new Map<string, EquivalenceClass>();
    for (const batch of batches) {
      batch.tools = batch.params.source === "mcp" ? await this.#mcpTools(batch) : this.#otherTools(batch, classes);
      tools = tools.concat(batch.tools);
    }
    if (tools.length > 0) await this.#registerTools(tools, batches);
    if (batches.some(({ params }) => params.source === "mcp")) this.access.recordDeniedServers();
  }

  async #registerTools(tools: readonly OfferedTool[], batches: readonly OfferBatch[]): Promise<void> {
    const { draft } = this;
    this.#prepare(tools);
    await this.runPhasesOn(tools);
    draft.registry.add(tools);
    for (const { offeredBy } of batches.filter(({ offeredBy }) => offeredBy.rule.event.writes)) {
      const isAnyRegistered = tools.some((tool) => tool.batch.offeredBy === offeredBy && tool.isRegistered);
      if (isAnyRegistered) draft.setFact(offeredBy, STEP, true, "first");
    }
  }

  /** Runs the registration phases on named tools, and converts their schemas. It adds no tool to the registry. */
  async runPhasesOn(tools: readonly OfferedTool[]): Promise<void> {
    const { beforeConversion, afterConversion } = this.compiled.registration;
    const all = await this.#runPhases(beforeConversion, new Partition(tools));
    await this.#runPhases(afterConversion, this.#convert(all) ? all : new Partition(tools));
  }

  async #runPhases(phases: readonly Phase[], all: Partition): Promise<Partition> {
    for (const phase of phases) await runPhase(phase, all, this.draft, this.compiled);
    return all;
  }

  /**
   * Makes the tools of a batch that is not from MCP.
   *
   * @param classes The classes of the phase's other batches, which these tools may join.
   */
  #otherTools(batch: OfferBatch, classes: Map<string, EquivalenceClass>): OfferedTool[] {
    const { policy, context, facts } = this.draft;
    const { tools = [], source, sort, exposure } = batch.params;
    const named =
      source === "extension" || source === "dynamic"
        ? context[source].map((tool) => hostTool(tool, source))
        : tools.map((name) => this.compiled.definedTool(policy.tools.get(toolId(name))!, facts));
    if (sort) named.sort((a, b) => compareUtf8(a.names.id, b.names.id));

    const classOf = (origin: SourceTool): EquivalenceClass =>
      getOrInsert(classes, `${origin.source} ${origin.generated} ${exposure ?? origin.exposure}`, () =>
        initialClass(origin, batch),
      );
    return named.map((each) =>
      new OfferedTool(each.origin, batch, classOf(each.origin), STEP, this.draft.toolCount++).name(each),
    );
  }

  async #mcpTools(batch: OfferBatch): Promise<OfferedTool[]> {
    const { prefix = "", unprefixed = [], maxLength = Infinity, connectorServer } = batch.params;
    const rule = batch.offeredBy.rule.name;
    const rules = { prefix, unprefixed, maxLength: checkedLimit(maxLength, rule) };
    const tools: OfferedTool[] = [];
    const { resourceServers, promptServers } = this.draft.settings.encoding;
    const sources = { connectorServer, resourceServers, promptServers };
    const byServer = this.catalogs.toolsByServer(sources);
    const classes = new Map<unknown, EquivalenceClass>();
    for (const server of this.draft.facts.servers) {
      const origins = byServer[server.serverIndex - 1]!;
      if (origins.length === 0) await this.access.addSyntheticTools(server, batch, rules);
      else this.#addTools(tools, origins, server, batch, classes);
    }
    const { columns } = this.catalogs.naming(sources, rules);
    tools.forEach((tool, row) => {
      tool.columns = columns;
      tool.row = row;
    });
    const { classes: judged } = await this.#runPhases(this.compiled.registration.beforeNaming, new Partition(tools));

    const leftOut = judged
      .flatMap(({ state, members }) => (isAlive(state!) ? [] : members.map(({ position }) => position)))
      .sort((a, b) => a - b);
    const unselected = leftOut
      .map((position) => tools[position]!)
      .sort((a, b) => compareUtf8(a.origin.key, b.origin.key));
    for (const tool of unselected) tool.name(nameAlone(tool.origin, rules)).columns = undefined;
    return this.#name(tools, this.catalogs.naming(sources, rules, leftOut), rule).concat(unselected);
  }

  /** Names the MCP tools that no rule has dropped. @returns Those tools, in the order of registration. */
  #name(tools: readonly OfferedTool[], naming: Naming, rule: string): OfferedTool[] {
    const selected: OfferedTool[] = [];
    for (const { index, named, names, wire, isRepeat } of naming.tools) {
      const tool = tools[index]!;
      if (!tool.isAlive) continue;
      selected.push(tool.name(named, names, wire));
      tool.columns = naming.columns;
      if (isRepeat) this.draft.refuse(tool, rule, "Its server lists it twice, and the first stays.");
    }
    return selected;
  }

  /** Servers of one class put their tools in one class. On the server that hosts apps, each app gets its own class. */
  #addTools(
    tools: OfferedTool[],
    origins: readonly SourceTool[],
    server: RuleTarget,
    batch: OfferBatch,
    classes: Map<unknown, EquivalenceClass>,
  ): void {
    const classOf = (origin: SourceTool): EquivalenceClass =>
      getOrInsert(classes, origin.connector?.id ?? server.eqClass, () => initialClass(origin, batch));
    const shared = server.server === batch.params.connectorServer ? undefined : classOf(origins[0]!);
    for (const origin of origins)
      tools.push(new OfferedTool(origin, batch, shared ?? classOf(origin), server, this.draft.toolCount++));
  }

  /**
   * Sets what the rules read of each tool. Wire names are settled here, before admission, so a deny renames no tool.
   */
  #prepare(tools: readonly OfferedTool[]): void {
    const { policy, registry, settings } = this.draft;
    const loaded = new Map<EquivalenceClass, EquivalenceClass>();
    for (const tool of tools) {
      if (this.#loadedOrder.size > 0) tool.loadedOrder = this.#loadedOrder.get(tool.origin.key) ?? 0;
      if (tool.loadedOrder > 0)
        tool.eqClass = getOrInsert(
          loaded,
          tool.eqClass,
          () => new EquivalenceClass(withChanges(tool.state, { isLoaded: true })),
        );
      if (registry.isTaken(tool.names.id)) tool.change({ isTaken: true });
    }
    const { maxNameLength, reservedNames = [] } = settings.encoding;
    const { flatten = false, namesByServer = false, startsPlainly = false } = settings.encoding;
    if (maxNameLength === undefined) return;
    this.#wireOwners ??= new Map<string, CanonicalNames | null>([
      ...[...policy.tools.values()]
        .filter(({ namespace }) => namespace === PLAIN_NAMESPACE)
        .map(({ namespace, name }) => [name, canonicalNames(namespace, name)] as const),
      ...reservedNames.map((name) => [name, null] as const),
    ]);
    const called = tools.filter((tool) => tool.origin.source !== "hosted");
    const rules = { flatten, namesByServer, startsPlainly, maxLength: checkedLimit(maxNameLength, "configure") };
    const key = Object.values(rules).join(" ");
    const wishes = called.map(byRow(`wish ${key}`, (tool: OfferedTool) => tool.named.wish(rules, key)));
    assignWireNames(wishes, rules.maxLength, this.#wireOwners).forEach((wire, index) => {
      const tool = called[index]!;
      tool.wire = wire;
      tool.wireRules = key;
      if (wire !== wishes[index]) tool.columns = undefined;
    });
  }

  /** Converts the schemas of the tools that no rule has refused. @returns False if a schema was unusable. */
  #convert({ classes }: Partition): boolean {
    const unusable: [OfferedTool, string][] = [];
    for (const { state, members } of classes.filter((each) => isAlive(each.state!))) {
      const key = JSON.stringify(state!.shape);
      const specOf = byRow(`spec ${key}`, (tool: OfferedTool) => tool.named.spec(state!.shape, key));
      for (const tool of members as OfferedTool[]) {
        const spec = specOf(tool);
        if (typeof spec === "string") unusable.push([tool, spec]);
        else tool.converted = spec;
      }
    }
    for (const [tool, why] of unusable.sort(([a], [b]) => a.position - b.position))
      this.draft.refuse(tool, tool.batch.offeredBy.rule.name, why);
    return unusable.length === 0;
  }
}
