import attempt from "lodash/attempt";

/** Which patterns a provider takes: all that are well-formed; those with no lookaround or Unicode property; none. */
export const PATTERN_KINDS = ["any", "basic", "none"] as const;
export type PatternKind = (typeof PATTERN_KINDS)[number];

const ADVANCED = /\(\?<?[=!]|\\[pP]\{/;

const isWellFormed = (pattern: string): boolean => attempt(() => new RegExp(pattern, "u")) instanceof RegExp;

/** Servers escape marks that need none, as in `\_`, which JSON Schema's syntax refuses. */
function withoutIdleEscapes(pattern: string): string {
  return pattern.replace(/\\(.)/gs, (escape, mark: string) =>
    /[- !"#%&',:;<=>@_`~]/.test(mark) ? `\\x${mark.charCodeAt(0).toString(16)}` : escape,
  );
}

/** The pattern in a form that the provider takes, if it has one. */
export function sendablePattern(pattern: string, takes: PatternKind): string | undefined {
  if (takes === "none" || (takes === "basic" && ADVANCED.test(pattern))) return undefined;
  if (isWellFormed(pattern)) return pattern;
  const respelt = withoutIdleEscapes(pattern);
  return isWellFormed(respelt) ? respelt : undefined;
}
