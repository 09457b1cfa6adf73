import { matchesGlob } from "../common/glob";
import { deepFreeze } from "../common/json";
import { printable, quote } from "../common/text";
import type { Reason } from "../engine/actions";
import type { Encoding } from "../engine/params";
import type { PlanState, Warning } from "../engine/state";
import type { Tool } from "../engine/tool";
import { factsReadBy, type Policy } from "../policy/model";
import type { ServerStatus } from "../step/types";
import { entryOf, type Entry } from "./entries";

export interface ServerState {
  readonly name: string;
  readonly status: ServerStatus;
  readonly error: string | null;
}

/** What one glob of the kill switch matched. */
export interface DenyMatch {
  readonly glob: string;
  /** Keys. */
  readonly tools: readonly string[];
}

function isFeatureRead(policy: Policy, feature: string): boolean {
  return [...policy.rules.values()].some((rule) => factsReadBy(rule).some((fact) => fact.feature === feature));
}

/** A finished run, in the terms that the parts of a plan share. */
export class View {
  /** `entries` is in the same order. */
  readonly tools: readonly Tool[];
  readonly entries: readonly Entry[];
  readonly encoding: Encoding;
  readonly servers: readonly ServerState[];
  readonly denyMatches: readonly DenyMatch[];
  /** Those of the step that this plan still has. */
  readonly loadedTools: readonly string[];
  readonly warnings: readonly Warning[];
  readonly #globs = new Map<Tool, string[]>();

  constructor(readonly state: PlanState) {
    this.tools = state.registry.offered;
    this.encoding = state.encoding;
    this.servers = deepFreeze(
      [...state.context.servers].map(([name, { status, error = null }]) => ({ name, status, error })),
    );
    this.denyMatches = deepFreeze(this.#matchDenies());
    this.entries = Object.freeze(this.tools.map((tool) => entryOf(tool, this.#reason(tool))));
    this.loadedTools = Object.freeze(this.#stillLoaded());
    for (const feature of Object.keys(state.toggles.features)) {
      if (!isFeatureRead(state.policy, feature))
        state.warn(null, null, `The toggle features.${feature} changes nothing: no rule of this policy reads it.`);
    }
    this.warnings = Object.freeze(state.warnings);
  }

  get unavailable(): ServerState[] {
    return this.servers.filter(({ status }) => status !== "ready");
  }

  on(surface: "listed" | "searchable" | "nested" | "declared"): Tool[] {
    return this.tools.filter(
      (tool) => tool.state[surface] && tool.isRegistered && (surface === "listed" || tool.offer.source !== "hosted"),
    );
  }

  entryOf(tool: Tool): Entry {
    return this.entries[this.tools.indexOf(tool)]!;
  }

  /** The globs of the kill switch that match the tool. */
  globsOn(tool: Tool): readonly string[] {
    return this.#globs.get(tool) ?? [];
  }

  #matchDenies(): DenyMatch[] {
    const matches = this.state.toggles.deny.map((glob) => ({ glob, tools: [] as string[] }));
    if (matches.length === 0) return matches;
    // The kill switch denies whatever it matches, so no registered tool can be among them.
    for (const tool of this.tools.filter((each) => !each.isRegistered)) {
      const { aliases } = tool;
      const found = matches.filter(({ glob }) => aliases.some((name) => matchesGlob(name, glob)));
      for (const { tools } of found) tools.push(tool.offer.key);
      if (found.length > 0)
        this.#globs.set(
          tool,
          found.map(({ glob }) => glob),
        );
    }
    return matches;
  }

  #reason(tool: Tool): Reason {
    const { reason } = tool;
    const globs = this.#globs.get(tool);
    const rule = globs && this.state.policy.rules.get(reason.rule);
    if (!rule || !factsReadBy(rule).some(({ name }) => name === "toggles.deny")) return reason;
    return Object.freeze({
      rule: reason.rule,
      text: printable(`${reason.text} Toggle: deny ${globs.map(quote).join(", ")}.`),
    });
  }

  #stillLoaded(): string[] {
    const { loadedTools } = this.state.context;
    const present = new Set(
      this.tools
        .filter((tool) => tool.loadedOrder > 0 && tool.isRegistered && tool.state.exposure !== "hidden")
        .map((tool) => tool.offer.key),
    );
    for (const key of loadedTools) {
      if (!present.has(key))
        this.state.warn(
          null,
          key,
          "It was loaded, but has since gone, or been denied or hidden. It is no longer loaded.",
        );
    }
    return loadedTools.filter((key) => present.has(key));
  }
}
