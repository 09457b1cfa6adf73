import type { Cases } from "./logic/cases";
import { compute, fold, type Bool, type Formula } from "./logic/formula";
import { StringAtom } from "./strings/relations";
import type { StringTerm, StringVariable } from "./strings/terms";
import type { TextOf } from "./strings/theory";
import { Existential, type ListVariable } from "./values/lists";
import { Approximation } from "./values/variables";

/** A satisfying assignment. A variable that the goal does not depend on is false, zero or its preferred string. */
export class Solution {
  readonly #values: Map<Formula, number>;

  /** @param chosen The values of the variables that the goal depends on. */
  constructor(
    readonly chosen: ReadonlyMap<Formula, number>,
    private readonly textOf: TextOf,
  ) {
    this.#values = new Map(chosen);
  }

  /** The chosen Boolean variables that are true. */
  get trueVariables(): Bool[] {
    return [...this.chosen].flatMap(([each, value]) => (each.sort === "boolean" && value ? [each] : []));
  }

  /** The over-approximations that the solution relies on. If there are any, it may well be spurious. */
  get approximations(): Approximation[] {
    return this.trueVariables.flatMap(({ meaning }) => (meaning instanceof Approximation ? [meaning] : []));
  }

  text(term: StringTerm): string {
    return term.read((variable: StringVariable) =>
      variable.origin ? variable.origin.fn.apply(this.text(variable.origin.argument)) : this.textOf(variable),
    );
  }

  #witnesses(list: ListVariable): StringTerm[] {
    return this.trueVariables.flatMap(({ meaning }) =>
      meaning instanceof Existential && meaning.list === list ? [meaning.witness] : [],
    );
  }

  items(list: ListVariable): string[] {
    return [...new Set(this.#witnesses(list).map((witness) => this.text(witness)))];
  }

  number(root: Formula): number {
    return fold(root, this.#values, (formula) => {
      const { meaning, parts } = formula;
      if (meaning instanceof StringAtom)
        return Number(meaning.relation.holds(this.text(meaning.left), this.text(meaning.right)));
      if (meaning instanceof Existential)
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
