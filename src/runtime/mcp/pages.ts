import { ProtocolError } from "@modelcontextprotocol/client";
import isEqual from "lodash/isEqual";
import { LimitExceededError } from "../../util/errors";
import { isArray, type JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { jsonBytes } from "../../util/text";

const MOST_PAGES = 1_000;

/**
 * Reads the pages of `tools/list`. An empty cursor is one like any other. But some servers end with it, and if they
 * are given it back, refuse it or start again.
 *
 * @param onPage Gets the count so far, if more are to come.
 */
export async function allPages(
  read: (cursor: string | undefined) => Promise<JsonObject>,
  onPage: (tools: number) => void,
): Promise<readonly unknown[]> {
  let all: readonly unknown[] = [];
  const cursors = new Set<string>();
  for (let cursor: string | undefined, bytes = 0; ;) {
    const { tools, nextCursor }: JsonObject = await read(cursor).catch((error: Error) =>
      cursor === "" && error instanceof ProtocolError ? { tools: [] } : Promise.reject(error),
    );
    if (!isArray(tools)) throw new Error("Its answer to tools/list has no list of tools.");
    if (cursor === "" && all.length > 0 && isEqual(tools[0], all[0])) return all;
    all = all.concat(tools);
    if (all.length > LIMITS.serverTools) throw new LimitExceededError("Its catalog", LIMITS.serverTools, "tools");
    if (typeof nextCursor !== "string" || (nextCursor === "" && cursors.has(""))) return all;
    bytes += jsonBytes(tools);
    if (bytes > LIMITS.inputBytes) throw new LimitExceededError("Its catalog", LIMITS.inputBytes, "bytes");
    if (cursors.has(nextCursor) || cursors.add(nextCursor).size > MOST_PAGES)
      throw new Error("Its pages of tools never end.");
    cursor = nextCursor;
    onPage(all.length);
  }
}
