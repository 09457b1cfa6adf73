import { compute, fold, type Bool, type Formula } from "./formula";

/** Some claims with all their parts, under one choice of values. It makes that choice small, and finds what matters in it. */
export class Circuit {
  readonly variables: Formula[] = [];
  readonly #places = new Map<Formula, number>();
  readonly #formulas: Formula[] = [];
  readonly #parts: number[][] = [];
  readonly #claims: number[] = [];
  readonly #values: number[] = [];
  #costs: number[] = [];

  /** @returns The variables that are new. */
  add(claim: Bool): Formula[] {
    const known = this.variables.length;
    const place = fold(claim, this.#places, (formula) => {
      if (formula.operation === "variable") this.variables.push(formula);
      this.#parts.push(formula.parts.map((part) => this.#places.get(part)!));
      this.#values.push(0);
      return this.#formulas.push(formula) - 1;
    });
    this.#claims.push(place);
    return this.variables.slice(known);
  }

  valueOf(formula: Formula): number {
    return this.#values[this.#places.get(formula)!]!;
  }

  /** Gives these variables these values, unless a claim would then fail. */
  #try(variables: readonly Formula[], values: readonly number[]): boolean {
    const places = variables.map((each) => this.#places.get(each)!);
    const before = places.map((place) => this.#values[place]!);
    places.forEach((place, at) => (this.#values[place] = values[at]!));
    if (this.#evaluate()) return true;
    places.forEach((place, at) => (this.#values[place] = before[at]!));
    return false;
  }

  #evaluate(): boolean {
    const valueAt = (place: number): number => this.#values[place]!;
    this.#formulas.forEach((formula, place) => {
      if (formula.operation !== "variable") this.#values[place] = compute(formula, this.#parts[place]!, valueAt);
    });
    return this.#claims.every(valueAt);
  }

  /**
   * Takes values for all the variables. Those that may change then become false, zero or whole, where the claims allow.
   *
   * @returns False if the claims fail, as they can once exact numbers are rounded.
   */
  settle(values: readonly number[], mayChange: (variable: Formula) => boolean): boolean {
    if (!this.#try(this.variables, values)) return false;
    const clear = (group: readonly Formula[]): void => {
      if (group.length === 0 || this.#try(group, Array<number>(group.length).fill(0))) return;
      if (group.length > 1) return [group.slice(0, group.length >> 1), group.slice(group.length >> 1)].forEach(clear);
      const value = this.valueOf(group[0]!);
      if (!Number.isInteger(value)) [Math.floor(value), Math.ceil(value)].some((whole) => this.#try(group, [whole]));
    };
    clear(this.variables.filter((each) => mayChange(each) && this.valueOf(each) !== 0));
    this.#evaluate();
    this.#weigh();
    return true;
  }

  /** The parts on which a formula's value rests. Where one of several would do, it is the one that asks least. */
  #grounds(place: number): readonly number[] {
    const [{ operation }, parts] = [this.#formulas[place]!, this.#parts[place]!];
    if (operation === "if") return [parts[0]!, parts[this.#values[parts[0]!] ? 1 : 2]!];
    if (operation !== "and" || this.#values[place]) return parts;
    const failing = parts.filter((part) => !this.#values[part]);
    return [failing.reduce((best, part) => (this.#costs[part]! < this.#costs[best]! ? part : best))];
  }

  #weigh(): void {
    this.#costs = [];
    this.#formulas.forEach(({ operation, meaning }, place) => {
      const own = operation === "variable" ? (this.#values[place] ? 10 : 1) * (meaning ? 2 : 1) : 0;
      this.#costs.push(this.#grounds(place).reduce((sum, part) => sum + this.#costs[part]!, own));
    });
  }

  /** Gives a function that names the variables on which a claim rests, but for those that it has named before. */
  justifier(): (claim: Bool) => Formula[] {
    const seen = new Set<number>();
    return (claim) => {
      const found: Formula[] = [];
      for (const stack = [this.#places.get(claim)!]; stack.length > 0;) {
        const place = stack.pop()!;
        if (seen.has(place)) continue;
        seen.add(place);
        if (this.#formulas[place]!.operation === "variable") found.push(this.#formulas[place]!);
        for (const part of this.#grounds(place)) stack.push(part);
      }
      return found;
    };
  }
}
