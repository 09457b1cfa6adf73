// The facts that come from a server's own hints about its tools, and the values with which a policy corrects them.
import type { Fact, Policy } from "./model";

export const isHint = ({ name }: Fact): boolean => name === "tool.readOnly" || name === "tool.destructive";

/** The two values that correct hints: globs of the tools that only read, and globs of the tools that write. */
export function hintValues(policy: Pick<Policy, "facts">): Fact[] {
  return ["values.readOnlyTools", "values.writingTools"].flatMap((name) => policy.facts.get(name) ?? []);
}
