import { prove } from "../../src";
import { all } from "./plans";

export const never = (outcome: string, ...conditions: unknown[]) => ({
  name: "claim",
  never: outcome,
  conditions: all(...conditions),
});

/** The result of proving the invariant named `claim`. */
export async function resultOf(rules: unknown[], options: object = {}): Promise<any> {
  const { invariants } = await prove({ rules: rules as object[], ...options });
  return invariants.find(({ name }) => name === "claim");
}
