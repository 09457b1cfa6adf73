import { prevails, type EventRule, type MergeStrategy } from "../../../core/policy/events/precedence";
import { getOrInsert } from "../../../util/caches";
import { always, either, whenever, type Cases } from "../logic/cases";
import { and, type Bool } from "../logic/formula";
import { choose, type SymbolicJson } from "../values/json";

const representatives = new WeakMap<object, Map<string, EventRule>>();

/** The same representative for all rules that have equal precedence, which keeps the number of cases small. */
export function representativeOf(rule: EventRule): EventRule {
  if (rule.locked) return rule;
  return getOrInsert(
    getOrInsert(representatives, rule.place.layer, () => new Map<string, EventRule>()),
    rule.phase,
    () => rule,
  );
}

/** A symbolic value that rules set, together with the rule that set it, which decides who may overwrite it. */
export class SymbolicSlot {
  #setter: Cases<EventRule | undefined> = always(undefined);

  constructor(public value: SymbolicJson) {}

  /** Sets the value where the rule fires and takes precedence. It models `setFact` in core/engine/draft.ts. */
  set(rule: EventRule, fires: Bool, value: SymbolicJson, merge: MergeStrategy): void {
    const wins = and(
      fires,
      whenever(this.#setter, (setter) => prevails(rule, setter, merge)),
    );
    this.value = choose(wins, value, this.value);
    if (merge !== "all") this.#setter = either(wins, always(representativeOf(rule)), this.#setter);
  }
}
