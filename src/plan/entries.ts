import type { Reason } from "../engine/actions";
import type { Tool } from "../engine/tool";
import type { ToolKind } from "../policy/model";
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

export function entryOf(tool: Tool, reason = tool.reason): Entry {
  const { offer, state, wire, isRegistered } = tool;
  const { names } = tool.identity;
  const registered = isRegistered && offer.source !== "hosted";
  const searchable = registered && state.searchable;
  return Object.freeze({
    id: names.id,
    key: offer.key,
    namespace: names.namespace,
    name: names.name,
    rawName: offer.rawName,
    wireName: wire.name,
    wireNamespace: wire.namespace ?? null,
    server: offer.server,
    source: offer.source,
    kind: offer.kind,
    description: (tool.spec ?? offer).description,
    registered,
    denied: state.status === "denied",
    exposure: registered ? state.exposure : null,
    listed: isRegistered && state.listed,
    searchable,
    loaded: searchable && tool.loadedOrder > 0,
    nestedAs: registered && state.nested ? names.identifier : null,
    reason,
  });
}

export type EntrySurface = "listed" | "searchable" | "nested";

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
