// Merges a web search in the caller's request with the plan's web search, so that the limits of both apply.
import { compact, isObject, isStringArray, type JsonObject } from "../util/json";
import type { MergeContext } from "./format";
import { markApplied, replacedBy, webSearchKeyOf } from "./request-tools";

const CONTEXT_SIZES: readonly unknown[] = ["low", "medium", "high"];

/** True if the domain `outer` covers `inner`. A domain covers its subdomains, and may end in a path. */
function covers(outer: string, inner: string): boolean {
  const [a, b] = [outer, inner].map((domain) => domain.toLowerCase().split(/(\/.*)/s)) as [string[], string[]];
  return `.${b[0]}`.endsWith(`.${a[0]}`) && `${b[1] ?? ""}/`.startsWith(`${a[1] ?? ""}/`.replace(/\/+$/, "/"));
}

const nonEmptyList = (list: unknown): readonly string[] | undefined =>
  isStringArray(list) && list.length > 0 ? list : undefined;

/**
 * The domains that both searches allow. Providers do not accept a block list together with an allow list, so a domain
 * that overlaps a blocked domain is left out.
 */
function sharedDomains(own: JsonObject, planned: readonly string[]): string[] {
  const [allowed = planned, blocked = []] = [nonEmptyList(own.allowed_domains), nonEmptyList(own.blocked_domains)];
  const inside = (domains: readonly string[], others: readonly string[]): string[] =>
    domains.filter((domain) => others.some((other) => covers(other, domain)));
  return [...new Set([...inside(allowed, planned), ...inside(planned, allowed)])].filter(
    (domain) => !blocked.some((other) => covers(other, domain) || covers(domain, other)),
  );
}

/** The stricter of each option. Undefined if the two searches have no domain in common. */
function narrowed(own: JsonObject, planned: JsonObject): JsonObject | undefined {
  const both = { ...own, ...planned };
  if (typeof own.type === "string" && !own.type.includes("preview")) both.type = own.type;
  if (own.external_web_access === false || planned.external_web_access === false)
    Object.assign(both, { external_web_access: false, indexed_web_access: undefined });
  if (planned.search_context_size !== undefined)
    both.search_context_size = CONTEXT_SIZES.find((size) =>
      [own, planned].some((each) => each.search_context_size === size),
    );
  const types = nonEmptyList(own.search_content_types);
  if (types && isStringArray(planned.search_content_types))
    both.search_content_types =
      nonEmptyList(planned.search_content_types.filter((type) => types.includes(type))) ?? types;

  const [ownLimits, plannedLimits] = isObject(planned.filters) ? [own.filters, planned.filters] : [own, planned];
  if (!isStringArray(plannedLimits.allowed_domains)) return compact(both);
  const allowed_domains = sharedDomains(isObject(ownLimits) ? ownLimits : {}, plannedLimits.allowed_domains);
  if (allowed_domains.length === 0) return undefined;
  return compact({
    ...both,
    ...(planned.filters ? { filters: { allowed_domains } } : { allowed_domains, blocked_domains: undefined }),
  });
}

function narrowedTool(own: JsonObject, planned: JsonObject): JsonObject | undefined {
  const [key, plannedKey] = [webSearchKeyOf(own), webSearchKeyOf(planned)];
  if (key === undefined || plannedKey === undefined) return narrowed(own, planned);
  const options = narrowed(own[key] as JsonObject, planned[plannedKey] as JsonObject);
  return options && { [key]: options };
}

/** The caller's own web searches, as they were before any plan narrowed them. */
export function callersSearches(searches: readonly JsonObject[]): JsonObject[] {
  return [...new Set(searches.flatMap((search) => replacedBy(search) ?? [search]))];
}

/** True if the policy says nothing about web search, so the caller's own search stays unchanged. */
export function leavesSearchAlone({ result, known }: Pick<MergeContext, "result" | "known">): boolean {
  if (!result.encoding.leavesWebSearch || result.tools.some(({ kind }) => kind === "webSearch")) return false;
  return !known.unoffered.some((tool) => tool.kind === "webSearch" && result.wouldStop(tool));
}

/** The web searches to send: each of the caller's, narrowed by the plan's. If the caller has none, the plan's own. */
export function mergedSearches(
  own: readonly JsonObject[],
  planned: JsonObject | undefined,
  merge: MergeContext,
): JsonObject[] {
  if (own.length === 0) return planned ? [markApplied(planned)] : [];
  const merged = planned
    ? own.map((search) => narrowedTool(search, planned)).filter((search) => search !== undefined)
    : [];
  if (merged.length < own.length) {
    merge.warn(
      planned
        ? "Web search was left out: the request's own and the policy allow no domain in common."
        : "The request's own web search was left out, since the policy does not allow it for this step.",
    );
  }
  return merged.map((search) => markApplied(search, own));
}
