// An entry is the public, read-only view of one tool in a plan.
import type { PlannedTool } from "../engine";
import type { Reason, ToolKind } from "../policy/terms";
import type { Exposure, Source } from "../step/types";

/** One tool that was offered, and what the policy decided about it. */
export interface Entry {
  /** `namespace.name`. Ids may repeat, because a tool that loses a name collision still has an entry. */
  readonly id: string;
  /** `server/rawName` for an MCP tool. For any other tool, the same as `id`. */
  readonly key: string;
  /** `functions` for a tool that has no namespace. */
  readonly namespace: string;
  readonly name: string;
  /** The name that the tool's source gave it. */
  readonly rawName: string;
  /** The tool's name in the request, which is the name that the model calls. */
  readonly wireName: string;
  /** The tool's namespace in the request, or null if it has none there. */
  readonly wireNamespace: string | null;
  /** The MCP server's name. Empty for a tool from any other source. */
  readonly server: string;
  readonly source: Source;
  readonly kind: ToolKind;
  /** The tool's own description, without the paragraphs that rules append in the request. */
  readonly description: string;
  /** True if the tool is in the registry. A hosted tool, which the provider runs, is listed but not registered. */
  readonly registered: boolean;
  readonly denied: boolean;
  readonly exposure: Exposure | null;
  readonly listed: boolean;
  readonly searchable: boolean;
  /** True if the tool is searchable and a search has found it in this conversation. */
  readonly loaded: boolean;
  /** The tool's identifier inside Code Mode, or null if scripts cannot call it. */
  readonly nestedAs: string | null;
  readonly reason: Reason;
}

export function entryOf(tool: PlannedTool): Entry {
  const { names, wire, searchable } = tool;
  const registered = tool.status === "registered" && tool.source !== "hosted";
  return Object.freeze({
    id: names.id,
    key: names.key,
    namespace: names.namespace,
    name: names.name,
    rawName: names.rawName,
    wireName: wire.name,
    wireNamespace: wire.namespace ?? null,
    server: names.server,
    source: tool.source,
    kind: tool.kind,
    description: tool.description,
    registered,
    denied: tool.status === "denied",
    exposure: registered ? tool.exposure : null,
    listed: tool.listed,
    searchable,
    loaded: searchable && tool.loadedOrder > 0,
    nestedAs: tool.nested ? names.identifier : null,
    reason: tool.reason,
  });
}

export const ENTRY_SURFACES = ["listed", "searchable", "nested"] as const;
export type EntrySurface = (typeof ENTRY_SURFACES)[number];

export function surfacesOf({ listed, searchable, nestedAs }: Entry): EntrySurface[] {
  return [
    ...(listed ? ["listed" as const] : []),
    ...(searchable ? ["searchable" as const] : []),
    ...(nestedAs === null ? [] : ["nested" as const]),
  ];
}

/** The plan's outcome for a tool in a few words, such as "listed, nested" or "not registered". */
export function placementOf(entry: Entry): string {
  if (surfacesOf(entry).length > 0) return surfacesOf(entry).join(", ");
  if (!entry.registered) return "not registered";
  return entry.exposure === "hidden" ? "hidden" : "on no surface";
}
