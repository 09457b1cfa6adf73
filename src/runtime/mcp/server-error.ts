// A server's JSON-RPC error, and the failed result that stands for an error.
import { textResult } from "../../providers/tool-output";
import type { ToolResult } from "../../providers/types";
import { messageOf } from "../../util/errors";
import { compact, isObject, withoutKeys, type JsonObject } from "../../util/json";
import { toJsonText } from "../../util/to-json";

/** The key in a failed result's `_meta` that holds the server's JSON-RPC error, as `{ code, message, data }`. */
export const ERROR_META_KEY = "specplan/error";

/** The JSON-RPC error with which a server has answered a request. */
export class ServerError extends Error {
  override readonly name = "ServerError";

  constructor(
    readonly code: number,
    message: string,
    readonly data?: unknown,
  ) {
    super(message);
  }
}

/** The result of a failed call. A server often gives the reason only in its error's data, so the text has that too. */
export function errorResultOf(error: unknown): ToolResult {
  if (!(error instanceof ServerError)) return textResult(messageOf(error), true);
  const { code, message, data } = error;
  const text = data === undefined || data === null ? message : `${message}\n${toJsonText(data)}`;
  const result = { ...textResult(text, true), _meta: { [ERROR_META_KEY]: compact({ code, message, data }) } };
  return result;
}

/** Removes keys from a result's `_meta`, and `_meta` itself if they were its only keys. */
export function withoutMetaKeys(result: JsonObject, keys: readonly string[]): JsonObject {
  const { _meta: meta } = result;
  if (!isObject(meta) || !keys.some((key) => key in meta)) return result;
  const rest = withoutKeys(meta, keys);
  return Object.keys(rest).length > 0 ? { ...result, _meta: rest } : withoutKeys(result, ["_meta"]);
}
