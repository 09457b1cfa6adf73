import { CALLERS, EXPOSURES, SOURCES } from "../step/types";
import { Level, type ValueType } from "./terms";

interface CoreFact {
  readonly type: ValueType;
  readonly level: Level;
  readonly description: string;
  readonly enum?: readonly string[];
}

const fact = (
  type: ValueType,
  level: keyof typeof Level,
  description: string,
  allowed?: readonly string[],
): CoreFact => ({
  type,
  level: Level[level],
  description,
  ...(allowed && { enum: allowed }),
});

export const STATUSES = ["offered", "registered", "denied", "dropped"] as const;
export type ToolStatus = (typeof STATUSES)[number];

/** The facts that the core supplies. Each always has a value: a string that does not apply is empty. */
export const CORE_FACTS = {
  "toggles.deny": fact("string[]", "step", "The globs of the operator's kill switch."),
  "toggles.ask": fact("string[]", "step", "The globs of the tools whose calls an operator wants approved."),
  "toggles.features": fact("string[]", "step", "The features that a toggle sets, on or off."),
  "toggles.values": fact("string[]", "step", "The values that a toggle sets."),
  "registry.collision": fact("string", "step", "The tool id of the first collision recorded so far."),
  "registry.deniedServers": fact("string[]", "step", "The MCP servers whose tools have all been denied so far."),

  "tool.server": fact("string", "server", "The tool's MCP server."),
  "tool.serverSymbols": fact(
    "string[]",
    "server",
    "The characters in the server's name that are not ASCII letters or digits.",
  ),

  "tool.key": fact(
    "string",
    "raw",
    "server/rawName for an MCP tool, else the id. It never changes with prefixes or hashes, so prefer it.",
  ),
  "tool.rawName": fact("string", "raw", "The name that the tool's source gave it."),
  "tool.source": fact("string", "raw", "Where the tool comes from.", SOURCES),
  "tool.readOnly": fact(
    "boolean",
    "raw",
    "The tool's readOnlyHint is true. That is the server's own claim, which the values readOnlyTools and writingTools can correct.",
  ),
  "tool.destructive": fact("boolean", "raw", "True unless the tool is read-only or its destructiveHint is false."),
  "tool.generated": fact(
    "boolean",
    "raw",
    "The planner adds this tool to reach other tools, as with tool_search and exec. Exempt such tools from broad denies.",
  ),
  "tool.parameters": fact(
    "string[]",
    "raw",
    "The names of the top-level parameters in the tool's original schema, including those under a root $ref, allOf, anyOf or oneOf.",
  ),
  "tool.fingerprint": fact(
    "string",
    "raw",
    "For a tool that an MCP server lists: its raw name, with hashes of its description, schemas and annotations.",
  ),
  "tool.fullFingerprint": fact(
    "string",
    "raw",
    "Like tool.fingerprint, with hashes of the tool's _meta, icons and other fields too.",
  ),
  "tool.serverFingerprint": fact("string", "raw", "A hash of the instructions of the tool's server, if there are any."),
  "tool.connectorId": fact("string", "raw", "The id of the app behind the tool, for a tool of the apps server."),
  "tool.connectorName": fact("string", "raw", "The name of the app behind the tool."),

  "tool.id": fact("string", "named", "namespace.name"),
  "tool.name": fact("string", "named", "The tool's name within its namespace."),
  "tool.namespace": fact("string", "named", 'The namespace, which is "functions" for a plain tool.'),
  "tool.namespaced": fact("boolean", "named", "The tool was offered inside a namespace."),
  "tool.nameSymbols": fact(
    "string[]",
    "named",
    "The characters in the tool's namespace and name that are not ASCII letters or digits.",
  ),
  "tool.codeName": fact("string", "named", "Namespace and name as one word."),
  "tool.identifier": fact("string", "named", "The code name as a JavaScript identifier."),
  "tool.names": fact(
    "string[]",
    "named",
    "The names that this plan shows for the tool: key, id, name, raw name, wire name, identifier, and the prefixed id without hashes.",
  ),
  "tool.deniedAs": fact(
    "string[]",
    "named",
    "The entries of the kill switch that match the tool, under any name that a plan or call may use.",
  ),
  "tool.askedAs": fact("string[]", "named", "The entries of the ask toggle that match the tool, under any such name."),
  "tool.exposure": fact(
    "string",
    "named",
    "The tool's exposure so far. Until the tool is registered, this is the exposure that its source asked for.",
    EXPOSURES,
  ),
  "tool.exposedIn": fact("string", "named", "The phase that last set the tool's exposure."),
  "tool.pinned": fact("boolean", "named", "A rule has pinned the tool."),
  "tool.patched": fact("boolean", "named", "A rule has patched the tool."),
  "tool.status": fact("string", "named", "The tool's status so far.", STATUSES),
  "tool.taken": fact("boolean", "named", "A tool registered in an earlier phase has the same id."),
  "tool.loaded": fact("boolean", "named", "The tool's key is in the step's loadedTools."),
  "tool.loadedOrder": fact(
    "number",
    "named",
    "The tool's position in loadedTools, from 1 for the oldest, or 0 if it is not loaded.",
  ),
  "tool.listed": fact("boolean", "named", "The tool is in the request."),
  "tool.searchable": fact("boolean", "named", "Search can find the tool."),
  "tool.nested": fact("boolean", "named", "Code can call the tool."),

  "tool.bytes": fact("number", "shaped", "The size, as JSON, of a namespace that holds this tool alone."),
  "tool.tokens": fact("number", "shaped", "An estimate of the tokens that the tool's definition takes in a request."),
  "tool.descriptionTokens": fact("number", "shaped", "The part of tool.tokens that the name and description take."),
  "tool.descriptionLength": fact("number", "shaped", "The length of the tool's own description, in UTF-16 units."),
  "tool.declarationTokens": fact("number", "shaped", "An estimate of the tokens of the tool's TypeScript declaration."),
  "tool.namespaceDescription": fact(
    "string",
    "shaped",
    "The description that the tool gives its namespace, unless that is blank.",
  ),
  "tool.repairs": fact("string[]", "shaped", "The repairs that the tool's schema needed."),
  "tool.typeLosses": fact(
    "string[]",
    "shaped",
    "The keywords of the tool's schema that a TypeScript type does not enforce.",
  ),
  "tool.filtersDomains": fact("boolean", "shaped", "A patch gave the tool allowedDomains."),
  "tool.limitsWebAccess": fact("boolean", "shaped", "A patch limited the tool to cached or indexed pages."),
  "tool.allowedDomains": fact("string[]", "shaped", "The allowedDomains that a patch gave the tool."),

  caller: fact("string", "call", "Who makes the call: the model, its code, or the host.", CALLERS),
} as const satisfies Record<string, CoreFact>;

export type CoreFactName = keyof typeof CORE_FACTS;
