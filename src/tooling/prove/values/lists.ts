import once from "lodash/once";
import { getOrInsert } from "../../../util/caches";
import { and, any, atMost, FALSE, ifElse, implies, not, ONE, or, plus, TRUE, variable, ZERO } from "../logic/formula";
import type { Bool, Num } from "../logic/formula";
import { StringAtom, EQUAL, equal } from "../strings/relations";
import { stringVariable, type StringTerm } from "../strings/terms";

export type ItemPredicate = (item: StringTerm) => Bool;

/** All that a rule can ask of a list of texts: whether some item passes a test. */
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

/** The claim that some item of an unknown list passes a test. If one does, it is the witness. */
export class Existential {
  readonly claim: Bool = variable("boolean", this);

  constructor(
    readonly list: ListVariable,
    readonly test: ItemPredicate,
    readonly witness: StringTerm,
  ) {
    this.claim.definition = once(() => implies(this.claim, test(witness)));
  }

  /** If no item passes this test, nor does the witness of another. */
  appliedTo(other: Existential): Bool {
    return or(this.claim, not(other.claim), not(this.test(other.witness)));
  }
}

/** Tells tests apart: two are the same if they say the same of a stand-in. */
export class PredicateProbe {
  /** One for each test that is inside another. */
  readonly #placeholders: StringTerm[] = [];
  #depth = 0;

  run(test: ItemPredicate): { key: string; claim: Bool; placeholder: StringTerm } {
    const placeholder = (this.#placeholders[this.#depth++] ??= stringVariable(""));
    const claim = test(placeholder);
    return { key: `${--this.#depth} ${claim.key}`, claim, placeholder };
  }
}

/** A list of any length. An example has the witnesses of the claims that hold, and no other item. */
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

  /** It has room for the witnesses of these claims. That matters only if its size is asked for. */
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
        occurrences.every(({ unknown }) => unknown !== placeholder.soleVariable),
      );
      const isNamed =
        others.length === 1 && sides.some(({ soleVariable }) => soleVariable === placeholder.soleVariable);
      return new Existential(this, test, isNamed ? others[0]! : stringVariable(this.preferred)).claim;
    });
  };
}
