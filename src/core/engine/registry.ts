import { hasWildcard, matchesGlob } from "../../util/glob";
import { Partition } from "./classes";
import { changed, type Tool } from "./tool";

/** How the registry reports what it refuses. */
export interface RegistryEvents {
  refuse(tool: Tool, rule: string, text: string): void;
  collide(id: string): void;
}

/** Every tool offered in one plan, in order, and which of them holds each id. */
export class Registry {
  /** Refused tools keep their place. */
  readonly offered: Tool[] = [];
  /** The same tools, by class. */
  partition = new Partition([]);
  readonly #holders = new Map<string, Tool>();
  readonly #reserved = new Map<string, Tool>();
  #leaders = 0;

  constructor(private readonly events: RegistryEvents) {}

  isTaken(id: string): boolean {
    return this.#holders.get(id)?.isRegistered ?? false;
  }

  /** Takes tools that have been through admission, and registers each unless that refused it or its id is in use. */
  add(tools: readonly Tool[]): void {
    for (const tool of tools) this.#add(tool);
    this.regroup();
    for (const each of this.partition.classes)
      if (each.state!.status === "offered") each.state = changed(each.state!, { status: "registered" });
  }

  /** Takes note of the tools that have left their classes. */
  regroup(): void {
    this.partition = new Partition(this.offered);
  }

  #add(tool: Tool): void {
    const { first, evicts } = tool.batch.params;
    const { state } = tool;
    const { id } = tool.names;
    if (first) this.offered.splice(this.#leaders++, 0, tool);
    else this.offered.push(tool);
    if (state.status === "denied" && !this.#reserved.has(id)) this.#reserved.set(id, tool);
    if (state.status !== "offered") return;

    if (evicts) for (const pattern of evicts) this.#evict(pattern, tool);
    const holder = this.#holders.get(id);
    const denied = evicts ? undefined : this.#reserved.get(id);
    if (holder?.isAlive) {
      this.events.refuse(
        tool,
        holder.batch.action.rule.name,
        `Its id is held by a ${holder.origin.source} tool that was registered first.`,
      );
      if (tool.origin.source !== "builtin") this.events.collide(id);
    } else if (denied) {
      this.events.refuse(
        tool,
        denied.reason.rule,
        `Its id is reserved for a ${denied.origin.source} tool that was denied.`,
      );
    } else {
      this.#holders.set(id, tool);
    }
  }

  #evict(pattern: string, newcomer: Tool): void {
    for (const id of hasWildcard(pattern) ? this.#holders.keys() : [pattern]) {
      const holder = matchesGlob(id, pattern) ? this.#holders.get(id) : undefined;
      if (!holder?.isAlive) continue;
      this.events.refuse(
        holder,
        newcomer.batch.action.rule.name,
        `It was evicted to make way for ${newcomer.names.id}.`,
      );
      this.events.collide(id);
    }
  }
}
