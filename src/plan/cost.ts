import type { Tool } from "../engine/tool";
import type { ToolSpec } from "../specs/tool-spec";
import { Few, kept } from "../common/caches";
import { deepFreeze } from "../common/json";
import { jsonBytes } from "../common/text";
import type { Source } from "../step/types";
import { FORMATS } from "./formats";
import type { View } from "./view";

/** Tool definitions run at 4.3 to 4.8 bytes for each token of the o200k vocabulary. */
const BYTES_PER_TOKEN = 4.5;

export interface Size {
  readonly tools: number;
  readonly bytes: number;
  /** An estimate: bytes divided by 4.5. */
  readonly tokens: number;
}

export interface Sizes {
  /** What the model reads on every request. */
  readonly listed: Size;
  /** What it would read if every tool that was offered were listed. */
  readonly offered: Size;
}

export interface Cost extends Sizes {
  /** Each MCP server counts as a source of its own. */
  readonly bySource: readonly (Sizes & { readonly source: Source; readonly server: string })[];
  /** The size of each tool's definition, in the order of `entries`. */
  readonly entryBytes: readonly number[];
}

const measured = new WeakMap<ToolSpec, Few<number>>();

function bytesOf(tool: Tool, view: View): number {
  const { api } = view.state.context;
  const measure = (): number => jsonBytes(FORMATS[api].define(tool, view));
  if (!tool.spec || tool.appended || tool.offer.kind !== "function") return measure();
  return kept(
    kept(measured, tool.spec, () => new Few()),
    `${api} ${tool.wire.name}`,
    measure,
  );
}

export function costOf(view: View): Cost {
  const entryBytes = view.tools.map((tool) => bytesOf(tool, view));
  const sizeOf = (indexes: readonly number[]): Size => {
    const bytes = indexes.reduce((sum, index) => sum + entryBytes[index]!, 0);
    return { tools: indexes.length, bytes, tokens: Math.ceil(bytes / BYTES_PER_TOKEN) };
  };
  const sizesOf = (indexes: readonly number[]): Sizes => ({
    listed: sizeOf(indexes.filter((index) => view.entries[index]!.listed)),
    offered: sizeOf(indexes),
  });

  const groups = new Map<string, number[]>();
  view.entries.forEach(({ source, server }, index) => kept(groups, `${source} ${server}`, () => []).push(index));
  const bySource = [...groups.values()].map((indexes) => {
    const { source, server } = view.entries[indexes[0]!]!;
    return { source, server, ...sizesOf(indexes) };
  });
  return deepFreeze({
    ...sizesOf([...entryBytes.keys()]),
    bySource,
    entryBytes,
  });
}
