import { isArray, isObject, type JsonObject } from "../common/json";
import { quote } from "../common/text";
import { say, type Wording } from "../policy/wording";
import type { ImageType, ToolResult } from "./types";

const IMAGE_TYPES: readonly unknown[] = ["image/png", "image/jpeg", "image/gif", "image/webp"] satisfies ImageType[];

export interface Image {
  readonly mimeType: ImageType;
  /** Base64. */
  readonly data: string;
}

/** A call's result, as the texts and images that every API can hold. */
export interface Outcome {
  readonly parts: readonly (string | Image)[];
  readonly isError: boolean;
}

function partOf(block: unknown, wording: Wording): string | Image {
  const { type, resource, ...own } = isObject(block) ? block : ({} as JsonObject);
  const { text, mimeType, blob, data = blob } = isObject(resource) ? resource : own;
  if (typeof text === "string") return text;
  if (type === "resource_link") return JSON.stringify(block);
  if (typeof data === "string" && data !== "" && IMAGE_TYPES.includes(mimeType))
    return { mimeType: mimeType as ImageType, data };
  return say(wording.notShown, { type: quote(mimeType ?? type) });
}

/** Providers reject a blank text, and half a character. */
export function outcomeOf(result: ToolResult | string, wording: Wording): Outcome {
  const { content, structuredContent, isError } = typeof result === "string" ? textResult(result) : result;
  const parts = (isArray(content) ? content : [])
    .map((block) => partOf(block, wording))
    .filter((part) => typeof part !== "string" || part.trim() !== "");
  const hasText = parts.some((part) => typeof part === "string");
  if (!hasText && structuredContent !== undefined) parts.unshift(JSON.stringify(structuredContent));
  return { parts: parts.map((part) => (typeof part === "string" ? part.toWellFormed() : part)), isError: !!isError };
}

export function textResult(text: string, isError = false): ToolResult {
  return { content: [{ type: "text", text }], isError };
}

export const textOf = ({ parts }: Outcome): string => parts.filter((part) => typeof part === "string").join("\n");
export const imagesOf = ({ parts }: Outcome): Image[] => parts.filter((part) => typeof part !== "string");
export const dataUrl = ({ mimeType, data }: Image): string => `data:${mimeType};base64,${data}`;

/** For an API that has no mark for an error. */
export function withErrorInWords(outcome: Outcome, wording: Wording): Outcome {
  if (!outcome.isError) return outcome;
  return { parts: [say(wording.toolFailed, { text: textOf(outcome) }), ...imagesOf(outcome)], isError: true };
}
