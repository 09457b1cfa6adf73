import type { Reason } from "../terms";

/**
 * How two events that set the same thing come out: the first wins; a later phase wins, and within a phase the first;
 * or all apply, in order.
 */
export type Merge = "first" | "laterPhase" | "all";

/** What applying an event needs to know of its rule. */
export interface Author {
  readonly name: string;
  readonly phase: string;
  readonly locked: boolean;
  readonly reason: Reason;
  readonly place: { readonly layer: { readonly index: number; readonly unlock: readonly string[] } };
}

/** Whether the first rule is a lock that the second is bound by. Of two locks, the earlier layer's binds. */
export function binds(lock: Author | undefined, other: Author | undefined): boolean {
  if (!lock?.locked || !other || other.place.layer.unlock.includes(lock.name)) return false;
  return !other.locked || isLater(other, lock);
}

export const isLater = (rule: Author, than: Author): boolean => rule.place.layer.index > than.place.layer.index;

/** Whether a rule may set what `holder` has set. A lock wins whatever the order. */
export function prevails(rule: Author, holder: Author | undefined, merge: Merge): boolean {
  if (!holder || binds(rule, holder)) return true;
  return !binds(holder, rule) && (merge === "all" || (merge === "laterPhase" && rule.phase !== holder.phase));
}

/** Which rule set each field, from the latest back. */
export interface Holders {
  readonly field: string;
  readonly rule: Author;
  readonly earlier: Holders | undefined;
}

function holderOf(holders: Holders | undefined, field: string): Author | undefined {
  while (holders && holders.field !== field) holders = holders.earlier;
  return holders?.rule;
}

/** One rule's changes to something that remembers who set each field. */
export class Edit<State extends { holders: Holders | undefined }> {
  readonly #taken: string[] = [];

  constructor(
    readonly state: State,
    readonly rule: Author,
    private readonly merge: Merge,
  ) {}

  holderOf(field: string): Author | undefined {
    return holderOf(this.state.holders, field);
  }

  /**
   * Makes the field this rule's, unless another rule keeps it.
   *
   * @param isVoid Whether a lock has made the holder's claim void.
   */
  take(field: string, isVoid = false): boolean {
    const { state, rule } = this;
    if (!isVoid && !prevails(rule, this.holderOf(field), this.merge)) return false;
    state.holders = { field, rule, earlier: state.holders };
    this.#taken.push(field);
    return true;
  }

  /** Whether locks have since taken over all that this rule set. */
  isUndoneIn({ holders }: State): boolean {
    return this.#taken.length > 0 && this.#taken.every((field) => binds(holderOf(holders, field), this.rule));
  }

  /** Those of the fields that this rule can take, or undefined if there are none. */
  takeEach<T extends object>(fields: T, prefix = ""): T | undefined {
    const taken = Object.entries(fields).filter(([key]) => this.take(prefix + key));
    return taken.length > 0 ? (Object.fromEntries(taken) as T) : undefined;
  }
}
