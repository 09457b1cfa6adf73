// Asks running services whether they have a change in force.
import { setTimeout } from "node:timers/promises";
import isEqual from "lodash/isEqual";
import { messageOf, SpecplanError } from "../../util/errors";
import { isObject } from "../../util/json";
import { abbreviate, quote } from "../../util/text";
import { itemsOf, keyOf } from "../../core/policy/toggles/items";
import type { Change } from "../../runtime/planner/toggle-edits";

const POLL_MS = 100;
const ANSWER_MS = 5_000;

/**
 * A replica has the change if it has the revision. It may also have more toggles files than were named, or a later
 * change too, and then it must show each item as the change left it.
 */
export interface Wanted {
  readonly togglesRevision: string | undefined;
  readonly changes: readonly Change[];
}

/** The URL of a replica's status, from its own address or that of its MCP endpoint. */
export function statusUrlOf(given: string): URL {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    const message = `A replica is a URL with no password in it, such as http://127.0.0.1:7878, not ${quote(given.replace(/\/\/.*@/, "//…@"))}.`;
    throw new SpecplanError("invalid_call", message);
  }
  url.pathname = url.pathname.replace(/(\/mcp|\/v1\/policy)?\/*$/, "/v1/policy");
  return url;
}

function shows(toggles: unknown, changes: readonly Change[]): boolean {
  const items = itemsOf(toggles);
  return changes.every((change) => {
    const value = items.get(keyOf(change))?.value;
    return change.to === undefined ? !isEqual(value, change.from) : isEqual(value, change.to);
  });
}

/** Why the replica does not have the change. Undefined if it has. */
async function lagOf(url: URL, wanted: Wanted, token: string | undefined, ms: number): Promise<string | undefined> {
  try {
    const headers = token ? { authorization: `Bearer ${token}` } : undefined;
    const response = await fetch(url, { headers, redirect: "manual", signal: AbortSignal.timeout(ms) });
    const status: unknown = await response.json().catch(() => undefined);
    if (response.status === 401) return "it wants its token: set SPECPLAN_TOKEN, or give --token-file";
    if (!isObject(status) || typeof status.togglesRevision !== "string" || !isObject(status.toggles))
      return `it answers ${response.status}, with no status of specplan`;
    const { togglesRevision, toggles, lastError } = status;
    if (togglesRevision === wanted.togglesRevision) return undefined;
    if (wanted.changes.length > 0 && shows(toggles, wanted.changes)) return undefined;
    const error = isObject(lastError) ? `, and its files are bad. ${abbreviate(messageOf(lastError), 400)}` : "";
    return `it has togglesRevision ${abbreviate(togglesRevision, 64)}${error}`;
  } catch (error) {
    return `it does not answer (${messageOf((error as Error).cause ?? error)})`;
  }
}

/** Resolves once the replica has the change, or the time is up. Then it gives the reason. */
export async function waitFor(
  url: URL,
  wanted: Wanted,
  token: string | undefined,
  timeoutMs: number,
): Promise<string | undefined> {
  for (const end = Date.now() + timeoutMs; ; await setTimeout(POLL_MS)) {
    const lag = await lagOf(url, wanted, token, Math.min(ANSWER_MS, Math.max(1_000, Math.ceil(end - Date.now()))));
    if (lag === undefined || Date.now() >= end) return lag;
  }
}
