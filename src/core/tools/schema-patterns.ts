// Decides whether a schema's regular expression can be sent to a provider.
import attempt from "lodash/attempt";

/** The patterns that a provider accepts: `any` valid one, `basic` (no lookaround or Unicode property) or `none`. */
export const PATTERN_KINDS = ["any", "basic", "none"] as const;
export type PatternKind = (typeof PATTERN_KINDS)[number];

const ADVANCED = /\(\?<?[=!]|\\[pP]\{/;

const isWellFormed = (pattern: string): boolean => attempt(() => new RegExp(pattern, "u")) instanceof RegExp;

/** Servers write needless escapes such as `\_`, which JSON Schema's syntax rejects. Rewrites them as hex escapes. */
function withoutIdleEscapes(pattern: string): string {
  return pattern.replace(/\\(.)/gs, (escape, mark: string) =>
    /[- !"#%&',:;<=>@_`~]/.test(mark) ? `\\x${mark.charCodeAt(0).toString(16)}` : escape,
  );
}

/** The pattern in a form that the provider accepts, or undefined if there is no such form. */
export function sendablePattern(pattern: string, takes: PatternKind): string | undefined {
  if (takes === "none" || (takes === "basic" && ADVANCED.test(pattern))) return undefined;
  if (isWellFormed(pattern)) return pattern;
  const respelt = withoutIdleEscapes(pattern);
  return isWellFormed(respelt) ? respelt : undefined;
}
