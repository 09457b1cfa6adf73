// What tools give, as MCP results of a size that a model can take.
import { compact, isArray, isObject } from "../../util/json";
import { byteLength, cutToBytes, jsonBytes } from "../../util/text";
import type { PlanResult } from "../../core/engine";
import { contentOf, shownBlocks, textResult } from "../../providers/outcome";
import type { ContentBlock, ToolResult } from "../../providers/types";
import { say } from "../../core/policy/wording";

const RESULT_KEYS = ["content", "structuredContent", "isError", "_meta"];
const BLOCK_TYPES: readonly unknown[] = ["text", "image", "audio", "resource_link", "resource"];

/** What came of running a tool. */
export interface Output {
  readonly result: ToolResult;
  /** What a script gets, as the tool's declaration has it. Without this, the script's call rejects. */
  readonly value?: { readonly forCode: unknown };
}

export const failure = (text: string): Output => ({ result: textResult(text, true) });

export function serversOutput(given: ToolResult): Output {
  const { structuredContent, isError } = given;
  const content = isArray(given.content) ? given.content.filter((block) => isObject(block)) : [];
  return { result: { ...given, content }, value: { forCode: compact({ content, structuredContent, isError }) } };
}

/** Data may have a `content` too, and would then lose its other keys. */
export function isResult(value: unknown): value is ToolResult {
  return (
    isObject(value) &&
    isArray(value.content) &&
    value.content.every((block) => isObject(block) && BLOCK_TYPES.includes(block.type)) &&
    Object.keys(value).every((key) => RESULT_KEYS.includes(key))
  );
}

/** @param given A text, any JSON or an MCP result. */
export function ownOutput(given: unknown): Output {
  if (isResult(given)) return serversOutput(given);
  const text = typeof given === "string" ? given : (JSON.stringify(given) as string | undefined);
  const content = text === undefined ? [] : [{ type: "text" as const, text }];
  const structured = isObject(given) && text?.startsWith("{") && { structuredContent: JSON.parse(text) as unknown };
  return { result: { content, ...structured }, value: { forCode: given } };
}

/**
 * The same object if it fits. Otherwise as much as does, from the start, with a note of what the model misses.
 *
 * @param askedBytes The model's own limit for text, which can only lower the policy's.
 */
export function cutResult(result: ToolResult, { encoding, wording }: PlanResult, askedBytes = Infinity): ToolResult {
  const { maxResultBytes = Infinity, maxMediaBytes = Infinity } = encoding;
  const room = { text: Math.max(0, Math.min(maxResultBytes, askedBytes)), media: maxMediaBytes };
  const { structuredContent, ...rest } = result;
  const isStructureLarge = structuredContent !== undefined && jsonBytes(structuredContent) > room.text;

  let [total, left] = [0, 0];
  const content = shownBlocks(result).flatMap((block): ContentBlock[] => {
    const body = contentOf(block);
    const kind = typeof body === "string" ? "text" : "media";
    const bytes = typeof body === "string" ? byteLength(body) : body.data.length;
    total += bytes;
    if (bytes <= room[kind]) {
      room[kind] -= bytes;
      return [block];
    }
    const text = typeof body === "string" ? cutToBytes(body, room.text) : "";
    if (kind === "text") room.text = 0;
    left += bytes - byteLength(text);
    return text === "" ? [] : [{ type: "text", text }];
  });
  if (left > 0)
    return { ...rest, content: [...content, { type: "text", text: say(wording.resultCut, { left, total }) }] };
  return isStructureLarge ? rest : result;
}
