// To the result rules, a resource or a prompt is a tool's result. This module converts to that form and back.
import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import type { GetPromptResult, ReadResourceResult } from "@modelcontextprotocol/server";
import { READ_RESOURCE } from "../../../core/step/access-tools";
import type { ContentBlock, ToolResult } from "../../../providers/types";
import { ERROR_META_KEY, errorResultOf, ServerError } from "../../../runtime/mcp/server-error";
import type { Plan } from "../../../runtime/planner/plan";
import { messageOf } from "../../../util/errors";
import { compact, isArray, isObject, withoutKeys, type JsonObject } from "../../../util/json";
import { contentForClient } from "../protocol/client-results";
import { withoutProtocolKeys } from "../protocol/request-meta";
import { cleanResourceContents } from "../protocol/spec-fields";
import { accessToolsOf, clientUriOf, isServed } from "./served-tools";
import { qualifiedUri } from "./uris";

/** Each block of a prompt carries its message's role. The prompt's description is a block with this role. */
const DESCRIPTION_ROLE = "description";

export const objectsIn = (list: unknown): JsonObject[] => (isArray(list) ? list.filter(isObject) : []);

const metaOf = ({ _meta: meta }: JsonObject): JsonObject =>
  isObject(meta) ? { _meta: withoutProtocolKeys(meta) } : {};

const resultOf = (blocks: readonly JsonObject[], answer: JsonObject): ToolResult => ({
  content: blocks as unknown as ContentBlock[],
  ...metaOf(answer),
});

export const failedResultOf = (error: unknown): ToolResult =>
  errorResultOf(
    error instanceof ServerError ? error : new ServerError(ProtocolErrorCode.InternalError, messageOf(error)),
  );

export function resultOfContents(contents: readonly JsonObject[], answer: JsonObject): ToolResult {
  const blocks = contents.map((resource) => ({ type: "resource", resource }));
  return resultOf(blocks, answer);
}

export function resultOfPrompt(answer: JsonObject): ToolResult {
  const { messages, description } = answer;
  const blocks: JsonObject[] = objectsIn(messages).flatMap(({ role, content }) =>
    (isArray(content) ? content : [content]).map((block) => ({
      ...(isObject(block) ? block : { type: "text", text: block }),
      role: role === "assistant" ? role : "user",
    })),
  );
  if (typeof description === "string") blocks.push({ type: "text", text: description, role: DESCRIPTION_ROLE });
  return resultOf(blocks, answer);
}

/** These requests have no failed result, so a refusal or a server's error is a JSON-RPC error. */
function throwIfFailed(result: ToolResult): void {
  if (!result.isError) return;
  const { _meta: meta } = result as ToolResult & JsonObject;
  const { code, message, data } =
    isObject(meta) && isObject(meta[ERROR_META_KEY]) ? meta[ERROR_META_KEY] : ({} as JsonObject);
  if (Number.isInteger(code)) throw new ProtocolError(code as number, String(message), data);
  const texts = objectsIn(result.content).map(({ text }) => text);
  throw new ProtocolError(ProtocolErrorCode.InvalidParams, texts.join("\n"));
}

/**
 * A plain text block, such as the notice that a result is withheld or cut, becomes the text of the resource.
 *
 * @param uri The URI that the client asked for.
 * @param toClientUri Converts a URI of the server.
 */
export function contentsForClient(
  result: ToolResult,
  uri: string,
  toClientUri: (uri: string) => string,
): ReadResourceResult {
  throwIfFailed(result);
  const contents = objectsIn(result.content).flatMap(({ resource, text }) => {
    if (!isObject(resource)) return { uri, mimeType: "text/plain", text };
    return cleanResourceContents({ ...resource, uri: toClientUri(String(resource.uri)) }) ?? [];
  });
  return { contents, ...metaOf(result as ToolResult & JsonObject) } as ReadResourceResult;
}

export function promptForClient(result: ToolResult, revision: string): GetPromptResult {
  throwIfFailed(result);
  const blocks = objectsIn(result.content);
  const description = blocks.find(({ role }) => role === DESCRIPTION_ROLE)?.text;
  const messages = blocks
    .filter(({ role }) => role !== DESCRIPTION_ROLE)
    .map((block) => ({
      role: block.role === "assistant" ? "assistant" : "user",
      content: contentForClient(withoutKeys(block, ["role"]), revision),
    }));
  return compact({ description, messages, ...metaOf(result as ToolResult & JsonObject) }) as GetPromptResult;
}

const pointsToResource = (block: unknown): boolean =>
  isObject(block) && (block.type === "resource_link" || block.type === "resource");

/** A URI on the web means the same, whichever server gives it. */
const isOnWeb = (uri: string): boolean => /^https?:/i.test(uri);

/**
 * Gives a result's links and embedded resources the URIs under which the client can read them. If only other servers'
 * resources are served, a URI names its server too, so that a read does not get another server's resource.
 */
export function withClientUris(result: ToolResult, plan: Plan, server: string): ToolResult {
  if (!isArray(result.content) || !result.content.some(pointsToResource)) return result;
  const served = accessToolsOf(plan, READ_RESOURCE).filter(isServed);
  if (served.length === 0) return result;
  const uriOf = (uri: string): string => {
    if (served.some((tool) => tool.server === server)) return clientUriOf(plan, { server, uri });
    return isOnWeb(uri) ? uri : qualifiedUri({ server, uri });
  };
  const converted = (holder: unknown): unknown =>
    isObject(holder) && typeof holder.uri === "string" ? { ...holder, uri: uriOf(holder.uri) } : holder;
  const content = (result.content as readonly unknown[]).map((block) => {
    if (!isObject(block) || !pointsToResource(block)) return block;
    return block.type === "resource" ? { ...block, resource: converted(block.resource) } : converted(block);
  });
  return { ...result, content: content as ContentBlock[] };
}
