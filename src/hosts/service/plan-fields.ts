import { pickPlanJson, PLAN_KEYS, type Plan, type PlanJson } from "../../runtime/planner/plan";
import { getOrInsert } from "../../util/caches";
import { SpecplanError } from "../../util/errors";
import { toArray } from "../../util/json";
import { didYouMean, suggest } from "../../util/suggest";
import { quote } from "../../util/text";

type PlanField = keyof PlanJson;

/** The fields that `?fields=a,b` names, plus `revision`. With no such parameter, all fields. */
export function fieldsOf(given: string | string[] | undefined): readonly PlanField[] {
  if (given === undefined) return PLAN_KEYS;
  const names = toArray(given).flatMap((list) => list.split(",").map((name) => name.trim()));
  const unknown = names.find((name) => !PLAN_KEYS.includes(name as PlanField));
  if (unknown === undefined) return PLAN_KEYS.filter((key) => key === "revision" || names.includes(key));
  const hint = didYouMean(suggest(unknown, PLAN_KEYS)) || ` The fields are ${PLAN_KEYS.join(", ")}.`;
  throw new SpecplanError("invalid_call", `A plan has no field ${quote(unknown)}.${hint}`);
}

/** Serialises the chosen fields of a plan as JSON. */
export class PlanWriter {
  /** Hosts ask for `?fields=request` on every turn, so that response is cached for as long as the plan is. */
  readonly #cachedRequests = new WeakMap<Plan, Buffer>();

  write(plan: Plan, fields: readonly PlanField[]): Buffer {
    const write = (): Buffer => Buffer.from(JSON.stringify(pickPlanJson(plan, fields)));
    return fields.join() === "revision,request" ? getOrInsert(this.#cachedRequests, plan, write) : write();
  }
}
