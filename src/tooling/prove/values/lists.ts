// Symbolic lists of strings. A list has no fixed length: it is described by which tests some item passes.
import once from "lodash/once";
import { getOrInsert } from "../../../util/caches";
import { and, any, atMost, FALSE, ifElse, implies, not, ONE, or, plus, TRUE, variable, ZERO } from "../logic/formula";
import type { Bool, Num } from "../logic/formula";
import { StringAtom, EQUAL, equal } from "../strings/relations";
import { stringVariable, type StringTerm } from "../strings/terms";

export type ItemPredicate = (item: StringTerm) => Bool;

/** A list, represented by all that a rule can ask of it: whether some item passes a test. */
export type SymbolicList = (test: ItemPredicate) => Bool;

export const NO_ITEMS: SymbolicList = () => FALSE;
export const listOf =
  (items: readonly StringTerm[]): SymbolicList =>
  (test) =>
    any(items.map(test));
export const joined =
  (...lists: SymbolicList[]): SymbolicList =>
  (test) =>
    any(lists.map((list) => list(test)));
export const onlyIf =
  (claim: Bool, list: SymbolicList): SymbolicList =>
  (test) =>
    claim === FALSE ? FALSE : and(claim, list(test));
export const has = (list: SymbolicList, wanted: StringTerm): Bool => list((item) => equal(item, wanted));
export const every = (list: SymbolicList, test: ItemPredicate): Bool => not(list((item) => not(test(item))));

/** The formula "some item of the list passes the test". If it holds, `witness` is such an item (a Skolem constant). */
export class Existential {
  readonly claim: Bool = variable("boolean", this);

  constructor(
    readonly list: ListVariable,
    readonly test: ItemPredicate,
    readonly witness: StringTerm,
  ) {
    this.claim.definition = once(() => implies(this.claim, test(witness)));
  }

  /** An instance of the list axiom: if no item passes this test, then neither does the witness of another formula. */
  appliedTo(other: Existential): Bool {
    return or(this.claim, not(other.claim), not(this.test(other.witness)));
  }
}

/** Gives predicates a key, by applying them to a placeholder. Two that give the same formula are the same predicate. */
export class PredicateProbe {
  /** One placeholder for each level of nested predicates. */
  readonly #placeholders: StringTerm[] = [];
  #depth = 0;

  run(test: ItemPredicate): { key: string; claim: Bool; placeholder: StringTerm } {
    const placeholder = (this.#placeholders[this.#depth++] ??= stringVariable(""));
    const claim = test(placeholder);
    return { key: `${--this.#depth} ${claim.key}`, claim, placeholder };
  }
}

/**
 * A variable that ranges over lists. In an example it holds the witnesses of the true existentials, and nothing else.
 */
export class ListVariable {
  readonly #claims = new Map<string, Bool>();

  #size: Num | undefined;

  constructor(
    private readonly probe: PredicateProbe,
    private readonly preferred: string,
  ) {}

  get size(): Num {
    return (this.#size ??= ifElse(
      this.some(() => TRUE),
      plus(ONE, variable("natural")),
      ZERO,
    ));
  }

  /**
   * The constraint that the list's size is at least the number of distinct witnesses. It matters only if the size is
   * read.
   */
  isLongEnoughFor(claims: readonly Existential[]): Bool {
    if (!this.#size || claims.length < 2) return TRUE;
    const sorted = claims.toSorted((a, b) => a.claim.id - b.claim.id);
    const isNew = ({ claim, witness }: Existential, at: number): Bool =>
      and(claim, not(any(sorted.slice(0, at).map((other) => and(other.claim, equal(witness, other.witness))))));
    return atMost(sorted.map((each, at) => ifElse(isNew(each, at), ONE, ZERO)).reduce(plus), this.#size);
  }

  readonly some: SymbolicList = (test) => {
    const { key, claim, placeholder } = this.probe.run(test);
    if (claim === FALSE) return FALSE;
    return getOrInsert(this.#claims, key, () => {
      const sides =
        claim.meaning instanceof StringAtom && claim.meaning.relation === EQUAL
          ? [claim.meaning.left, claim.meaning.right]
          : [];
      const others = sides.filter(({ occurrences }) =>
        occurrences.every((each) => each.variable !== placeholder.soleVariable),
      );
      const isNamed =
        others.length === 1 && sides.some(({ soleVariable }) => soleVariable === placeholder.soleVariable);
      return new Existential(this, test, isNamed ? others[0]! : stringVariable(this.preferred)).claim;
    });
  };
}
