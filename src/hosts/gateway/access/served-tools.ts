// The access tools of a plan, which say whose resources and prompts a caller gets.
import type { PlannedTool } from "../../../core/engine";
import type { Entry } from "../../../core/plan/entries";
import { isAccessTool, READ_RESOURCE, type AccessMethod } from "../../../core/step/access-tools";
import type { Plan } from "../../../runtime/planner/plan";
import type { DispatchOptions } from "../../../runtime/session/active-call";
import { getOrInsert } from "../../../util/caches";
import type { JsonObject } from "../../../util/json";
import { isQualified, qualifiedUri, type ResourceAddress } from "./uris";

/** One server's tool for resources or for prompts. */
export interface AccessTool {
  readonly server: string;
  readonly entry: Entry;
  readonly planned: PlannedTool;
  /** The position of `planned` in the plan's tools. */
  readonly index: number;
  /** The server's templates or prompts. They come from the plan, and so are the ones that vetting has judged. */
  readonly offered: readonly JsonObject[];
}

const toolsByPlan = new WeakMap<Plan, readonly AccessTool[]>();

/** The plan's access tools for one method, also those that the policy denies. */
export function accessToolsOf(plan: Plan, method: AccessMethod): AccessTool[] {
  const all = getOrInsert(toolsByPlan, plan, () =>
    plan.entries.flatMap((entry, index): AccessTool[] => {
      if (!isAccessTool(entry, plan.result.encoding)) return [];
      const planned = plan.result.tools[index]!;
      const { resourceTemplates, prompts } = (planned.definition._meta ?? {}) as Record<string, JsonObject[]>;
      return [{ server: entry.server, entry, planned, index, offered: resourceTemplates ?? prompts ?? [] }];
    }),
  );
  return all.filter(({ entry }) => entry.rawName === method);
}

export const isServed = ({ entry }: AccessTool): boolean => entry.listed || entry.searchable;

/** The URI that a client gets. It names the server only if the client may read the resources of several. */
export function clientUriOf(plan: Plan, address: ResourceAddress): string {
  const needsServer = isQualified(address.uri) || accessToolsOf(plan, READ_RESOURCE).filter(isServed).length > 1;
  return needsServer ? qualifiedUri(address) : address.uri;
}

/** Picks an access tool by identity, since a listed tool may go by the same name. */
export const optionsForAccess = ({ server, rawName }: Entry): DispatchOptions => ({
  asLoaded: true,
  framework: { isTool: (entry) => entry.server === server && entry.rawName === rawName },
});
