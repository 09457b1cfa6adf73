// Converts a tool's MCP result into the texts and images that every provider API can carry.
import { say, type Wording } from "../core/policy/wording";
import { literalOf, withMarks } from "../util/exact-numbers";
import { isArray, isObject, type JsonObject } from "../util/json";
import { quote } from "../util/text";
import { toJson, toJsonText } from "../util/to-json";
import { readImage, type OutputImage } from "./media";
import { addedText } from "./structured-content";
import type { ContentBlock, ToolResult } from "./types";

export type { OutputImage };

/** A call's result as texts and images. */
export interface ToolOutput {
  readonly parts: readonly (string | OutputImage)[];
  readonly isError: boolean;
}

const MEDIA_TYPES: readonly unknown[] = ["image", "audio", "resource"];

/** The content of an MCP block: text, or base64 data, which may be empty. A block with neither gives its JSON. */
export function contentOf(block: unknown): string | { readonly mimeType: unknown; readonly data: string } {
  const { type, resource, ...own } = isObject(block) ? block : ({} as JsonObject);
  const { text, mimeType, blob, data = blob } = isObject(resource) ? resource : own;
  const hasData = typeof data === "string" && data !== "";
  if (typeof text === "string" && (text !== "" || !hasData)) return literalOf(text) ?? text;
  if (type === "text") return toJsonText(text) ?? "";
  if (type === "resource_link" || !(hasData || MEDIA_TYPES.includes(type))) return toJsonText(block) ?? "";
  return { mimeType: mimeType ?? type, data: hasData ? data : "" };
}

/** A block as text, as an image under the type that its bytes have, or else as a note that names its stated type. */
export function partOf(block: unknown, wording: Wording): string | OutputImage {
  const content = contentOf(block);
  if (typeof content === "string") return content;
  return readImage(content.data) ?? say(wording.notShown, { type: quote(content.mimeType) });
}

/** The blocks to show the model. Structured content that the blocks do not already hold is added as JSON text. */
export function shownBlocks(result: ToolResult): readonly ContentBlock[] {
  const { content, structuredContent } = withMarks(result);
  const blocks = isArray(content) ? content : [];
  const structured = toJson(structuredContent);
  if (structured === undefined) return blocks;
  const all = blocks.map(contentOf);
  const texts = all.filter((each): each is string => typeof each === "string" && each.trim() !== "");
  const media = all.flatMap((each) => (typeof each === "string" || each.data === "" ? [] : each.data));
  const text = addedText(structured, toJson(blocks) as unknown[], texts, media);
  return text === undefined ? blocks : [...blocks, { type: "text", text }];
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
