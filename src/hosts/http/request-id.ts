import { randomUUID } from "node:crypto";

export const REQUEST_ID_HEADER = "x-request-id";

/** Returns the id that the caller sent if that id is safe to put in a header and a log, and otherwise a new id. */
export function requestIdOf(given: unknown): string {
  return typeof given === "string" && /^[ -~]{1,200}$/.test(given) ? given : randomUUID();
}
