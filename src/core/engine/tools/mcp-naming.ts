// Names the tools of a step's MCP servers together, since two tools may compete for one name.
import { matchesAny } from "../../../util/glob";
import { isSameName, canonicalNames } from "../../tools/names/canonical-names";
import {
  assignMcpNames,
  compareProposedNames,
  proposeMcpName,
  type McpName,
  type ProposedMcpName,
} from "../../tools/names/mcp-names";
import { Columns } from "../caches/columns";
import type { NamedSourceTool, SourceTool } from "./source-tool";

export interface NamingRules {
  readonly prefix: string;
  readonly unprefixed: readonly string[];
  readonly maxLength: number;
}

/** The names of several servers' tools, in the order of registration. */
export interface Naming {
  readonly tools: readonly {
    /** The position in the list that `nameTogether` was given. */
    readonly index: number;
    readonly named: NamedSourceTool;
    readonly names: NamedSourceTool["names"];
    readonly wire: NamedSourceTool["wire"];
    /** True if the server listed the same tool before. */
    readonly isRepeat: boolean;
  }[];
  readonly columns: Columns;
  /** True if no tool's name depends on another tool, so that leaving tools out renames no other. */
  readonly isIndependent: boolean;
}

function seedOf({ server, rawName, connector }: SourceTool, { prefix, unprefixed }: NamingRules): ProposedMcpName {
  return proposeMcpName(server, rawName, matchesAny(server, unprefixed) ? "" : prefix, connector);
}

function underName(tool: SourceTool, given: McpName, seed: ProposedMcpName, { prefix }: NamingRules): NamedSourceTool {
  const usual = seed.namespace.startsWith(prefix)
    ? seed
    : proposeMcpName(tool.server, tool.rawName, prefix, tool.connector);
  return tool.named(
    given.namespace,
    given.name,
    isSameName(usual, given) ? undefined : canonicalNames(usual.namespace, usual.name),
  );
}

/** Names a tool as if there were no other. This is for a tool that was dropped before names were assigned. */
export function nameAlone(tool: SourceTool, rules: NamingRules): NamedSourceTool {
  const seed = seedOf(tool, rules);
  return underName(tool, seed, seed, rules);
}

/** @param indexes The positions in `tools` of the tools to name. */
export function nameTogether(tools: readonly SourceTool[], indexes: readonly number[], rules: NamingRules): Naming {
  const sorted = indexes
    .map((index) => ({ index, seed: seedOf(tools[index]!, rules) }))
    .sort((a, b) => compareProposedNames(a.seed, b.seed));
  const repeats = sorted.map(({ seed }, at) => seed.toolId === sorted[at - 1]?.seed.toolId);
  const seeds = sorted.filter((_, at) => !repeats[at]).map(({ seed }) => seed);
  const names = assignMcpNames(seeds, rules.maxLength);
  const isAsIfAlone = (seed: ProposedMcpName, at: number): boolean =>
    isSameName(seed, names[at]!) || isSameName(assignMcpNames([seed], rules.maxLength)[0], names[at]!);
  let position = -1;
  return {
    tools: sorted.map(({ index, seed }, at) => {
      if (!repeats[at]) position++;
      const named = underName(tools[index]!, names[position]!, seed, rules);
      return { index, named, names: named.names, wire: named.wire, isRepeat: repeats[at]! };
    }),
    columns: new Columns(tools.length),
    isIndependent: seeds.length === sorted.length && seeds.every(isAsIfAlone),
  };
}
