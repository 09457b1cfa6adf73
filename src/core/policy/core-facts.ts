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
export type Status = (typeof STATUSES)[number];

/** The facts that the core supplies. Each always has its type: a string that does not apply is empty. */
export const CORE_FACTS = {
  "toggles.deny": fact("string[]", "step", "The globs of the operator's kill switch."),
  "toggles.ask": fact("string[]", "step", "The globs of the tools whose calls an operator wants approved."),
  "toggles.features": fact("string[]", "step", "The features that a toggle sets, on or off."),
  "toggles.values": fact("string[]", "step", "The values that a toggle sets."),
  "registry.collision": fact("string", "step", "The id in the first collision recorded so far."),
  "registry.deniedServers": fact("string[]", "step", "The MCP servers that admission has so far left with no tool."),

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
    "Its readOnlyHint is true, which is the server's own claim. The values readOnlyTools and writingTools correct it.",
  ),
  "tool.destructive": fact("boolean", "raw", "True unless it is read-only or its destructiveHint is false."),
  "tool.generated": fact("boolean", "raw", "The planner adds it to reach other tools. Exempt these from broad denies."),
  "tool.parameters": fact(
    "string[]",
    "raw",
    "The top-level parameters that its source gave it, those under a root $ref, allOf, anyOf or oneOf too.",
  ),
  "tool.fingerprint": fact(
    "string",
    "raw",
    "For a tool that an MCP server lists: its raw name, with hashes of its description, schemas and annotations.",
  ),
  "tool.serverFingerprint": fact("string", "raw", "A hash of its server's instructions, if it has any."),
  "tool.connectorId": fact("string", "raw", "The id of the app behind the tool, on the server that fronts apps."),
  "tool.connectorName": fact("string", "raw", "That app's name."),

  "tool.id": fact("string", "named", "namespace.name"),
  "tool.name": fact("string", "named", "Its name within its namespace."),
  "tool.namespace": fact("string", "named", 'Its namespace, which is "functions" for a plain tool.'),
  "tool.namespaced": fact("boolean", "named", "It was offered inside a namespace."),
  "tool.nameSymbols": fact(
    "string[]",
    "named",
    "The characters in its namespace and name that are not ASCII letters or digits.",
  ),
  "tool.codeName": fact("string", "named", "Namespace and name as one word."),
  "tool.identifier": fact("string", "named", "The code name as a JavaScript identifier."),
  "tool.names": fact(
    "string[]",
    "named",
    "The names that this plan shows for it: key, id, name, raw name, wire name, identifier, and the prefixed id without hashes.",
  ),
  "tool.deniedAs": fact(
    "string[]",
    "named",
    "The entries of the kill switch that name it, as any plan or call spells it.",
  ),
  "tool.askedAs": fact("string[]", "named", "The entries of the ask toggle that name it, in the same way."),
  "tool.exposure": fact(
    "string",
    "named",
    "Its exposure so far. Until it is registered, this is the one that its source asked for.",
    EXPOSURES,
  ),
  "tool.exposedIn": fact("string", "named", "The phase that last set its exposure."),
  "tool.pinned": fact("boolean", "named", "A rule has pinned it."),
  "tool.patched": fact("boolean", "named", "A rule has patched it."),
  "tool.status": fact("string", "named", "How far it has come.", STATUSES),
  "tool.taken": fact("boolean", "named", "A tool registered in an earlier phase holds its id."),
  "tool.loaded": fact("boolean", "named", "Its key is in the step's loadedTools."),
  "tool.loadedOrder": fact("number", "named", "Its place in loadedTools, from 1 for the oldest; else 0."),
  "tool.listed": fact("boolean", "named", "It is in the request."),
  "tool.searchable": fact("boolean", "named", "Search finds it."),
  "tool.nested": fact("boolean", "named", "Code can call it."),

  "tool.bytes": fact("number", "shaped", "The size, as JSON, of a namespace that holds this tool alone."),
  "tool.tokens": fact("number", "shaped", "An estimate of the tokens that its definition takes in a request."),
  "tool.descriptionTokens": fact("number", "shaped", "The part of those that its name and description take."),
  "tool.descriptionLength": fact("number", "shaped", "The length of its own description, in UTF-16 units."),
  "tool.declarationTokens": fact("number", "shaped", "An estimate of the tokens of its TypeScript declaration."),
  "tool.namespaceDescription": fact(
    "string",
    "shaped",
    "The description that it brings for its namespace, unless that is blank.",
  ),
  "tool.repairs": fact("string[]", "shaped", "What had to change in its schema."),
  "tool.typeLosses": fact("string[]", "shaped", "The keywords of its schema that a TypeScript type does not enforce."),
  "tool.filtersDomains": fact("boolean", "shaped", "A patch gave it allowedDomains."),
  "tool.allowedDomains": fact("string[]", "shaped", "Those domains."),

  caller: fact("string", "call", "Who makes the call: the model, its code, or the host.", CALLERS),
} as const satisfies Record<string, CoreFact>;

export type CoreFactName = keyof typeof CORE_FACTS;
