import type { CoreFactName } from "../policy/core-facts";
import type { Value } from "../policy/model";
import { EMPTY } from "../policy/values";
import type { Tool } from "./tool";

const NONE = EMPTY["string[]"];
const symbolsOf = (name: string): string[] => [...new Set(name.match(/[^A-Za-z0-9]/gu))];

/** How each of the core's tool facts is read. */
export const TOOL_FACTS: Record<Extract<CoreFactName, `tool.${string}`>, (tool: Tool) => Value> = {
  "tool.server": (tool) => tool.server,
  "tool.serverSymbols": (tool) => symbolsOf(tool.server),
  "tool.key": (tool) => tool.offer.key,
  "tool.rawName": (tool) => tool.offer.rawName,
  "tool.source": (tool) => tool.offer.source,
  "tool.readOnly": (tool) => tool.offer.readOnly,
  "tool.destructive": (tool) => tool.offer.destructive,
  "tool.generated": (tool) => tool.offer.generated,
  "tool.connectorId": (tool) => tool.offer.connector?.id ?? "",
  "tool.connectorName": (tool) => tool.offer.connector?.name ?? "",
  "tool.id": (tool) => tool.identity.names.id,
  "tool.name": (tool) => tool.identity.names.name,
  "tool.namespace": (tool) => tool.identity.names.namespace,
  "tool.namespaced": (tool) => tool.identity.namespaced,
  "tool.nameSymbols": ({ identity: { names } }) => symbolsOf(names.namespace + names.name),
  "tool.codeName": (tool) => tool.identity.names.codeName,
  "tool.identifier": (tool) => tool.identity.names.identifier,
  "tool.names": (tool) => tool.aliases,
  "tool.exposure": (tool) => tool.state.exposure,
  "tool.exposedIn": (tool) => tool.state.exposedIn,
  "tool.pinned": (tool) => tool.state.pinned,
  "tool.status": (tool) => tool.state.status,
  "tool.taken": (tool) => tool.state.taken,
  "tool.loaded": (tool) => tool.loadedOrder > 0,
  "tool.loadedOrder": (tool) => tool.loadedOrder,
  "tool.listed": (tool) => tool.state.listed,
  "tool.searchable": (tool) => tool.state.searchable,
  "tool.nested": (tool) => tool.state.nested,
  "tool.bytes": (tool) => tool.spec?.bytes ?? 0,
  "tool.namespaceDescription": ({ spec }) => (spec?.namespaceDescription.trim() ? spec.namespaceDescription : ""),
  "tool.repairs": ({ spec }) => (spec?.repairs.length ? spec.repairs : NONE),
  "tool.typeLosses": ({ spec }) => (spec?.declaration.losses.length ? spec.declaration.losses : NONE),
  "tool.filtersDomains": (tool) => tool.state.patch?.allowedDomains !== undefined,
  "tool.allowedDomains": (tool) => tool.state.patch?.allowedDomains ?? NONE,
};
