import type { CoreFactName } from "../policy/core-facts";
import type { Value } from "../policy/terms";
import { EMPTY } from "../policy/values";
import { aliasesOf } from "../specs/spellings";
import type { Tool } from "./tool";

/** What some facts need of the plan. */
export interface Surroundings {
  denyEntries(tool: Tool): readonly string[];
}

type Read = (tool: Tool, plan: Surroundings) => Value;

const NONE = EMPTY["string[]"];
const symbolsOf = (name: string): string[] => [...new Set(name.match(/[^A-Za-z0-9]/gu))];

/** Tools that share a state agree on these. */
export const SHARED_FACTS = {
  "tool.server": (tool) => tool.server,
  "tool.serverSymbols": (tool) => symbolsOf(tool.server),
  "tool.source": (tool) => tool.origin.source,
  "tool.generated": (tool) => tool.origin.generated,
  "tool.exposure": (tool) => tool.state.exposure,
  "tool.exposedIn": (tool) => tool.state.exposedIn,
  "tool.pinned": (tool) => tool.state.pinned,
  "tool.status": (tool) => tool.state.status,
  "tool.loaded": (tool) => tool.state.isLoaded,
  "tool.listed": (tool) => tool.state.listed,
  "tool.searchable": (tool) => tool.state.searchable,
  "tool.nested": (tool) => tool.state.nested,
  "tool.filtersDomains": (tool) => tool.state.patch?.allowedDomains !== undefined,
  "tool.allowedDomains": (tool) => tool.state.patch?.allowedDomains ?? NONE,
} satisfies Partial<Record<CoreFactName, Read>>;

/** How each of the core's tool facts is read. */
export const TOOL_FACTS: Record<Extract<CoreFactName, `tool.${string}`>, Read> = {
  ...SHARED_FACTS,
  "tool.key": (tool) => tool.origin.key,
  "tool.rawName": (tool) => tool.origin.rawName,
  "tool.readOnly": (tool) => tool.origin.readOnly,
  "tool.destructive": (tool) => tool.origin.destructive,
  "tool.connectorId": (tool) => tool.origin.connector?.id ?? "",
  "tool.connectorName": (tool) => tool.origin.connector?.name ?? "",
  "tool.id": (tool) => tool.names.id,
  "tool.name": (tool) => tool.names.name,
  "tool.namespace": (tool) => tool.names.namespace,
  "tool.namespaced": (tool) => tool.names.namespaced,
  "tool.nameSymbols": ({ names }) => symbolsOf(names.namespace + names.name),
  "tool.codeName": (tool) => tool.names.codeName,
  "tool.identifier": (tool) => tool.names.identifier,
  "tool.names": aliasesOf,
  "tool.deniedAs": (tool, plan) => plan.denyEntries(tool),
  "tool.taken": (tool) => tool.taken,
  "tool.loadedOrder": (tool) => tool.loadedOrder,
  "tool.bytes": (tool) => tool.spec?.bytes ?? 0,
  "tool.namespaceDescription": ({ spec }) =>
    !spec || spec.namespaceDescription.isBlank ? "" : spec.namespaceDescription.text,
  "tool.repairs": ({ spec }) => (spec?.repairs.length ? spec.repairs : NONE),
  "tool.typeLosses": ({ spec }) => (spec?.declaration.losses.length ? spec.declaration.losses : NONE),
};
