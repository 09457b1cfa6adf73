// Simplifies a satisfying assignment, so that a counterexample contains only what is needed to break the invariant.
import { compute, fold, type Bool, type Formula } from "./formula";

/** One subformula in a circuit, with its value under the current assignment. */
class CircuitGate {
  readonly parents: CircuitGate[] = [];
  value = 0;
  /** A measure of how much an example must contain to give the gate that value. */
  cost = 0;
  isAsserted = false;

  constructor(
    readonly formula: Formula,
    readonly parts: readonly CircuitGate[],
    readonly index: number,
  ) {
    for (const part of parts) part.parents.push(this);
  }

  /** The inputs that determine the gate's value. Where any one of several would do, this is the cheapest. */
  get justification(): readonly CircuitGate[] {
    const { formula, parts, value } = this;
    if (formula.operation === "if") return [parts[0]!, parts[parts[0]!.value ? 1 : 2]!];
    if (formula.operation !== "and" || value) return parts;
    return [parts.reduce((best, part) => (!part.value && (best.value || part.cost < best.cost) ? part : best))];
  }
}

const valueOf = ({ value }: CircuitGate): number => value;

/** The asserted formulas and all their subformulas, evaluated under one assignment of the variables. */
export class Circuit {
  readonly variables: Formula[] = [];
  /** In topological order: a gate comes after its inputs. */
  readonly #gates: CircuitGate[] = [];
  readonly #byFormula = new Map<Formula, CircuitGate>();

  /**
   * Adds a formula that must stay true.
   *
   * @returns The variables that the circuit did not have yet.
   */
  add(claim: Bool): Formula[] {
    const known = this.variables.length;
    const root = fold(claim, this.#byFormula, (formula) => {
      if (formula.operation === "variable") this.variables.push(formula);
      this.#gates.push(
        new CircuitGate(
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

  /** Lets a formula that was added become false. */
  release(claim: Bool): void {
    this.#byFormula.get(claim)!.isAsserted = false;
  }

  valueOf(formula: Formula): number {
    return this.#byFormula.get(formula)!.value;
  }

  /**
   * Assigns the values to all variables. Then makes each variable that `mayChange` false, small or whole, as far as the
   * asserted formulas stay true.
   *
   * @returns False if the values do not satisfy the formulas, which can happen once Z3's exact numbers are rounded.
   */
  minimise(values: readonly number[], mayChange: (variable: Formula) => boolean): boolean {
    const variables = this.variables.map((each) => this.#byFormula.get(each)!);
    variables.forEach((gate, at) => (gate.value = values[at]!));
    for (const gate of this.#gates) {
      if (gate.formula.operation !== "variable") gate.value = compute(gate.formula, gate.parts, valueOf);
      if (gate.isAsserted && !gate.value) return false;
    }
    const isDirty = new Uint8Array(this.#gates.length);
    // Repeats until nothing changes, since simplifying one variable may free another.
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

  /**
   * Sets a variable and propagates the change. Undoes it and returns false if an asserted formula would become false.
   */
  #try(variable: CircuitGate, value: number, isDirty: Uint8Array): boolean {
    const before = new Map<CircuitGate, number>();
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

  /**
   * Returns a function that lists the variables which determine a formula's value. It lists each variable only once.
   */
  justifier(): (claim: Bool) => Formula[] {
    const seen = new Set<CircuitGate>();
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
