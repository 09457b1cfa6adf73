import type { PlannedTool } from "../engine";
import type { Reason, ToolKind } from "../policy/terms";
import type { Exposure, Source } from "../step/types";

/** One tool that was offered, and what became of it. */
export interface Entry {
  /** `namespace.name`. Ids may repeat: a collision's loser keeps its entry. */
  readonly id: string;
  /** `server/rawName` for an MCP tool, else the id. */
  readonly key: string;
  /** `functions` for a plain tool. */
  readonly namespace: string;
  readonly name: string;
  readonly rawName: string;
  /** What the model calls. */
  readonly wireName: string;
  /** The namespace that the model calls it in, if the request has one for it. */
  readonly wireNamespace: string | null;
  /** Empty unless it is an MCP tool. */
  readonly server: string;
  readonly source: Source;
  readonly kind: ToolKind;
  /** Its own description, without what the request appends. */
  readonly description: string;
  /** Hosted tools are listed without being registered. */
  readonly registered: boolean;
  readonly denied: boolean;
  readonly exposure: Exposure | null;
  readonly listed: boolean;
  readonly searchable: boolean;
  /** It is searchable, and search has found it in this conversation. */
  readonly loaded: boolean;
  /** Its identifier inside Code Mode. */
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

/** Where a tool is, in a few words. */
export function fateOf(entry: Entry): string {
  if (surfacesOf(entry).length > 0) return surfacesOf(entry).join(", ");
  if (!entry.registered) return "not registered";
  return entry.exposure === "hidden" ? "hidden" : "on no surface";
}
