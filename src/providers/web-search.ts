// Merges a web search in the caller's request with the plan's web search, so that the limits of both apply.
import { compact, isObject, isStringArray, type JsonObject } from "../util/json";
import type { Merge } from "./format";
import { markApplied, replacedBy, searchKeyOf } from "./request-tools";

const SIZES: readonly unknown[] = ["low", "medium", "high"];

/** True if the domain `outer` covers `inner`. A domain covers its subdomains, and may end in a path. */
function holds(outer: string, inner: string): boolean {
  const [a, b] = [outer, inner].map((domain) => domain.toLowerCase().split(/(\/.*)/s)) as [string[], string[]];
  return `.${b[0]}`.endsWith(`.${a[0]}`) && `${b[1] ?? ""}/`.startsWith(`${a[1] ?? ""}/`.replace(/\/+$/, "/"));
}

const limitIn = (list: unknown): readonly string[] | undefined =>
  isStringArray(list) && list.length > 0 ? list : undefined;

/**
 * The domains that both searches allow. Providers do not accept a block list together with an allow list, so a domain
 * that overlaps a blocked domain is left out.
 */
function sharedDomains(own: JsonObject, ours: readonly string[]): string[] {
  const [allowed = ours, blocked = []] = [limitIn(own.allowed_domains), limitIn(own.blocked_domains)];
  const inside = (domains: readonly string[], others: readonly string[]): string[] =>
    domains.filter((domain) => others.some((other) => holds(other, domain)));
  return [...new Set([...inside(allowed, ours), ...inside(ours, allowed)])].filter(
    (domain) => !blocked.some((other) => holds(other, domain) || holds(domain, other)),
  );
}

/** The stricter of each option. Undefined if the two searches have no domain in common. */
function narrowed(own: JsonObject, ours: JsonObject): JsonObject | undefined {
  const both = { ...own, ...ours };
  if (typeof own.type === "string" && !own.type.includes("preview")) both.type = own.type;
  if (own.external_web_access === false || ours.external_web_access === false)
    Object.assign(both, { external_web_access: false, indexed_web_access: undefined });
  if (ours.search_context_size !== undefined)
    both.search_context_size = SIZES.find((size) => [own, ours].some((each) => each.search_context_size === size));
  const types = limitIn(own.search_content_types);
  if (types && isStringArray(ours.search_content_types))
    both.search_content_types = limitIn(ours.search_content_types.filter((type) => types.includes(type))) ?? types;

  const [ownLimits, ourLimits] = isObject(ours.filters) ? [own.filters, ours.filters] : [own, ours];
  if (!isStringArray(ourLimits.allowed_domains)) return compact(both);
  const allowed_domains = sharedDomains(isObject(ownLimits) ? ownLimits : {}, ourLimits.allowed_domains);
  if (allowed_domains.length === 0) return undefined;
  return compact({
    ...both,
    ...(ours.filters ? { filters: { allowed_domains } } : { allowed_domains, blocked_domains: undefined }),
  });
}

function narrowedTool(own: JsonObject, ours: JsonObject): JsonObject | undefined {
  const [key, ourKey] = [searchKeyOf(own), searchKeyOf(ours)];
  if (key === undefined || ourKey === undefined) return narrowed(own, ours);
  const options = narrowed(own[key] as JsonObject, ours[ourKey] as JsonObject);
  return options && { [key]: options };
}

/** The caller's own web searches, as they were before any plan narrowed them. */
export function callersSearches(searches: readonly JsonObject[]): JsonObject[] {
  return [...new Set(searches.flatMap((search) => replacedBy(search) ?? [search]))];
}

/** True if the policy says nothing about web search, so the caller's own search stays unchanged. */
export function leavesSearchAlone({ result, known }: Pick<Merge, "result" | "known">): boolean {
  if (!result.encoding.leavesWebSearch || result.tools.some(({ kind }) => kind === "webSearch")) return false;
  return !known.unoffered.some((tool) => tool.kind === "webSearch" && result.wouldStop(tool));
}

/** The web searches to send: each of the caller's, narrowed by the plan's. If the caller has none, the plan's own. */
export function mergedSearches(own: readonly JsonObject[], ours: JsonObject | undefined, merge: Merge): JsonObject[] {
  if (own.length === 0) return ours ? [markApplied(ours)] : [];
  const merged = ours ? own.map((search) => narrowedTool(search, ours)).filter((search) => search !== undefined) : [];
  if (merged.length < own.length) {
    merge.warn(
      ours
        ? "Web search was left out: the request's own and the policy allow no domain in common."
        : "The request's own web search was left out, since the policy does not allow it for this step.",
    );
  }
  return merged.map((search) => markApplied(search, own));
}
