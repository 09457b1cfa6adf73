// Compares the listed tools of two plans, and says why each one changed. This is `plan.changesSince`.
import type { ServerState } from "../core/engine";
import { placementOf, type Entry } from "../core/plan/entries";
import type { Api } from "../core/step/types";
import { qualifiedName } from "../core/tools/names/spellings";
import type { JsonObject } from "../util/json";
import { printable, quote } from "../util/text";
import { FORMATS } from ".";
import { bodyOf, toolsInRequest, isWebSearch, qualifiedRequestName } from "./request-tools";

/** The fields of a plan's JSON that the comparison reads. */
export interface ComparablePlan {
  readonly revision: string;
  readonly api: Api;
  readonly request: object;
  readonly entries: readonly Entry[];
  readonly servers: readonly ServerState[];
}

export interface ToolChange {
  readonly key: string;
  readonly why: string;
}

/** How the listed tools differ from those of an earlier plan. Any difference causes a prompt-cache miss. */
export interface Churn {
  readonly changed: boolean;
  readonly added: readonly ToolChange[];
  readonly removed: readonly ToolChange[];
  /** Tools that both plans list, with different definitions. */
  readonly modified: readonly ToolChange[];
  readonly reordered: boolean;
  readonly revisionChanged: boolean;
  readonly text: string;
}

/** Each listed tool's definition by key, in the order of the request. */
function definitions({ api, request, entries }: ComparablePlan): Map<string, JsonObject> {
  const listed = entries.filter((entry) => entry.listed);
  const keys = new Map(listed.map((entry) => [qualifiedName(entry.wireNamespace, entry.wireName), entry.key]));
  const hosted = listed.find((entry) => entry.source === "hosted")?.key;
  const found = new Map<string, JsonObject>();
  for (const defined of toolsInRequest(request as JsonObject, FORMATS[api] ?? FORMATS.responses)) {
    const { tool, namespace } = defined;
    const key = isWebSearch(tool) ? hosted : keys.get(qualifiedRequestName(defined));
    if (key !== undefined) found.set(key, { ...bodyOf(tool), "namespace description": namespace?.description });
  }
  return found;
}

function whyAdded(now: Entry, before: Entry | undefined): string {
  return before ? `It was ${placementOf(before)}. ${now.reason.text} (${now.reason.rule})` : "It is newly offered.";
}

function whyRemoved(before: Entry, now: Entry | undefined, servers: readonly ServerState[]): string {
  if (now) return `It is now ${placementOf(now)}. ${now.reason.text} (${now.reason.rule})`;
  const status = servers.find(({ name }) => name === before.server)?.status;
  if (status === "ready" || before.server === "") return "It is no longer offered.";
  return `Its server ${quote(before.server)} ${status === undefined ? "is gone" : status === "failed" ? "failed" : "is starting"}.`;
}

export function churnBetween(previous: ComparablePlan, current: ComparablePlan): Churn {
  const [oldDefinitions, newDefinitions] = [definitions(previous), definitions(current)];
  const byKey = ({ entries }: ComparablePlan): Map<string, Entry> =>
    new Map(entries.toSorted((a, b) => Number(a.registered) - Number(b.registered)).map((entry) => [entry.key, entry]));
  const [before, now] = [byKey(previous), byKey(current)];
  const shared = [...newDefinitions.keys()].filter((key) => oldDefinitions.has(key));

  const added = [...newDefinitions.keys()]
    .filter((key) => !oldDefinitions.has(key))
    .map((key) => ({ key, why: whyAdded(now.get(key)!, before.get(key)) }));
  const removed = [...oldDefinitions.keys()]
    .filter((key) => !newDefinitions.has(key))
    .map((key) => ({ key, why: whyRemoved(before.get(key)!, now.get(key), current.servers) }));
  const modified = shared.flatMap((key) => {
    const [a, b] = [oldDefinitions.get(key)!, newDefinitions.get(key)!];
    const fields = Object.keys({ ...a, ...b }).filter((field) => JSON.stringify(a[field]) !== JSON.stringify(b[field]));
    return fields.length > 0 ? [{ key, why: `Its ${fields.join(" and ")} changed.` }] : [];
  });
  const reordered = [...oldDefinitions.keys()]
    .filter((key) => newDefinitions.has(key))
    .some((key, index) => key !== shared[index]);
  const revisionChanged = previous.revision !== current.revision;
  const changed = added.length + removed.length + modified.length > 0 || reordered;

  const lines = (mark: string, changes: readonly ToolChange[]): string[] =>
    changes.map(({ key, why }) => printable(`${mark} ${key}: ${why}`));
  const text = [
    changed ? "The listed tools changed." : "The listed tools are the same.",
    ...(changed && revisionChanged
      ? [`The policy went from revision ${previous.revision} to ${current.revision}.`]
      : []),
    ...lines("+", added),
    ...lines("-", removed),
    ...lines("~", modified),
    ...(reordered ? ["Their order changed."] : []),
  ].join("\n");
  return { changed, added, removed, modified, reordered, revisionChanged, text };
}
