import type { Fact, Policy } from "./model";

export const isHint = ({ name }: Fact): boolean => name === "tool.readOnly" || name === "tool.destructive";

/** The values that correct those hints: the globs of the tools that only read, and of those that write. */
export function hintValues(policy: Pick<Policy, "facts">): Fact[] {
  return ["values.readOnlyTools", "values.writingTools"].flatMap((name) => policy.facts.get(name) ?? []);
}
