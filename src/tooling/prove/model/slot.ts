import { getOrInsert } from "../../../util/caches";
import { prevails, type Author, type Merge } from "../../../core/policy/events/precedence";
import { always, either, whenever, type Cases } from "../logic/cases";
import { and, type Bool } from "../logic/formula";
import { choose, type SymbolicJson } from "../values/json";

const representatives = new WeakMap<object, Map<string, Author>>();

/** One rule for all those that precedence cannot tell from it, which keeps the cases of a holder few. */
export function representativeOf(rule: Author): Author {
  if (rule.locked) return rule;
  return getOrInsert(
    getOrInsert(representatives, rule.place.layer, () => new Map<string, Author>()),
    rule.phase,
    () => rule,
  );
}

/** A value that rules set, with the rule that holds it. */
export class SymbolicSlot {
  #setter: Cases<Author | undefined> = always(undefined);

  constructor(public value: SymbolicJson) {}

  /** As `Draft.setFact`. */
  set(rule: Author, fires: Bool, value: SymbolicJson, merge: Merge): void {
    const wins = and(
      fires,
      whenever(this.#setter, (setter) => prevails(rule, setter, merge)),
    );
    this.value = choose(wins, value, this.value);
    if (merge !== "all") this.#setter = either(wins, always(representativeOf(rule)), this.#setter);
  }
}
