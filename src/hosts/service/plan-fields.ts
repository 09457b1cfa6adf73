import { getOrInsert } from "../../util/caches";
import { SpecplanError } from "../../util/errors";
import { toArray } from "../../util/json";
import { didYouMean, suggest } from "../../util/suggest";
import { quote } from "../../util/text";
import { partOf, PLAN_KEYS, type Plan, type PlanJson } from "../../runtime/planner/plan";

type Field = keyof PlanJson;

/** The keys that `?fields=a,b` names, or all of them. */
export function fieldsOf(given: string | string[] | undefined): readonly Field[] {
  if (given === undefined) return PLAN_KEYS;
  const names = toArray(given).flatMap((list) => list.split(",").map((name) => name.trim()));
  const unknown = names.find((name) => !PLAN_KEYS.includes(name as Field));
  if (unknown === undefined) return PLAN_KEYS.filter((key) => key === "revision" || names.includes(key));
  const advice = didYouMean(suggest(unknown, PLAN_KEYS)) || ` The fields are ${PLAN_KEYS.join(", ")}.`;
  throw new SpecplanError("invalid_call", `A plan has no field ${quote(unknown)}.${advice}`);
}

/** Writes plans as JSON. */
export class PlanWriter {
  /** The answer that a host asks for on every turn is written once for as long as its plan is kept. */
  readonly #requests = new WeakMap<Plan, Buffer>();

  write(plan: Plan, fields: readonly Field[]): Buffer {
    const write = (): Buffer => Buffer.from(JSON.stringify(partOf(plan, fields)));
    return fields.join() === "revision,request" ? getOrInsert(this.#requests, plan, write) : write();
  }
}
