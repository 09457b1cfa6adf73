// How the core computes each of its facts about a tool. policy/core-facts.ts declares them.
import difference from "lodash/difference";
import { getOrInsert } from "../../../util/caches";
import { NONE, type JsonObject } from "../../../util/json";
import { jsonBytes, tokensIn } from "../../../util/text";
import type { CoreFactName } from "../../policy/core-facts";
import { limitsWebAccess } from "../../policy/events/tool-events";
import { ARGUMENTS_ROOT } from "../../policy/fact-declaration";
import { otherNamesFact, LISTED_NAMES, type ListedName } from "../../policy/locked-names";
import type { Fact } from "../../policy/model";
import { Level, type Value } from "../../policy/terms";
import { PARAMETERS_ARE_OPEN, PARAMETERS_AS_CALLED } from "../../policy/undeclared-arguments";
import { allParts, fingerprintOf } from "../../tools/fingerprint";
import { aliasesOf } from "../../tools/names/spellings";
import type { OfferedTool } from "../tools/offered-tool";
import type { SourceTool } from "../tools/source-tool";
import type { ToolFactContext } from "./tool-fact-context";

type ToolFactReader = (tool: OfferedTool, context: ToolFactContext) => Value;

const symbolsOf = (name: string): string[] => [...new Set(name.match(/[^A-Za-z0-9]/gu))];

/** The size of a tool's definition without its schema, in the longest form that any API gives it. */
function headBytes({ names, spec }: OfferedTool): number {
  return jsonBytes({
    type: "function",
    function: { name: names.codeName, description: spec?.description, parameters: {} },
  });
}

const fullFingerprints = new WeakMap<SourceTool, string>();

function fullFingerprintOf(tool: SourceTool): string {
  if (!tool.serverFingerprint) return "";
  return getOrInsert(fullFingerprints, tool, () => fingerprintOf(tool.rawName, tool.definition, allParts));
}

/** The facts on which all members of an equivalence class agree. */
export const CLASS_FACTS = {
  "tool.source": (tool) => tool.origin.source,
  "tool.generated": (tool) => tool.origin.generated,
  "tool.connectorId": (tool) => tool.origin.connector?.id ?? "",
  "tool.exposure": (tool) => tool.state.exposure,
  "tool.exposedIn": (tool) => tool.state.exposedIn,
  "tool.pinned": (tool) => tool.state.pinned,
  "tool.patched": (tool) => tool.state.patch !== undefined,
  "tool.status": (tool) => tool.state.status,
  "tool.taken": (tool) => tool.state.isTaken,
  "tool.loaded": (tool) => tool.state.isLoaded,
  "tool.listed": (tool) => tool.state.listed,
  "tool.searchable": (tool) => tool.state.searchable,
  "tool.nested": (tool) => tool.state.nested,
  "tool.filtersDomains": (tool) => tool.state.patch?.allowedDomains !== undefined,
  "tool.limitsWebAccess": (tool) => limitsWebAccess(tool.state.patch),
  "tool.allowedDomains": (tool) => tool.state.patch?.allowedDomains ?? NONE,
  caller: (tool, context) => tool.call?.caller ?? context.caller,
} satisfies Partial<Record<CoreFactName, ToolFactReader>>;

/** The facts that follow from a tool's source and names alone, as long as the hint corrections stay the same. */
export const FIXED_FACTS = {
  "tool.server": (tool) => tool.server,
  "tool.serverSymbols": (tool) => symbolsOf(tool.server),
  "tool.key": (tool) => tool.origin.key,
  "tool.rawName": (tool) => tool.origin.rawName,
  "tool.readOnly": (tool, context) => context.isReadOnly(tool),
  "tool.destructive": (tool, context) => tool.origin.destructiveHint && !context.isReadOnly(tool),
  "tool.parameters": (tool) => tool.origin.parameters,
  "tool.fingerprint": (tool) => tool.origin.fingerprint,
  "tool.fullFingerprint": (tool) => fullFingerprintOf(tool.origin),
  "tool.serverFingerprint": (tool) => tool.origin.serverFingerprint?.() ?? "",
  "tool.connectorName": (tool) => tool.origin.connector?.name ?? "",
  "tool.id": (tool) => tool.names.id,
  "tool.name": (tool) => tool.names.name,
  "tool.namespace": (tool) => tool.names.namespace,
  "tool.namespaced": (tool) => tool.names.namespaced,
  "tool.nameSymbols": ({ names }) => symbolsOf(names.namespace + names.name),
  "tool.codeName": (tool) => tool.names.codeName,
  "tool.identifier": (tool) => tool.names.identifier,
} satisfies Partial<Record<CoreFactName, ToolFactReader>>;

