import { getOrInsert } from "../common/caches";
import { PolicyFailureError } from "../common/errors";
import { compareUtf8 } from "../common/text";
import { toolId, type Phase } from "../policy/model";
import { namesOf, PLAIN_NAMESPACE, type Names } from "../specs/names";
import { UnusableSchema } from "../specs/schema-refs";
import type { Shape } from "../specs/tool-spec";
import { assignWireNames } from "../specs/wire-names";
import type { CatalogSet } from "./caches/catalog-set";
import type { CompiledPolicy } from "./caches/compiled-policy";
import type { Draft } from "./draft";
import { nameAlone } from "./mcp-naming";
import { runPhase } from "./phase";
import type { ServerAccess } from "./server-access";
import { hostTool, type SourceTool } from "./source-tool";
import { firstState, STEP, Tool, type Batch, type State } from "./tool";

/** Shorter than this leaves no room for the hashes that keep names apart. */
const SHORTEST_NAME_LIMIT = 20;

function checkedLimit(limit: number, rule: string): number {
  if (limit >= SHORTEST_NAME_LIMIT) return limit;
  throw new PolicyFailureError(rule, `A limit on names must be at least ${SHORTEST_NAME_LIMIT}, not ${limit}.`);
}

/** The one way into the registry: every tool is named, judged by the registration phases, converted and added. */
export class Intake {
  #wireOwners: Map<string, Names | null> | undefined;
  readonly #loadedOrder: ReadonlyMap<string, number>;
  readonly #shapeKeys = new Map<Shape, string>();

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
    for (const batch of batches)
      tools = tools.concat(batch.params.source === "mcp" ? await this.#mcpTools(batch) : this.#otherTools(batch));
    if (tools.length > 0) await this.#register(tools);
    if (batches.some(({ params }) => params.source === "mcp")) this.access.noteDenied();
  }

  async #register(tools: readonly Tool[]): Promise<void> {
    const { draft } = this;
    this.#introduce(tools);

    const { beforeConversion, afterConversion } = this.compiled.registration;
    await this.#judge(beforeConversion, tools);
    for (const tool of tools) if (tool.isAlive) this.#convert(tool);
    await this.#judge(afterConversion, tools);

    for (const tool of tools) {
      draft.registry.add(tool);
      const { action } = tool.batch;
      if (action.rule.event.writes && tool.isRegistered) draft.setFact(action, STEP, true, "first");
    }
  }

  async #judge(phases: readonly Phase[], tools: readonly Tool[]): Promise<void> {
    const alive = (): Tool[] => tools.filter((tool) => tool.isAlive);
    for (const phase of phases) await runPhase(phase, alive, this.draft, this.compiled);
  }

  #otherTools(batch: Batch): Tool[] {
    const { policy, context, facts } = this.draft;
    const { tools = [], source, sort } = batch.params;
    const named =
      source === "extension" || source === "dynamic"
        ? context[source].map((tool) => hostTool(tool, source))
        : tools.map((name) => this.compiled.definedTool(policy.tools.get(toolId(name))!, facts));
    if (sort) named.sort((a, b) => compareUtf8(a.names.id, b.names.id));

    const states = new Map<string, State>();
    const stateOf = (origin: SourceTool): State =>
      getOrInsert(states, `${origin.source} ${origin.generated} ${origin.exposure}`, () => firstState(origin, batch));
    return named.map((each) =>
      new Tool(each.origin, batch, stateOf(each.origin), this.draft.toolCount++, 0).name(each),
    );
  }

  async #mcpTools(batch: Batch): Promise<Tool[]> {
    const { prefix = "", unprefixed = [], maxLength = Infinity, connectorServer } = batch.params;
    const rule = batch.action.rule.name;
    const rules = { prefix, unprefixed, maxLength: checkedLimit(maxLength, rule) };
    const tools: Tool[] = [];
    const byServer = this.catalogs.toolsByServer(connectorServer);
    for (const server of this.draft.facts.servers) {
      const origins = byServer[server.serverIndex - 1]!;
      if (origins.length === 0) await this.access.standInFor(server, batch, rules);
      const state = origins[0] && firstState(origins[0], batch);
      for (const origin of origins)
        tools.push(new Tool(origin, batch, state!, this.draft.toolCount++, server.serverIndex));
    }
    await this.#judge(this.compiled.registration.beforeNaming, tools);

    const passedOver = tools.filter((tool) => !tool.isAlive).sort((a, b) => compareUtf8(a.origin.key, b.origin.key));
    for (const tool of passedOver) tool.name(nameAlone(tool.origin, rules));
    const naming = this.catalogs.name(connectorServer, rules, (index) => tools[index]!.isAlive);
    const selected = naming.map(({ index, named, isRepeat }) => {
      const tool = tools[index]!.name(named);
      if (isRepeat) this.draft.refuse(tool, rule, "Its server lists it twice, and the first stays.");
      return tool;
    });
    return selected.concat(passedOver);
  }

  /** Gives each tool what it needs before any rule judges it. Names are settled here, so a deny renames nothing. */
  #introduce(tools: readonly Tool[]): void {
    const { policy, registry, settings } = this.draft;
    const loaded = new Map<State, State>();
    for (const tool of tools) {
      tool.taken = registry.isTaken(tool.names.id);
      if (this.#loadedOrder.size > 0) tool.loadedOrder = this.#loadedOrder.get(tool.origin.key) ?? 0;
      if (tool.loadedOrder > 0) tool.state = getOrInsert(loaded, tool.state, () => ({ ...tool.state, isLoaded: true }));
    }
    const { flatten = false, maxNameLength, reservedNames = [] } = settings.encoding;
    if (maxNameLength === undefined) return;
    this.#wireOwners ??= new Map<string, Names | null>([
      ...[...policy.tools.values()]
        .filter(({ namespace }) => namespace === PLAIN_NAMESPACE)
        .map(({ namespace, name }) => [name, namesOf(namespace, name)] as const),
      ...reservedNames.map((name) => [name, null] as const),
    ]);
    const called = tools.filter((tool) => tool.origin.source !== "hosted");
    const rules = { flatten, maxLength: checkedLimit(maxNameLength, "configure") };
    const key = `${flatten} ${maxNameLength}`;
    const wishes = called.map((tool) => tool.named.wish(rules, key));
    assignWireNames(wishes, rules.maxLength, this.#wireOwners).forEach((wire, index) => (called[index]!.wire = wire));
  }

  #convert(tool: Tool): void {
    const rule = tool.batch.action.rule.name;
    if (tool.origin.problem !== undefined) return this.draft.refuse(tool, rule, tool.origin.problem);
    const { shape } = tool.state;
    const spec = tool.named.spec(
      shape,
      getOrInsert(this.#shapeKeys, shape, () => JSON.stringify(shape)),
    );
    if (spec instanceof UnusableSchema)
      this.draft.refuse(tool, rule, `Its input schema cannot be used: ${spec.message}.`);
    else tool.converted = spec;
  }
}
