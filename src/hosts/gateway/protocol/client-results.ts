// Converts a result to a form that a client on a given revision of MCP accepts. The tool has already run, so what the
// client would reject is left out or becomes text, and never fails the call.
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/server";
import { readImage } from "../../../providers/media";
import { contentOf, shownBlocks } from "../../../providers/tool-output";
import type { ToolResult } from "../../../providers/types";
import { isObject, own, toArray, type JsonObject } from "../../../util/json";
import { withoutProtocolKeys } from "./request-meta";
import { cleanBlock } from "./spec-fields";

/** The first revision that has each of the later types of block. Revisions are dates, so they compare as text. */
const BLOCK_SINCE: Readonly<Record<string, string>> = { audio: "2025-03-26", resource_link: "2025-06-18" };
const STRUCTURED_CONTENT_SINCE = "2025-06-18";
const ANY_STRUCTURED_CONTENT_SINCE = "2026-07-28";

/** Binary data is of no use as text, so the text gives the block's other fields. */
function describeMedia(block: JsonObject): string {
  const { type, mimeType, uri } = isObject(block.resource) ? { ...block.resource, type: block.type } : block;
  return `This client cannot receive the data of ${JSON.stringify({ type, mimeType, uri })}.`;
}

/** A valid block in place of one that the client would reject. Its text is what result rules have read. */
function substituteFor(block: JsonObject): JsonObject {
  const { annotations, _meta } = block;
  const content = contentOf(block);
  if (typeof content === "string") {
    const others = content === block.text ? block : { annotations, _meta };
    return { ...others, type: "text", text: content };
  }
  const image = readImage(content.data);
  if (image) return { type: "image", data: image.data, mimeType: image.mimeType, annotations, _meta };
  return { type: "text", text: describeMedia(block), annotations, _meta };
}

/** Converts one block of a tool's result or of a prompt's message. */
export function contentForClient(block: unknown, revision: string): ContentBlock {
  const cleaned = cleanBlock(block);
  if (cleaned && revision >= (own(BLOCK_SINCE, cleaned.type as string) ?? "")) return cleaned as ContentBlock;
  return cleanBlock(substituteFor(isObject(block) ? block : { type: "text", text: block })) as ContentBlock;
}

/**
 * Many servers write `null` for a field that they do not set, and Claude Code would show that `null` in place of the
 * text. So `null` counts as the tool's output only if the output schema allows that, or the text says nothing else.
 */
function hasStructuredContent(result: ToolResult, revision: string, outputSchema: JsonObject | undefined): boolean {
  if (result.structuredContent !== null) return result.structuredContent !== undefined;
  if (outputSchema) return outputSchema.type !== "object";
  return (
    revision >= ANY_STRUCTURED_CONTENT_SINCE && toArray(result.content).every((block) => contentOf(block) === "null")
  );
}

/**
 * Converts a tool's result. The SDK's `projectCallToolResult` must follow, to wrap structured content that is not an
 * object for the revisions that require one.
 *
 * @param outputSchema The tool's output schema, as the tool list gives it.
 */
export function resultForClient(result: ToolResult, revision: string, outputSchema?: JsonObject): CallToolResult {
  const { content, structuredContent, isError, _meta, ...others } = result as ToolResult & JsonObject;
  // This key would tell the client that the result is a request for input, or a task.
  delete others.resultType;
  const cleaned = {
    content: toArray(content ?? undefined),
    ...others,
    ...(hasStructuredContent(result, revision, outputSchema) && { structuredContent }),
    ...((isError ?? undefined) !== undefined && { isError: !!isError }),
    ...(isObject(_meta) && { _meta: withoutProtocolKeys(_meta) }),
  };
  const blocks = revision < STRUCTURED_CONTENT_SINCE ? shownBlocks(cleaned) : cleaned.content;
  return { ...cleaned, content: blocks.map((block) => contentForClient(block, revision)) };
}
