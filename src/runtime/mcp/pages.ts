import { ProtocolError } from "@modelcontextprotocol/client";
import isEqual from "lodash/isEqual";
import { LimitExceededError } from "../../util/errors";
import { isArray, type JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { jsonBytes } from "../../util/text";

const MAX_PAGES = 1_000;

/**
 * Reads all pages of `tools/list`. An empty string is a valid cursor. But some servers use it to mark the last page,
 * and when it is sent back they return an error or the first page again. Both cases end the list.
 *
 * @param onPage Receives the number of tools so far, after each page but the last.
 */
export async function readAllPages(
  read: (cursor: string | undefined) => Promise<JsonObject>,
  onPage: (tools: number) => void,
): Promise<readonly unknown[]> {
  let all: readonly unknown[] = [];
  const cursors = new Set<string>();
  for (let cursor: string | undefined, bytes = 0; ;) {
    const { tools, nextCursor }: JsonObject = await read(cursor).catch((error: Error) =>
      cursor === "" && error instanceof ProtocolError ? { tools: [] } : Promise.reject(error),
    );
    if (!isArray(tools)) throw new Error("The server's answer to tools/list has no list of tools.");
    if (cursor === "" && all.length > 0 && isEqual(tools[0], all[0])) return all;
    all = all.concat(tools);
    if (all.length > LIMITS.serverTools)
      throw new LimitExceededError("The server's catalog", LIMITS.serverTools, "tools");
    if (typeof nextCursor !== "string" || (nextCursor === "" && cursors.has(""))) return all;
    bytes += jsonBytes(tools);
    if (bytes > LIMITS.inputBytes) throw new LimitExceededError("The server's catalog", LIMITS.inputBytes, "bytes");
    if (cursors.has(nextCursor) || cursors.add(nextCursor).size > MAX_PAGES)
      throw new Error("The server's pages of tools never end.");
    cursor = nextCursor;
    onPage(all.length);
  }
}
