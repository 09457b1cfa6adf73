// A cache of one plan, which spares a session from planning again before each call.
//
// The engine caches plans too, but to find one it must validate, copy and hash the whole step, and it caches nothing
// for a catalog that is not prepared. That costs from 30 µs a call to several milliseconds, which a script or the
// gateway would pay on every call. Comparing the step with a copy of the last step is far cheaper.
import cloneDeepWith from "lodash/cloneDeepWith";
import { PreparedCatalog } from "../../core/step/catalog";
import { isValidator } from "../../core/step/validators";
import type { JsonObject } from "../../util/json";
import type { Plan } from "../planner/plan";

/**
 * A deep copy for `matchesCopy`. A prepared catalog is immutable, so it is shared. A schema validator can change with
 * no change to its keys, so it is copied as NaN, which matches nothing.
 */
const copyOf = (value: unknown): unknown =>
  cloneDeepWith(value, (part) => (part instanceof PreparedCatalog ? part : isValidator(part) ? NaN : undefined));

/** Deep equality of own keys. Unlike lodash's `isEqual` it compares key order too, which a request preserves. */
function matchesCopy(value: unknown, copy: unknown): boolean {
  if (value === copy) return true;
  if (typeof value !== "object" || typeof copy !== "object" || !value || !copy) return false;
  if (copy instanceof PreparedCatalog || Object.getPrototypeOf(value) !== Object.getPrototypeOf(copy)) return false;
  const [keys, copied] = [Object.keys(value), Object.keys(copy)];
  return (
    keys.length === copied.length &&
    keys.every((key, at) => key === copied[at] && matchesCopy((value as JsonObject)[key], (copy as JsonObject)[key]))
  );
}

export class LastPlanCache {
  #last: { readonly key: readonly unknown[]; readonly input: unknown; readonly plan: Plan } | undefined;

  /**
   * Returns the last plan if `key` and `input` are unchanged, and otherwise calls `makePlan`.
   *
   * @param key Immutable values, which are compared by identity.
   * @param input The host's data, which is compared by content because the host may mutate it.
   */
  async get(key: readonly unknown[], input: unknown, makePlan: () => Promise<Plan>): Promise<Plan> {
    const last = this.#last;
    if (last?.key.every((part, at) => part === key[at]) && matchesCopy(input, last.input)) return last.plan;
    this.#last = { key, input: copyOf(input), plan: await makePlan() };
    return this.#last.plan;
  }
}
