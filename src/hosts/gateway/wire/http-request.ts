// What requests to /mcp have in common on every protocol revision.
import type { ServerResponse } from "node:http";

/** How often a replica looks for what other replicas have done, on behalf of a client that is connected to it. */
export const POLL_MS = 2_000;

/** The form of the ids that the gateway gives to sessions and to its own requests. */
export const UUID = /^[\da-f-]{36}$/;

export interface McpHttpRequest {
  readonly web: Request;
  readonly parsedBody: unknown;
  readonly out: ServerResponse;
  /** The hash of the caller's token. */
  readonly owner: string | undefined;
  /** The conversation's name in the request's header. */
  readonly name: string | undefined;
}

/** Calls `listener` when the response closes, or at once if it has closed. */
export function onClose(out: ServerResponse, listener: () => void): void {
  if (out.closed) listener();
  else out.once("close", listener);
}
