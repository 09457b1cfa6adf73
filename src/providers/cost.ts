// Measures how many bytes and tokens a plan's tool definitions take up in a request.
import type { PlannedTool, PlanResult } from "../core/engine";
import type { Source } from "../core/step/types";
import { getOrInsert } from "../util/caches";
import { deepFreeze } from "../util/json";
import { jsonBytes, tokensIn } from "../util/text";
import { FORMATS } from ".";

export interface Size {
  readonly tools: number;
  readonly bytes: number;
  /** An estimate: bytes divided by 4.5. */
  readonly tokens: number;
}

export interface Sizes {
  /** The listed tools, which the model reads on every request. */
  readonly listed: Size;
  /** All offered tools: what the model would read if every tool were listed. */
  readonly offered: Size;
}

export interface Cost extends Sizes {
  /** The sizes for each source. Each MCP server counts as a separate source. */
  readonly bySource: readonly (Sizes & { readonly source: Source; readonly server: string })[];
  /** The size of each tool's definition, in the order of `entries`. */
  readonly entryBytes: readonly number[];
}

/** The size of one definition. The schema is most of it, so the schema's cached size is used. */
function bytesOf(tool: PlannedTool, result: PlanResult): number {
  const { spec, kind } = tool;
  const measure = (measured: PlannedTool): number => jsonBytes(FORMATS[result.api].define(measured, result));
  if (kind !== "function" || !spec) return measure(tool);
  return measure({ ...tool, parameters: {} }) - "{}".length + spec.parameterBytes;
}

export function costOf(result: PlanResult): Cost {
  const { tools } = result;
  const entryBytes = tools.map((tool) => bytesOf(tool, result));
  const sizeOf = (indexes: readonly number[]): Size => {
    const bytes = indexes.reduce((sum, index) => sum + entryBytes[index]!, 0);
    return { tools: indexes.length, bytes, tokens: tokensIn(bytes) };
  };
  const sizesOf = (indexes: readonly number[]): Sizes => ({
    listed: sizeOf(indexes.filter((index) => tools[index]!.listed)),
    offered: sizeOf(indexes),
  });

  const groups = new Map<string, number[]>();
  tools.forEach(({ source, names: { server } }, index) =>
    getOrInsert(groups, `${source} ${server}`, () => []).push(index),
  );
  const bySource = [...groups.values()].map((indexes) => {
    const { source, names } = tools[indexes[0]!]!;
    return { source, server: names.server, ...sizesOf(indexes) };
  });
  return deepFreeze({
    ...sizesOf([...entryBytes.keys()]),
    bySource,
    entryBytes,
  });
}
