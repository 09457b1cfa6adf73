import { matchesAny } from "../../util/glob";
import { assignMcpNames, compareSeeds, nameSeed, type McpName, type NameSeed } from "../tools/mcp-names";
import { isSameName, namesOf } from "../tools/names";
import { Columns } from "./caches/columns";
import type { NamedTool, SourceTool } from "./source-tool";

export interface NamingRules {
  readonly prefix: string;
  readonly unprefixed: readonly string[];
  readonly maxLength: number;
}

/** The names of several servers' tools, in the order of registration. */
export interface Naming {
  readonly tools: readonly {
    /** Among the tools as they were given. */
    readonly index: number;
    readonly named: NamedTool;
    readonly names: NamedTool["names"];
    readonly wire: NamedTool["wire"];
    /** Its server listed the same tool before. */
    readonly isRepeat: boolean;
  }[];
  readonly columns: Columns;
  /** No tool's name depends on another's, so leaving some out renames none. */
  readonly isIndependent: boolean;
}

function seedOf({ server, rawName, connector }: SourceTool, { prefix, unprefixed }: NamingRules): NameSeed {
  return nameSeed(server, rawName, matchesAny(server, unprefixed) ? "" : prefix, connector);
}

function underName(tool: SourceTool, given: McpName, seed: NameSeed, { prefix }: NamingRules): NamedTool {
  const usual = seed.namespace.startsWith(prefix) ? seed : nameSeed(tool.server, tool.rawName, prefix, tool.connector);
  return tool.named(
    given.namespace,
    given.name,
    isSameName(usual, given) ? undefined : namesOf(usual.namespace, usual.name),
  );
}

/** Names a tool that was left out before names were given, as if it stood alone. */
export function nameAlone(tool: SourceTool, rules: NamingRules): NamedTool {
  const seed = seedOf(tool, rules);
  return underName(tool, seed, seed, rules);
}

/** @param indexes Those of the tools to name. */
export function nameTogether(tools: readonly SourceTool[], indexes: readonly number[], rules: NamingRules): Naming {
  const sorted = indexes
    .map((index) => ({ index, seed: seedOf(tools[index]!, rules) }))
    .sort((a, b) => compareSeeds(a.seed, b.seed));
  const repeats = sorted.map(({ seed }, at) => seed.toolId === sorted[at - 1]?.seed.toolId);
  const seeds = sorted.filter((_, at) => !repeats[at]).map(({ seed }) => seed);
  const names = assignMcpNames(seeds, rules.maxLength);
  const isAsIfAlone = (seed: NameSeed, at: number): boolean =>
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
