// Decides which rule wins when two events set the same field.
import type { Reason } from "../terms";

/**
 * What happens when two events set the same field:
 * - `first`: the first event wins.
 * - `laterPhase`: the later phase wins, and within a phase the first event.
 * - `all`: all events apply, in order.
 */
export type MergeStrategy = "first" | "laterPhase" | "all";

/** The parts of a rule that are needed to apply its event. */
export interface EventRule {
  readonly name: string;
  readonly phase: string;
  readonly locked: boolean;
  readonly reason: Reason;
  readonly place: { readonly layer: { readonly index: number; readonly unlock: readonly string[] } };
}

/** Whether `lock` is a locked rule that `other` may not override. Of two locked rules, the earlier layer's wins. */
export function binds(lock: EventRule | undefined, other: EventRule | undefined): boolean {
  if (!lock?.locked || !other || other.place.layer.unlock.includes(lock.name)) return false;
  return !other.locked || isLater(other, lock);
}

export const isLater = (rule: EventRule, than: EventRule): boolean => rule.place.layer.index > than.place.layer.index;

/** Whether `rule` may set a field that `setter` has already set. A lock wins whatever the order. */
export function prevails(rule: EventRule, setter: EventRule | undefined, merge: MergeStrategy): boolean {
  if (!setter || binds(rule, setter)) return true;
  return !binds(setter, rule) && (merge === "all" || (merge === "laterPhase" && rule.phase !== setter.phase));
}

/** Which rule set each field, as a linked list that starts with the latest. */
export interface FieldSetters {
  readonly field: string;
  readonly rule: EventRule;
  readonly earlier: FieldSetters | undefined;
}

function setterOf(setters: FieldSetters | undefined, field: string): EventRule | undefined {
  while (setters && setters.field !== field) setters = setters.earlier;
  return setters?.rule;
}

/** One rule's changes to a state that records which rule set each field. */
export class RuleEdit<State extends { setters: FieldSetters | undefined }> {
  readonly #taken: string[] = [];

  constructor(
    readonly state: State,
    readonly rule: EventRule,
    private readonly merge: MergeStrategy,
  ) {}

  setterOf(field: string): EventRule | undefined {
    return setterOf(this.state.setters, field);
  }

  /**
   * Records this rule as the field's setter, unless an earlier setter wins. Returns whether this rule may set it.
   *
   * @param isVoid True if a lock has cancelled the earlier setter's claim.
   */
  take(field: string, isVoid = false): boolean {
    const { state, rule } = this;
    if (!isVoid && !prevails(rule, this.setterOf(field), this.merge)) return false;
    state.setters = { field, rule, earlier: state.setters };
    this.#taken.push(field);
    return true;
  }

  /** Whether locked rules have since overridden every field that this rule set. */
  isUndoneIn({ setters }: State): boolean {
    return this.#taken.length > 0 && this.#taken.every((field) => binds(setterOf(setters, field), this.rule));
  }

  /** Calls `take` for each field. Returns the fields that this rule may set, or undefined if there are none. */
  takeEach<T extends object>(fields: T, prefix = ""): T | undefined {
    const taken = Object.entries(fields).filter(([key]) => this.take(prefix + key));
    return taken.length > 0 ? (Object.fromEntries(taken) as T) : undefined;
  }
}
