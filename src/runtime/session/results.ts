// Converts what tools return into MCP results, and truncates results that are too large for a model.
import sumBy from "lodash/sumBy";
import type { PlanResult } from "../../core/engine";
import { withLongNumbersAsText } from "../../core/plan/long-numbers";
import { say } from "../../core/policy/wording";
import { contentOf, shownBlocks, textResult } from "../../providers/tool-output";
import type { ContentBlock, ToolResult } from "../../providers/types";
import { isUnmarkedText, literalOf, shareHiddenMarks, stringifyWithMarks, withMarks } from "../../util/exact-numbers";
import { isArray, isObject, toArray } from "../../util/json";
import { byteLength, cutToBytes } from "../../util/text";
import { toJson, toJsonText } from "../../util/to-json";

const RESULT_KEYS = ["content", "structuredContent", "isError", "_meta"];
const BLOCK_TYPES: readonly unknown[] = ["text", "image", "audio", "resource_link", "resource"];

/**
 * What a tool returned. `result` is the only copy of the data, so whatever the policy masks there is masked for all.
 */
export interface ExecutionResult {
  readonly result: ToolResult;
  /**
   * What a script gets, to match the tool's declared return type: the MCP result, its text, or the value whose JSON is
   * that text. If unset, the script's call rejects.
   */
  readonly scriptValue?: "mcp" | "text" | "json";
  /** The result as rules read it, if an adapter keeps more of the output than `result`, and masks that part. */
  readonly wholeResult?: () => ToolResult;
  /** True if the result is a message of the session, with no data from a tool. Rules and size limits skip it. */
  readonly isOwnText?: boolean;
  /** The limit on text that the model asked for. */
  readonly requestedBytes?: number;
  /** How many blocks at the end say how a script stands. They are never truncated. */
  readonly noteCount?: number;
}

export const errorOutput = (text: string): ExecutionResult => ({ result: textResult(text, true) });

/** An error result whose text is the session's own. */
export const ownErrorOutput = (text: string): ExecutionResult => ({ ...errorOutput(text), isOwnText: true });

/** The value that a script gets from a call, as JSON text. Undefined if the script's call rejects. */
export function valueForScript({ result, scriptValue }: ExecutionResult): { json: string | undefined } | undefined {
  const { content, structuredContent, isError } = withLongNumbersAsText(withMarks(result));
  if (scriptValue === "mcp") return { json: toJsonText({ content, structuredContent, isError }) };
  const text = content[0]?.text;
  return scriptValue && { json: scriptValue === "text" ? JSON.stringify(text) : text };
}

/** A server may send a bare value where a block belongs. The tool has run, so the value is kept as text. */
function asBlock(value: unknown): ContentBlock {
  if (isObject(value)) return value as ContentBlock;
  return { type: "text", text: literalOf(value) ?? (typeof value === "string" ? value : (toJsonText(value) ?? "")) };
}

export function outputFromMcpResult(given: ToolResult): ExecutionResult {
  const content = toArray<unknown>(given.content)
    .filter((item) => (item ?? null) !== null)
    .map(asBlock);
  return { result: { ...given, content }, scriptValue: "mcp" };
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
  // The value may come from `servers.call`.
  const json = withMarks(shareHiddenMarks(given, toJson(given)));
  if (isMcpResult(json)) return outputFromMcpResult(json);
  const isText = isUnmarkedText(given);
  const text = isText ? given : json === undefined ? undefined : stringifyWithMarks(json);
  const content = text === undefined ? [] : [{ type: "text" as const, text }];
  const scriptValue = isText ? "text" : "json";
  return { result: { content, ...(isObject(json) && { structuredContent: json }) }, scriptValue };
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
