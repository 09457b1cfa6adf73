// To the policy, reading a server's resource or prompt is a call like any other. An access tool is the tool of such a
// call. A plan lists it, because the model can reach it, but no server does, and the gateway's tool list leaves it out.
import { matchesAny } from "../../util/glob";
import { deepFreeze, NONE, type JsonObject } from "../../util/json";
import type { ToolRecord } from "./frozen-copy";

/** Each access tool is named after the MCP method that it stands for. */
export const READ_RESOURCE = "resources/read";
export const GET_PROMPT = "prompts/get";
export type AccessMethod = typeof READ_RESOURCE | typeof GET_PROMPT;

/** Globs of the servers whose resources and prompts a plan serves. */
export interface ServedServers {
  readonly resourceServers?: readonly string[];
  readonly promptServers?: readonly string[];
}

/** True if the tool is an access tool in a plan that serves these servers. Only an MCP tool has a server. */
export function isAccessTool(
  { server, rawName }: { readonly server: string; readonly rawName: string },
  { resourceServers = NONE, promptServers = NONE }: ServedServers,
): boolean {
  if (rawName === READ_RESOURCE) return server !== "" && matchesAny(server, resourceServers);
  return rawName === GET_PROMPT && server !== "" && matchesAny(server, promptServers);
}

function accessRecord(name: AccessMethod, description: string, schema: JsonObject, offered: JsonObject): ToolRecord {
  const inputSchema = { type: "object", ...schema, additionalProperties: false };
  const annotations = { readOnlyHint: true, destructiveHint: false };
  return { name, definition: deepFreeze({ name, description, inputSchema, annotations, _meta: offered }) };
}

/** A server may list the same items in another order, which is no change. */
const sortedByName = (items: readonly JsonObject[]): JsonObject[] =>
  [...items].sort((a, b) => (String(a.name) < String(b.name) ? -1 : Number(a.name !== b.name)));

/**
 * The access tools of a server that has these resource templates and prompts. The definitions hold both lists, so a
 * change to either list changes a fingerprint.
 */
export function accessRecordsOf(
  resourceTemplates: readonly JsonObject[] | undefined,
  prompts: readonly JsonObject[] | undefined,
): ToolRecord[] {
  const records: ToolRecord[] = [];
  if (resourceTemplates) {
    const schema = { properties: { uri: { type: "string" } }, required: ["uri"] };
    const offered = { resourceTemplates: sortedByName(resourceTemplates) };
    records.push(accessRecord(READ_RESOURCE, "Reads a resource of this server.", schema, offered));
  }
  if (prompts) {
    const schema = { properties: { name: { type: "string" }, arguments: { type: "object" } }, required: ["name"] };
    records.push(accessRecord(GET_PROMPT, "Gets a prompt of this server.", schema, { prompts: sortedByName(prompts) }));
  }
  return records;
}
