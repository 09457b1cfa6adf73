import { compute, fold, type Bool, type Formula } from "./formula";

/** One formula of a circuit, with its value under the current choice. */
class Gate {
  readonly parents: Gate[] = [];
  value = 0;
  /** How much an example must say to give it that value. */
  cost = 0;
  isAsserted = false;

  constructor(
    readonly formula: Formula,
    readonly parts: readonly Gate[],
    readonly index: number,
  ) {
    for (const part of parts) part.parents.push(this);
  }

  /** The parts on which its value rests. Where one of several would do, it is the one that asks least. */
  get justification(): readonly Gate[] {
    const { formula, parts, value } = this;
    if (formula.operation === "if") return [parts[0]!, parts[parts[0]!.value ? 1 : 2]!];
    if (formula.operation !== "and" || value) return parts;
    return [parts.reduce((best, part) => (!part.value && (best.value || part.cost < best.cost) ? part : best))];
  }
}

const valueOf = ({ value }: Gate): number => value;

/** Some claims with all their parts, under one choice of values. It makes that choice small, and finds what matters in it. */
export class Circuit {
  readonly variables: Formula[] = [];
  /** Parts come before their users. */
  readonly #gates: Gate[] = [];
  readonly #byFormula = new Map<Formula, Gate>();

  /** @returns The variables that are new. */
  add(claim: Bool): Formula[] {
    const known = this.variables.length;
    const root = fold(claim, this.#byFormula, (formula) => {
      if (formula.operation === "variable") this.variables.push(formula);
      this.#gates.push(
        new Gate(
          formula,
          formula.parts.map((part) => this.#byFormula.get(part)!),
          this.#gates.length,
        ),
      );
      return this.#gates.at(-1)!;
    });
    root.isAsserted = true;
    return this.variables.slice(known);
  }

  valueOf(formula: Formula): number {
    return this.#byFormula.get(formula)!.value;
  }

  /**
   * Takes values for all the variables. Those that may change then become false, small or whole, where the claims allow.
   *
   * @returns False if the claims fail, as they can once exact numbers are rounded.
   */
  minimise(values: readonly number[], mayChange: (variable: Formula) => boolean): boolean {
    const variables = this.variables.map((each) => this.#byFormula.get(each)!);
    variables.forEach((gate, at) => (gate.value = values[at]!));
    for (const gate of this.#gates) {
      if (gate.formula.operation !== "variable") gate.value = compute(gate.formula, gate.parts, valueOf);
      if (gate.isAsserted && !gate.value) return false;
    }
    const isDirty = new Uint8Array(this.#gates.length);
    // One variable may have been needed only for the sake of another.
    for (let changes = 1; changes > 0;) {
      changes = 0;
      for (const gate of variables.filter(({ value, formula }) => value !== 0 && mayChange(formula))) {
        const smaller = [0, 1, 2].filter((value) => value < Math.abs(gate.value));
        const simpler = Number.isInteger(gate.value) ? smaller : [0, Math.floor(gate.value), Math.ceil(gate.value)];
        if (simpler.some((value) => this.#try(gate, value, isDirty))) changes++;
      }
    }
    for (const gate of this.#gates) {
      const { operation, meaning } = gate.formula;
      const own = operation === "variable" ? (gate.value ? 10 : 1) * (meaning ? 2 : 1) : 0;
      gate.cost = gate.justification.reduce((sum, { cost }) => sum + cost, own);
    }
    return true;
  }

  /** Gives a variable a value, unless a claim would then fail. */
  #try(variable: Gate, value: number, isDirty: Uint8Array): boolean {
    const before = new Map<Gate, number>();
    for (let index = variable.index; index >= 0; index = isDirty.indexOf(1, index)) {
      const gate = this.#gates[index]!;
      const next = gate === variable ? value : compute(gate.formula, gate.parts, valueOf);
      isDirty[index] = 0;
      if (next === gate.value) continue;
      if (gate.isAsserted) {
        for (const [changed, old] of before) changed.value = old;
        isDirty.fill(0, index);
        return false;
      }
      before.set(gate, gate.value);
      gate.value = next;
      for (const user of gate.parents) isDirty[user.index] = 1;
    }
    return true;
  }

  /** Gives a function that names the variables on which a claim rests, but for those that it has named before. */
  justifier(): (claim: Bool) => Formula[] {
    const seen = new Set<Gate>();
    return (claim) => {
      const found: Formula[] = [];
      for (const stack = [this.#byFormula.get(claim)!]; stack.length > 0;) {
        const gate = stack.pop()!;
        if (seen.has(gate)) continue;
        seen.add(gate);
        if (gate.formula.operation === "variable") found.push(gate.formula);
        for (const part of gate.justification) stack.push(part);
      }
      return found;
    };
  }
}
