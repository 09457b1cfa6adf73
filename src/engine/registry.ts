import { matchesGlob } from "../common/glob";
import type { Tool } from "./tool";

/** How the registry reports what it refuses. */
export interface RegistryEvents {
  refuse(tool: Tool, rule: string, text: string): void;
  collide(id: string): void;
}

/** Every tool offered in one plan, in order, and which of them holds each id. */
export class Registry {
  /** Refused tools keep their place. */
  readonly offered: Tool[] = [];
  readonly #holders = new Map<string, Tool>();
  readonly #reserved = new Map<string, Tool>();
  #leaders = 0;

  constructor(private readonly events: RegistryEvents) {}

  isTaken(id: string): boolean {
    return this.#holders.get(id)?.isRegistered ?? false;
  }

  /** Takes a tool that has been through admission, and registers it unless that refused it or its id is in use. */
  add(tool: Tool): void {
    const { first, evicts } = tool.entrance.params;
    const { id } = tool.identity.names;
    if (first) this.offered.splice(this.#leaders++, 0, tool);
    else this.offered.push(tool);
    if (tool.state.status === "denied" && !this.#reserved.has(id)) this.#reserved.set(id, tool);
    if (tool.state.status !== "offered") return;

    if (evicts) for (const pattern of evicts) this.#evict(pattern, tool);
    const holder = this.#holders.get(id);
    const denied = evicts ? undefined : this.#reserved.get(id);
    if (holder?.isRegistered) {
      this.events.refuse(
        tool,
        holder.entrance.action.rule.name,
        `Its id is held by a ${holder.offer.source} tool that was registered first.`,
      );
      if (tool.offer.source !== "builtin") this.events.collide(id);
    } else if (denied) {
      this.events.refuse(
        tool,
        denied.reason.rule,
        `Its id is reserved for a ${denied.offer.source} tool that was denied.`,
      );
    } else {
      tool.state.status = "registered";
      this.#holders.set(id, tool);
    }
  }

  #evict(pattern: string, newcomer: Tool): void {
    for (const [id, holder] of this.#holders) {
      if (!matchesGlob(id, pattern) || !holder.isRegistered) continue;
      this.events.refuse(
        holder,
        newcomer.entrance.action.rule.name,
        `It was evicted to make way for ${newcomer.identity.names.id}.`,
      );
      this.events.collide(id);
    }
  }
}
