// Chooses the keys of a request's `_meta` that the gateway passes on to a server.
import { isObject, type JsonObject } from "../../../util/json";

const TRACE_KEYS = ["traceparent", "tracestate", "baggage"];
/** MCP reserves a prefix that has one of these as its first or second label, as in `io.modelcontextprotocol/`. */
const RESERVED_LABELS = ["modelcontextprotocol", "mcp"];

/** True for a key that describes one connection, and so means nothing on the other side of the gateway. */
function isProtocolKey(key: string): boolean {
  const slash = key.indexOf("/");
  if (slash < 0) return key === "progressToken";
  const labels = key.slice(0, slash).split(".");
  return labels.length > 1 && labels.slice(0, 2).some((label) => RESERVED_LABELS.includes(label));
}

export const withoutProtocolKeys = (meta: JsonObject): JsonObject =>
  Object.fromEntries(Object.entries(meta).filter(([key]) => !isProtocolKey(key)));

/** A `tracestate` belongs to its `traceparent`, so both come from `_meta` or both from the headers. */
function traceContextOf(meta: JsonObject, headers: Headers | undefined): JsonObject {
  const hasParent = typeof meta.traceparent === "string";
  const entries = TRACE_KEYS.map((key) => {
    if (typeof meta[key] === "string") return [key, meta[key]] as const;
    return [key, hasParent && key === "tracestate" ? undefined : headers?.get(key)] as const;
  });
  return Object.fromEntries(entries.filter(([, value]) => typeof value === "string"));
}

/**
 * The `_meta` to send to a server for a client's request, or undefined if there is none.
 *
 * @param hasManyCallers If true, only the trace context passes. A server sees every caller under the gateway's
 *   credentials, and may take any other key as the user or tenant, while no rule reads `_meta`.
 */
export function forwardedMeta(
  meta: unknown,
  headers: Headers | undefined,
  hasManyCallers = false,
): JsonObject | undefined {
  if (meta === undefined && headers === undefined) return undefined;
  const given = isObject(meta) ? meta : {};
  const forwarded = { ...(!hasManyCallers && withoutProtocolKeys(given)), ...traceContextOf(given, headers) };
  return Object.keys(forwarded).length > 0 ? forwarded : undefined;
}
