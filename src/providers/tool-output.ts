// Converts a tool's MCP result into the texts and images that every provider API can carry.
import { say, type Wording } from "../core/policy/wording";
import { isArray, isObject, type JsonObject } from "../util/json";
import { quote } from "../util/text";
import type { ContentBlock, ImageType, ToolResult } from "./types";

const IMAGE_TYPES: readonly unknown[] = ["image/png", "image/jpeg", "image/gif", "image/webp"] satisfies ImageType[];

export interface OutputImage {
  readonly mimeType: ImageType;
  /** Base64. */
  readonly data: string;
}

/** A call's result as texts and images. */
export interface ToolOutput {
  readonly parts: readonly (string | OutputImage)[];
  readonly isError: boolean;
}

/** The content of an MCP block: text, or base64 data, which may be empty. */
export function contentOf(block: unknown): string | { readonly mimeType: unknown; readonly data: string } {
  const { type, resource, ...own } = isObject(block) ? block : ({} as JsonObject);
  const { text, mimeType, blob, data = blob } = isObject(resource) ? resource : own;
  if (typeof text === "string") return text;
  if (type === "resource_link") return JSON.stringify(block);
  return { mimeType: mimeType ?? type, data: typeof data === "string" ? data : "" };
}

function partOf(block: unknown, wording: Wording): string | OutputImage {
  const content = contentOf(block);
  if (typeof content === "string") return content;
  const isImage = content.data !== "" && IMAGE_TYPES.includes(content.mimeType);
  return isImage ? (content as OutputImage) : say(wording.notShown, { type: quote(content.mimeType) });
}

/**
 * The blocks to show the model. If the result has no text, its structured content is added as JSON text, unless that
 * would repeat the data of an image or another binary block.
 */
export function shownBlocks({ content, structuredContent }: ToolResult): readonly ContentBlock[] {
  const blocks = isArray(content) ? content : [];
  if (structuredContent === undefined) return blocks;
  const all = blocks.map(contentOf);
  if (all.some((each) => typeof each === "string" && each.trim() !== "")) return blocks;
  const text = JSON.stringify(structuredContent);
  const repeats = all.some((each) => typeof each !== "string" && each.data !== "" && text.includes(each.data));
  return repeats ? blocks : [{ type: "text", text }, ...blocks];
}

/** Converts a result. Providers reject blank text and lone surrogates, so those are removed or replaced. */
export function toolOutputOf(result: ToolResult | string, wording: Wording): ToolOutput {
  const whole = typeof result === "string" ? textResult(result) : result;
  const parts = shownBlocks(whole)
    .map((block) => partOf(block, wording))
    .filter((part) => typeof part !== "string" || part.trim() !== "");
  return {
    parts: parts.map((part) => (typeof part === "string" ? part.toWellFormed() : part)),
    isError: !!whole.isError,
  };
}

export function textResult(text: string, isError = false): ToolResult {
  return { content: [{ type: "text", text }], isError };
}

export const textOf = ({ parts }: ToolOutput): string => parts.filter((part) => typeof part === "string").join("\n");
export const imagesOf = ({ parts }: ToolOutput): OutputImage[] => parts.filter((part) => typeof part !== "string");
export const dataUrl = ({ mimeType, data }: OutputImage): string => `data:${mimeType};base64,${data}`;

/** Says in the text that the call failed, for an API that has no error flag. */
export function withErrorText(output: ToolOutput, wording: Wording): ToolOutput {
  if (!output.isError) return output;
  return { parts: [say(wording.toolFailed, { text: textOf(output) }), ...imagesOf(output)], isError: true };
}
