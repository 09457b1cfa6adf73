// Searches every copy of the data in a tool's result for a text.
import attempt from "lodash/attempt";
import { contentOf } from "../../providers/tool-output";
import type { ToolResult } from "../../providers/types";
import { isArray, isObject, withoutKeys } from "../../util/json";

/** Each key and value as text. JSON inside a string is read too, since its escapes could hide a text. */
function textsIn(value: unknown): string[] {
  if (isArray(value)) return value.flatMap(textsIn);
  if (isObject(value)) return Object.entries(value).flatMap(([key, item]) => [key, ...textsIn(item)]);
  if (typeof value !== "string") return value === undefined ? [] : [JSON.stringify(value)];
  const parsed: unknown = /^\s*["[{]/.test(value) ? attempt(() => JSON.parse(value) as unknown) : undefined;
  return [value, ...(parsed instanceof Error ? [] : textsIn(parsed))];
}

/** The data of a content block, without the words of MCP's own format. */
function dataOf(block: unknown): unknown[] {
  if (!isObject(block)) return [];
  const content = contentOf(block);
  const { resource } = block;
  const fields = withoutKeys(block, ["type", "resource"]);
  const body = typeof content === "string" ? content : Buffer.from(content.data, "base64").toString();
  return [body, ...Object.values(fields), ...Object.values(isObject(resource) ? resource : {})];
}

export function resultContains(result: ToolResult, text: string): boolean {
  const { content, structuredContent } = result;
  const others = withoutKeys({ ...result }, ["content", "structuredContent", "isError"]);
  const copies = [content.map(dataOf), JSON.stringify(structuredContent), Object.values(others)];
  return textsIn(copies).some((copy) => copy.includes(text));
}
