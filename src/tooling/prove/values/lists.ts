import once from "lodash/once";
import { getOrInsert } from "../../../util/caches";
import { and, any, atMost, FALSE, ifElse, implies, not, ONE, or, plus, TRUE, variable, ZERO } from "../logic/formula";
import type { Bool, Num } from "../logic/formula";
import { Atom, EQUAL, equal } from "../texts/relations";
import { unknownText, type Term } from "../texts/terms";

export type Test = (item: Term) => Bool;

/** All that a rule can ask of a list of texts: whether some item passes a test. */
export type List = (test: Test) => Bool;

export const NO_ITEMS: List = () => FALSE;
export const listOf =
  (items: readonly Term[]): List =>
  (test) =>
    any(items.map(test));
export const joined =
  (...lists: List[]): List =>
  (test) =>
    any(lists.map((list) => list(test)));
export const onlyIf =
  (claim: Bool, list: List): List =>
  (test) =>
    claim === FALSE ? FALSE : and(claim, list(test));
export const has = (list: List, wanted: Term): Bool => list((item) => equal(item, wanted));
export const every = (list: List, test: Test): Bool => not(list((item) => not(test(item))));

/** The claim that some item of an unknown list passes a test. If one does, it is the witness. */
export class Some {
  readonly claim: Bool = variable("truth", this);

  constructor(
    readonly list: UnknownList,
    readonly test: Test,
    readonly witness: Term,
  ) {
    this.claim.definition = once(() => implies(this.claim, test(witness)));
  }

  /** If no item passes this test, nor does the witness of another. */
  appliedTo(other: Some): Bool {
    return or(this.claim, not(other.claim), not(this.test(other.witness)));
  }
}

/** Tells tests apart: two are the same if they say the same of a stand-in. */
export class Probe {
  /** One for each test that is inside another. */
  readonly #standIns: Term[] = [];
  #depth = 0;

  run(test: Test): { key: string; claim: Bool; standIn: Term } {
    const standIn = (this.#standIns[this.#depth++] ??= unknownText(""));
    const claim = test(standIn);
    return { key: `${--this.#depth} ${claim.key}`, claim, standIn };
  }
}

/** A list of any length. An example has the witnesses of the claims that hold, and no other item. */
export class UnknownList {
  readonly #claims = new Map<string, Bool>();

  #size: Num | undefined;

  constructor(
    private readonly probe: Probe,
    private readonly usual: string,
  ) {}

  get size(): Num {
    return (this.#size ??= ifElse(
      this.some(() => TRUE),
      plus(ONE, variable("natural")),
      ZERO,
    ));
  }

  /** It has room for the witnesses of these claims. That matters only if its size is asked for. */
  hasRoomFor(claims: readonly Some[]): Bool {
    if (!this.#size || claims.length < 2) return TRUE;
    const sorted = claims.toSorted((a, b) => a.claim.id - b.claim.id);
    const isNew = ({ claim, witness }: Some, at: number): Bool =>
      and(claim, not(any(sorted.slice(0, at).map((other) => and(other.claim, equal(witness, other.witness))))));
    return atMost(sorted.map((each, at) => ifElse(isNew(each, at), ONE, ZERO)).reduce(plus), this.#size);
  }

  readonly some: List = (test) => {
    const { key, claim, standIn } = this.probe.run(test);
    if (claim === FALSE) return FALSE;
    return getOrInsert(this.#claims, key, () => {
      const sides =
        claim.meaning instanceof Atom && claim.meaning.relation === EQUAL
          ? [claim.meaning.left, claim.meaning.right]
          : [];
      const others = sides.filter(({ slots }) => slots.every(({ unknown }) => unknown !== standIn.alone));
      const isNamed = others.length === 1 && sides.some(({ alone }) => alone === standIn.alone);
      return new Some(this, test, isNamed ? others[0]! : unknownText(this.usual)).claim;
    });
  };
}
