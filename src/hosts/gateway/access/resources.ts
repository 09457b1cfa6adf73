// Lists the resources and templates that a conversation may read, and finds the server of a URI.
import { ProtocolError, ProtocolErrorCode, ResourceNotFoundError } from "@modelcontextprotocol/server";
import pick from "lodash/pick";
import { Redactor } from "../../../core/redaction/redactor";
import { READ_RESOURCE } from "../../../core/step/access-tools";
import { possibleRedactions } from "../../../runtime/planner/output-schemas";
import type { JsonObject } from "../../../util/json";
import { cleanResource, cleanResourceTemplate } from "../protocol/spec-fields";
import { toolMasking } from "../servers/server-output";
import type { AccessView } from "./access-view";
import { accessToolsOf, clientUriOf, type AccessTool } from "./served-tools";
import { isAmbiguous, parseQualifiedUri } from "./uris";

/** A resource of one server, by that server's own URI. */
export interface FoundResource {
  readonly tool: AccessTool;
  readonly uri: string;
}

/** A server that fails to list its resources must not hide those of the other servers. */
async function resourcesOf(access: AccessView, { server }: AccessTool, signal?: AbortSignal): Promise<JsonObject[]> {
  try {
    return (await access.servers.listResources(server, signal)).flatMap<JsonObject>(
      (item) => cleanResource(item) ?? [],
    );
  } catch {
    signal?.throwIfAborted();
    access.conversation.gateway.telemetry.log.warn({ server }, "The server did not list its resources.");
    return [];
  }
}

const templatesOf = ({ offered }: AccessTool): JsonObject[] =>
  offered.flatMap<JsonObject>((template) => cleanResourceTemplate(template) ?? []);

/**
 * A list of resources is a server's data, but no result that a rule could read. So every redaction that could fire
 * applies, and only what a read needs is left if a rule could withhold the resource.
 */
function masked({ plan }: AccessView, { entry, planned }: AccessTool, resources: JsonObject[]): JsonObject[] {
  const mayWithhold = toolMasking(plan.result, entry) === undefined;
  const redactions = possibleRedactions(planned, plan.result);
  if (!redactions) return [];
  const shown = mayWithhold ? resources.map((resource) => pick(resource, "uri", "name", "mimeType")) : resources;
  if (redactions.length === 0) return shown;
  const redactor = new Redactor(redactions);
  return shown.flatMap<JsonObject>((resource) => cleanResource(redactor.json(resource)) ?? []);
}

export async function listResources(access: AccessView, signal: AbortSignal): Promise<JsonObject[]> {
  const lists = access.served(READ_RESOURCE).map(async (tool) => {
    const readable = await access.readable(tool, await resourcesOf(access, tool, signal), ({ uri }) => uri as string);
    return masked(access, tool, readable).map((resource) => ({
      ...resource,
      uri: clientUriOf(access.plan, { server: tool.server, uri: resource.uri as string }),
    }));
  });
  return (await Promise.all(lists)).flat();
}

/** A template is judged as if its text were a URI, so a rule for `hr://*` covers `hr://{id}`. */
export async function listTemplates(access: AccessView): Promise<JsonObject[]> {
  const lists = access.served(READ_RESOURCE).map(async (tool) => {
    const readable = await access.readable(tool, templatesOf(tool), ({ uriTemplate }) => uriTemplate as string);
    return readable.map((template) => ({
      ...template,
      uriTemplate: clientUriOf(access.plan, { server: tool.server, uri: template.uriTemplate as string }),
    }));
  });
  return (await Promise.all(lists)).flat();
}

/** True if the server lists the URI, has a template that starts like it, or names it in a tool's `_meta`. */
async function claims(access: AccessView, tool: AccessTool, uri: string, signal?: AbortSignal): Promise<boolean> {
  const starts = templatesOf(tool).map(({ uriTemplate }) => (uriTemplate as string).split("{")[0]!);
  const ownTools = access.plan.result.tools.filter(({ names }) => names.server === tool.server);
  return (
    starts.some((start) => uri.startsWith(start)) ||
    ownTools.some(({ definition }) => JSON.stringify(definition._meta)?.includes(JSON.stringify(uri))) ||
    (await resourcesOf(access, tool, signal)).some((resource) => resource.uri === uri)
  );
}

/** The access tools that a URI with no server's name may be meant for. */
async function candidatesFor(access: AccessView, uri: string, signal?: AbortSignal): Promise<AccessTool[]> {
  const served = access.served(READ_RESOURCE);
  // The call to a denied tool is refused, and is logged with its reason.
  if (served.length === 0) return accessToolsOf(access.plan, READ_RESOURCE).slice(0, 1);
  if (served.length === 1) return served;
  const isClaimed = await Promise.all(served.map((tool) => claims(access, tool, uri, signal)));
  return served.filter((_, at) => isClaimed[at]);
}

/** @throws ProtocolError unless exactly one server can be meant. */
export async function findResource(access: AccessView, given: string, signal?: AbortSignal): Promise<FoundResource> {
  const address = parseQualifiedUri(given);
  const uri = address?.uri ?? given;
  if (isAmbiguous(uri))
    throw new ProtocolError(
      ProtocolErrorCode.InvalidParams,
      'A URI must have no "." or ".." segment, no control character, and no space at either end.',
    );
  const [tool, other] = address
    ? [accessToolsOf(access.plan, READ_RESOURCE).find(({ server }) => server === address.server)]
    : await candidatesFor(access, uri, signal);
  if (!tool) throw new ResourceNotFoundError(given);
  if (!other) return { tool, uri };
  const message =
    "Several servers have this URI. Use the URI that the list of resources gives, which names the server.";
  throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
}
