// Converts what tools return into MCP results, and truncates results that are too large for a model.
import sumBy from "lodash/sumBy";
import type { PlanResult } from "../../core/engine";
import { say } from "../../core/policy/wording";
import { contentOf, shownBlocks, textResult } from "../../providers/tool-output";
import type { ContentBlock, ToolResult } from "../../providers/types";
import { compact, isArray, isObject } from "../../util/json";
import { byteLength, cutToBytes } from "../../util/text";
import { toJson, toJsonText } from "../../util/to-json";

const RESULT_KEYS = ["content", "structuredContent", "isError", "_meta"];
const BLOCK_TYPES: readonly unknown[] = ["text", "image", "audio", "resource_link", "resource"];

/** What a tool returned, in one form for the model and one for a script. */
export interface ExecutionResult {
  readonly result: ToolResult;
  /**
   * The value that a script receives, matching the tool's declared return type. If unset, the script's call rejects.
   */
  readonly value?: { readonly forCode: unknown };
}

export const errorOutput = (text: string): ExecutionResult => ({ result: textResult(text, true) });

export function outputFromMcpResult(given: ToolResult): ExecutionResult {
  const { structuredContent, isError } = given;
  const content = isArray(given.content) ? given.content.filter((block) => isObject(block)) : [];
  return { result: { ...given, content }, value: { forCode: compact({ content, structuredContent, isError }) } };
}

/** True for an MCP result. The test is strict, because plain data with a `content` key must not lose its other keys. */
export function isMcpResult(value: unknown): value is ToolResult {
  return (
    isObject(value) &&
    isArray(value.content) &&
    value.content.every((block) => isObject(block) && BLOCK_TYPES.includes(block.type)) &&
    Object.keys(value).every((key) => RESULT_KEYS.includes(key))
  );
}

/** @param given A string, an MCP result, or any other value. The tool has done its work, so no value is an error. */
export function outputFromValue(given: unknown): ExecutionResult {
  const json = toJson(given);
  if (isMcpResult(json)) return outputFromMcpResult(json);
  const text = typeof given === "string" ? given : (JSON.stringify(json) as string | undefined);
  const content = text === undefined ? [] : [{ type: "text" as const, text }];
  return { result: { content, ...(isObject(json) && { structuredContent: json }) }, value: { forCode: json } };
}

const bytesOf = (body: ReturnType<typeof contentOf>): number =>
  typeof body === "string" ? byteLength(body) : body.data.length;

/**
 * Truncates a result to the policy's size limits, and appends a note that says how many bytes were left out. Returns
 * the same object if the result fits.
 *
 * @param requestedBytes The limit on text that the model asked for. It can only lower the policy's limit.
 */
export function truncateResult(
  result: ToolResult,
  { encoding, wording }: PlanResult,
  requestedBytes = Infinity,
): ToolResult {
  const { maxResultBytes = Infinity, maxMediaBytes = Infinity } = encoding;
  const capacity = { text: Math.max(0, Math.min(maxResultBytes, requestedBytes)), media: maxMediaBytes };
  const { structuredContent, ...rest } = result;
  const structuredBytes = byteLength(toJsonText(structuredContent) ?? "");
  // A result that fits even with all its structured content needs no search for what its blocks repeat.
  const mostBytes = structuredBytes + sumBy(result.content, (block) => bytesOf(contentOf(block)));
  if (mostBytes <= Math.min(capacity.text, capacity.media)) return result;
  const isStructureLarge = structuredBytes > capacity.text;

  let [total, omitted] = [0, 0];
  const content = shownBlocks(result).flatMap((block): ContentBlock[] => {
    const body = contentOf(block);
    const kind = typeof body === "string" ? "text" : "media";
    const bytes = bytesOf(body);
    total += bytes;
    if (bytes <= capacity[kind]) {
      capacity[kind] -= bytes;
      return [block];
    }
    const text = typeof body === "string" ? cutToBytes(body, capacity.text) : "";
    if (kind === "text") capacity.text = 0;
    omitted += bytes - byteLength(text);
    return text === "" ? [] : [{ type: "text", text }];
  });
  if (omitted > 0)
    return { ...rest, content: [...content, { type: "text", text: say(wording.resultCut, { left: omitted, total }) }] };
  return isStructureLarge ? { ...rest, content } : result;
}
