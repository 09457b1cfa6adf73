import type { Cases } from "./logic/cases";
import { compute, fold, type Bool, type Formula } from "./logic/formula";
import { Atom } from "./texts/relations";
import type { Term, Unknown } from "./texts/terms";
import type { TextOf } from "./texts/theory";
import { Some, type UnknownList } from "./values/lists";
import { Doubt } from "./values/unknowns";

/** A value for every unknown. Those that the goal does not rest on are false, zero or usual. */
export class Solution {
  readonly #values: Map<Formula, number>;

  /** @param chosen The variables that the goal rests on. */
  constructor(
    readonly chosen: ReadonlyMap<Formula, number>,
    private readonly textOf: TextOf,
  ) {
    this.#values = new Map(chosen);
  }

  /** Those of the chosen Booleans that are true. */
  get truths(): Bool[] {
    return [...this.chosen].flatMap(([each, value]) => (each.sort === "truth" && value ? [each] : []));
  }

  get doubts(): Doubt[] {
    return this.truths.flatMap(({ meaning }) => (meaning instanceof Doubt ? [meaning] : []));
  }

  text(term: Term): string {
    return term.read((unknown: Unknown) =>
      unknown.origin ? unknown.origin.fn.apply(this.text(unknown.origin.argument)) : this.textOf(unknown),
    );
  }

  #witnesses(list: UnknownList): Term[] {
    return this.truths.flatMap(({ meaning }) =>
      meaning instanceof Some && meaning.list === list ? [meaning.witness] : [],
    );
  }

  items(list: UnknownList): string[] {
    return [...new Set(this.#witnesses(list).map((witness) => this.text(witness)))];
  }

  number(root: Formula): number {
    return fold(root, this.#values, (formula) => {
      const { meaning, parts } = formula;
      if (meaning instanceof Atom)
        return Number(meaning.relation.holds(this.text(meaning.left), this.text(meaning.right)));
      if (meaning instanceof Some)
        return Number(this.#witnesses(meaning.list).some((each) => this.holds(meaning.test(each))));
      return compute(formula, parts, (part) => this.#values.get(part)!);
    });
  }

  holds(claim: Bool): boolean {
    return this.number(claim) === 1;
  }

  case<T>(cases: Cases<T>): T {
    return cases.find(({ when }) => this.holds(when))!.value;
  }
}
