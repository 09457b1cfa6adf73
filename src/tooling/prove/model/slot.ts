import { getOrInsert } from "../../../util/caches";
import { prevails, type Author, type Merge } from "../../../core/policy/events/precedence";
import { always, either, whenever, type Cases } from "../logic/cases";
import { and, type Bool } from "../logic/formula";
import { choose, type Json } from "../values/json";

const standIns = new WeakMap<object, Map<string, Author>>();

/** One rule for all those that precedence cannot tell from it, which keeps the cases of a holder few. */
export function peerOf(rule: Author): Author {
  if (rule.locked) return rule;
  return getOrInsert(
    getOrInsert(standIns, rule.place.layer, () => new Map<string, Author>()),
    rule.phase,
    () => rule,
  );
}

/** A value that rules set, with the rule that holds it. */
export class Slot {
  #holder: Cases<Author | undefined> = always(undefined);

  constructor(public value: Json) {}

  /** As `Draft.setFact`. */
  set(rule: Author, fires: Bool, value: Json, merge: Merge): void {
    const wins = and(
      fires,
      whenever(this.#holder, (holder) => prevails(rule, holder, merge)),
    );
    this.value = choose(wins, value, this.value);
    if (merge !== "all") this.#holder = either(wins, always(peerOf(rule)), this.#holder);
  }
}
