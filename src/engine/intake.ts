import { PolicyFailureError } from "../common/errors";
import { compareUtf8 } from "../common/text";
import { toolId, type Phase, type ToolDefinition } from "../policy/model";
import { namesOf, PLAIN_NAMESPACE, type Names } from "../specs/names";
import { UnusableSchema } from "../specs/schema-refs";
import { assignWireNames } from "../specs/wire-names";
import { STEP } from "./facts";
import { identityAlone, nameMcpTools } from "./mcp-naming";
import { setOnce } from "./mutations";
import { definedIdentity, hostIdentity, mcpOffers, type Identity } from "./offers";
import type { PhaseRunner } from "./phase-runner";
import type { PlanState } from "./state";
import { Tool, type Entrance } from "./tool";

/** Shorter than this leaves no room for the hashes that keep names apart. */
const SHORTEST_NAME_LIMIT = 20;

const alive = (tools: readonly Tool[]) => (): Tool[] => tools.filter((tool) => tool.isAlive);

function checkedLimit(limit: number, rule: string): number {
  if (limit >= SHORTEST_NAME_LIMIT) return limit;
  throw new PolicyFailureError(rule, `A limit on names must be at least ${SHORTEST_NAME_LIMIT}, not ${limit}.`);
}

export function identityOfDefined(defined: ToolDefinition, { facts }: PlanState): Identity {
  return definedIdentity(
    defined,
    defined.namespaceFrom ? (facts.read(defined.namespaceFrom, STEP) as string) : defined.namespace,
  );
}

/** The one way into the registry: every tool is named, judged by the registration phases, converted and added. */
export class Intake {
  #count = 0;
  #wireOwners: Map<string, Names | null> | undefined;
  readonly #loadedOrder: ReadonlyMap<string, number>;

  constructor(
    private readonly plan: PlanState,
    private readonly runner: PhaseRunner,
  ) {
    this.#loadedOrder = new Map(plan.context.loadedTools.map((key, index) => [key, index + 1]));
  }

  /** Takes in what one phase offered. */
  async admit(entrances: readonly Entrance[]): Promise<void> {
    const { plan } = this;
    const groups: Tool[][] = [];
    for (const entrance of entrances)
      groups.push(entrance.params.source === "mcp" ? await this.#mcpTools(entrance) : this.#otherTools(entrance));
    const batch = ([] as Tool[]).concat(...groups);
    this.#introduce(batch);

    const phases = this.#phases("offer");
    const shaped = phases.findLastIndex(({ events }) => events.includes("shape")) + 1;
    for (const phase of phases.slice(0, shaped)) await this.runner.run(phase, alive(batch));
    for (const tool of batch) if (tool.isAlive) this.#convert(tool);
    for (const phase of phases.slice(shaped)) await this.runner.run(phase, alive(batch));

    for (const tool of batch) {
      plan.registry.add(tool);
      const { action } = tool.entrance;
      if (action.rule.event.writes && tool.isRegistered) setOnce(plan, STEP, true, action);
    }
  }

  #phases(scope: Phase["scope"]): Phase[] {
    return this.plan.policy.phases.filter((phase) => phase.scope === scope);
  }

  #otherTools(entrance: Entrance): Tool[] {
    const { policy, context } = this.plan;
    const { tools = [], source, sort } = entrance.params;
    const identities =
      source === "extension" || source === "dynamic"
        ? context[source].map((tool) => hostIdentity(tool, source))
        : tools.map((name) => identityOfDefined(policy.tools.get(toolId(name))!, this.plan));
    if (sort) identities.sort((a, b) => compareUtf8(a.names.id, b.names.id));
    return identities.map((identity) => {
      const tool = new Tool(identity.offer, entrance, this.#count++, 0);
      tool.identity = identity;
      return tool;
    });
  }

  async #mcpTools(entrance: Entrance): Promise<Tool[]> {
    const { prefix = "", unprefixed = [], maxLength = Infinity, connectorServer } = entrance.params;
    const rule = entrance.action.rule.name;
    const rules = { prefix, unprefixed, maxLength: checkedLimit(maxLength, rule) };
    const tools: Tool[] = [];
    for (const { server, serverIndex } of this.plan.facts.servers) {
      for (const offer of mcpOffers(server, this.plan.context.servers.get(server)!, server === connectorServer)) {
        tools.push(new Tool(offer, entrance, this.#count++, serverIndex));
      }
    }
    for (const phase of this.#phases("raw")) await this.runner.run(phase, alive(tools));

    const selected = alive(tools)();
    const passedOver = tools.filter((tool) => !tool.isAlive).sort((a, b) => compareUtf8(a.offer.key, b.offer.key));
    for (const tool of passedOver) tool.identity = identityAlone(tool.offer, rules);
    const named = nameMcpTools(
      selected.map((tool) => tool.offer),
      rules,
    ).map(({ index, identity, isRepeat }) => {
      const tool = selected[index]!;
      tool.identity = identity;
      if (isRepeat) this.plan.refuse(tool, rule, "Its server lists it twice, and the first stays.");
      return tool;
    });
    return named.concat(passedOver);
  }

  /** Gives each tool what it needs before any rule judges it. Names are settled here, so a deny renames nothing. */
  #introduce(batch: readonly Tool[]): void {
    for (const tool of batch) {
      tool.wire = tool.identity.wire;
      tool.state.taken = this.plan.registry.isTaken(tool.identity.names.id);
      if (this.#loadedOrder.size > 0) tool.loadedOrder = this.#loadedOrder.get(tool.offer.key) ?? 0;
    }
    const { flatten = false, maxNameLength, reservedNames = [] } = this.plan.encoding;
    if (maxNameLength === undefined) return;
    const ownPlain = [...this.plan.policy.tools.values()].filter(({ namespace }) => namespace === PLAIN_NAMESPACE);
    this.#wireOwners ??= new Map<string, Names | null>([
      ...ownPlain.map(({ namespace, name }) => [name, namesOf(namespace, name)] as const),
      ...reservedNames.map((name) => [name, null] as const),
    ]);
    const called = batch.filter((tool) => tool.offer.source !== "hosted");
    const rules = { flatten, maxLength: checkedLimit(maxNameLength, "configure") };
    assignWireNames(
      called.map((tool) => tool.identity.names),
      rules,
      this.#wireOwners,
    ).forEach((wire, index) => (called[index]!.wire = wire));
  }

  #convert(tool: Tool): void {
    const rule = tool.entrance.action.rule.name;
    if (tool.offer.problem !== undefined) return this.plan.refuse(tool, rule, tool.offer.problem);
    const { shape, key } = tool.shape ?? this.plan.shapes;
    const spec = tool.identity.spec(shape, key);
    if (spec instanceof UnusableSchema)
      this.plan.refuse(tool, rule, `Its input schema cannot be used: ${spec.message}.`);
    else tool.spec = spec;
  }
}
