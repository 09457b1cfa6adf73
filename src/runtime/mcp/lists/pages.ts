// The lists that a server has, and how to read all pages of a list.
import isEqual from "lodash/isEqual";
import { LimitExceededError } from "../../../util/errors";
import { compact, isArray, type JsonObject } from "../../../util/json";
import { LIMITS, MIB } from "../../../util/limits";
import { jsonBytes } from "../../../util/text";
import { ServerError } from "../server-error";

const MAX_PAGES = 1_000;

/** Each list by the key that holds its items. */
export const LISTS = {
  tools: { method: "tools/list", subject: "catalog", maxItems: LIMITS.serverTools, maxBytes: LIMITS.inputBytes },
  prompts: { method: "prompts/list", subject: "list of prompts", maxItems: 10_000, maxBytes: 8 * MIB },
  resourceTemplates: {
    method: "resources/templates/list",
    subject: "list of resource templates",
    maxItems: 10_000,
    maxBytes: 8 * MIB,
  },
  resources: { method: "resources/list", subject: "list of resources", maxItems: 100_000, maxBytes: 32 * MIB },
} as const;

export type ListKey = keyof typeof LISTS;

export interface ServerListing {
  readonly items: readonly unknown[];
  /** The shortest time for which a page is fresh. Zero if a page does not say. */
  readonly ttlMs: number;
}

/**
 * Reads all pages of a list. An empty string is a valid cursor. But some servers use it to mark the last page, and when
 * it is sent back they return an error or the first page again. Both cases end the list.
 *
 * @param onPage Receives the number of items so far, after each page but the last.
 */
export async function readAllPages(
  key: ListKey,
  request: (method: string, params: JsonObject) => Promise<JsonObject>,
  onPage?: (items: number) => void,
): Promise<ServerListing> {
  const { method, subject, maxItems, maxBytes } = LISTS[key];
  const listing = { items: [] as unknown[], ttlMs: Infinity };
  const cursors = new Set<string>();
  for (let cursor: string | undefined, bytes = 0; ;) {
    const page = await request(method, compact({ cursor })).catch((error: Error) =>
      cursor === "" && error instanceof ServerError ? undefined : Promise.reject(error),
    );
    if (!page) return listing;
    const { [key]: items, nextCursor, ttlMs } = page;
    if (!isArray(items)) throw new Error(`The server's answer to ${method} has no list of ${key}.`);
    if (cursor === "" && listing.items.length > 0 && isEqual(items[0], listing.items[0])) return listing;
    if (listing.items.length + items.length > maxItems)
      throw new LimitExceededError(`The server's ${subject}`, maxItems, key);
    for (const item of items) listing.items.push(item);
    listing.ttlMs = Math.min(listing.ttlMs, typeof ttlMs === "number" ? Math.max(ttlMs, 0) : 0);

    const isLast = typeof nextCursor !== "string" || (nextCursor === "" && cursors.has(""));
    // The catalog measures the tools itself, and rejects a tool that is too deep to be measured here.
    if (isLast && key === "tools") return listing;
    bytes += jsonBytes(items) + (isLast ? 0 : nextCursor.length);
    if (bytes > maxBytes) throw new LimitExceededError(`The server's ${subject}`, maxBytes, "bytes");
    if (isLast) return listing;
    if (cursors.has(nextCursor) || cursors.add(nextCursor).size > MAX_PAGES)
      throw new Error(`The server's pages of ${key} never end.`);
    cursor = nextCursor;
    onPage?.(listing.items.length);
  }
}
