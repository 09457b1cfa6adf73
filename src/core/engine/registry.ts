import { hasWildcard, matchesGlob } from "../../util/glob";
import { withChanges, type OfferedTool } from "./tools/offered-tool";
import { Partition } from "./tools/partition";

/** How the registry reports the tools that it refuses. */
export interface RegistryEvents {
  refuse(tool: OfferedTool, rule: string, text: string): void;
  recordCollision(id: string): void;
}

/** Every tool that was offered in one plan, in order, and the tool that owns each id. */
export class Registry {
  /** Refused tools keep their place. */
  readonly offered: OfferedTool[] = [];
  /** The same tools, by class. */
  partition = new Partition([]);
  readonly #owners = new Map<string, OfferedTool>();
  /** The ids of denied tools. No later tool may take such an id, or a call meant for the denied tool would reach it. */
  readonly #reserved = new Map<string, OfferedTool>();
  /** How many tools were registered with `first`. */
  #firstCount = 0;

  constructor(private readonly events: RegistryEvents) {}

  isTaken(id: string): boolean {
    return this.#owners.get(id)?.isRegistered ?? false;
  }

  /** Adds tools that have been through admission. A tool is registered unless a rule refused it or its id is in use. */
  add(tools: readonly OfferedTool[]): void {
    for (const tool of tools) this.#add(tool);
    this.regroup();
    for (const each of this.partition.classes)
      if (each.state!.status === "offered") each.state = withChanges(each.state!, { status: "registered" });
  }

  /** Rebuilds the partition, after tools have left their classes. */
  regroup(): void {
    this.partition = new Partition(this.offered);
  }

  #add(tool: OfferedTool): void {
    const { first, evicts } = tool.batch.params;
    const { state } = tool;
    const { id } = tool.names;
    if (first) this.offered.splice(this.#firstCount++, 0, tool);
    else this.offered.push(tool);
    if (state.status === "denied" && !this.#reserved.has(id)) this.#reserved.set(id, tool);
    if (state.status !== "offered") return;

    if (evicts) for (const pattern of evicts) this.#evict(pattern, tool);
    const owner = this.#owners.get(id);
    const denied = evicts ? undefined : this.#reserved.get(id);
    if (owner?.isAlive) {
      this.events.refuse(
        tool,
        owner.batch.offeredBy.rule.name,
        `Its id is held by a ${owner.origin.source} tool that was registered first.`,
      );
      if (tool.origin.source !== "builtin") this.events.recordCollision(id);
    } else if (denied) {
      this.events.refuse(
        tool,
        denied.reason.rule,
        `Its id is reserved for a ${denied.origin.source} tool that was denied.`,
      );
    } else {
      this.#owners.set(id, tool);
    }
  }

  #evict(pattern: string, newcomer: OfferedTool): void {
    for (const id of hasWildcard(pattern) ? this.#owners.keys() : [pattern]) {
      const owner = matchesGlob(id, pattern) ? this.#owners.get(id) : undefined;
      if (!owner?.isAlive) continue;
      this.events.refuse(
        owner,
        newcomer.batch.offeredBy.rule.name,
        `It was evicted to make way for ${newcomer.names.id}.`,
      );
      this.events.recordCollision(id);
    }
  }
}