const CORE_FACTS: Record<Extract<CoreFactName, `tool.${string}`>, ToolFactReader> = {
  ...CLASS_FACTS,
  ...FIXED_FACTS,
  "tool.names": aliasesOf,
  "tool.deniedAs": (tool, context) => context.entries("deny", tool),
  "tool.askedAs": (tool, context) => context.entries("ask", tool),
  "tool.loadedOrder": (tool) => tool.loadedOrder,
  "tool.bytes": (tool) => tool.spec?.bytes ?? 0,
  "tool.tokens": (tool) => tokensIn(headBytes(tool) + (tool.spec?.parameterBytes ?? 0)),
  "tool.descriptionTokens": (tool) => tokensIn(headBytes(tool)),
  "tool.descriptionLength": ({ spec }) => spec?.description.length ?? 0,
  "tool.declarationTokens": ({ spec }) => (spec ? tokensIn(jsonBytes(spec.declaration.block)) : 0),
  "tool.namespaceDescription": ({ spec }) =>
    !spec || spec.namespaceDescription.isBlank ? "" : spec.namespaceDescription.text,
  "tool.repairs": ({ spec }) => (spec?.repairs.length ? spec.repairs : NONE),
  "tool.typeLosses": ({ spec }) => (spec?.declaration.losses.length ? spec.declaration.losses : NONE),
};

/** A key for all that a core fact depends on beside the tool. Undefined if the fact is not worth caching. */
export function cacheKeyOf({ name, level }: Fact, tool: OfferedTool, { toggles }: ToolFactContext): string | undefined {
  const { patch, shape, bound } = tool.state;
  if (level === Level.shaped)
    return tool.isAlive && !patch ? JSON.stringify([shape, bound && Object.keys(bound)]) : undefined;
  return /^tool\.(denied|asked)As/.test(name) ? JSON.stringify([tool.wireRules, toggles.deny, toggles.ask]) : undefined;
}

function valuesElsewhere(part: ListedName, tool: OfferedTool, prefixes: readonly string[]): readonly string[] {
  // An MCP tool's key never changes, and may be read before the tool is named.
  if (part === "key") return tool.origin.declared ? [tool.origin.declared.id] : NONE;
  const others = tool.named.knownNames(tool.wire, prefixes).inOtherPlans;
  return part === "names"
    ? others.flatMap(({ id, name, codeName }) => [id, name, codeName])
    : others.map((names) => names[part]);
}

/** For locked rules: the names that the same tool has in other steps and under other packs. */
export const FACTS_ELSEWHERE = Object.fromEntries(
  LISTED_NAMES.map((part): [string, ToolFactReader] => [
    otherNamesFact(`tool.${part}`),
    (tool, { prefixes }) => valuesElsewhere(part, tool, prefixes),
  ]),
);

/** The declared parameters, and any other keys that the call sends. */
function parametersAsCalled({ origin: { parameters }, call }: OfferedTool): readonly string[] {
  const undeclared = call ? difference(Object.keys(call.data[ARGUMENTS_ROOT] as JsonObject), parameters) : NONE;
  return undeclared.length > 0 ? [...parameters, ...undeclared] : parameters;
}

/** How each of the core's tool facts is read. */
export const TOOL_FACTS: Readonly<Record<string, ToolFactReader>> = {
  ...CORE_FACTS,
  ...FACTS_ELSEWHERE,
  [PARAMETERS_AS_CALLED]: parametersAsCalled,
  [PARAMETERS_ARE_OPEN]: (tool) => tool.takesUndeclaredKeys,
};
