// Follows a script's variables through its scopes. Where a step may or may not have run, every outcome stays possible.
import type { Scope } from "../shell/script";
import { COSTS, type ActionBudget } from "./budget";
import { COMPUTED, uniqueValues, type WordValue } from "./values";

/** The values that each variable may have. A map is never changed, so a scope keeps an earlier state for free. */
export type Variables = ReadonlyMap<string, readonly WordValue[]>;

interface Frame {
  readonly scope: Scope;
  readonly atStart: Variables;
  /** What may hold if the scope is skipped, or is left early. */
  ifCutShort: Variables;
}

export class ShellState {
  /** The state at the end of each loop. */
  readonly #afterLoops = new Map<Scope, Variables>();
  /** Every value that a variable has had. A function or a trap may see any of them. */
  #ever: Variables;
  readonly #frames: Frame[] = [];
  readonly #open = new Set<Scope>();

  /** @param earlier A whole pass over the same script. It tells a loop or a function what later steps do. */
  constructor(
    private variables: Variables,
    private readonly budget: ActionBudget,
    private readonly earlier?: ShellState,
  ) {
    this.#ever = variables;
  }

  get(name: string): readonly WordValue[] | undefined {
    return this.variables.get(name);
  }

  set(name: string, values: readonly WordValue[]): void {
    const change = new Map([[name, uniqueValues(values)]]);
    this.budget.spend(this.variables.size * COSTS.value);
    this.variables = new Map([...this.variables, ...change]);
    this.#ever = this.#merge(this.#ever, change, []);
    this.#noteChange();
  }

  /** Lets each variable that passes the test have any value. */
  forget(test: (name: string) => boolean): void {
    this.budget.spend(this.variables.size);
    for (const [name, values] of this.variables)
      if (test(name) && !values.includes(COMPUTED)) this.set(name, [...values, COMPUTED]);
  }

  /** Says that the steps of the current scope so far have certainly run. */
  commit(): void {
    this.#frames.at(-1)!.ifCutShort = this.variables;
  }

  /** Leaves and enters scopes, until `scope` is the current scope. Undefined leaves them all. */
  moveTo(scope: Scope | undefined, onEnter?: (scope: Scope) => void): void {
    const toEnter: Scope[] = [];
    let common = scope;
    for (; common && !this.#open.has(common); common = common.parent) toEnter.push(common);
    while (this.#frames.at(-1)?.scope !== common) this.#leave();
    for (const each of toEnter.reverse()) {
      this.#enter(each);
      onEnter?.(each);
    }
  }

  #enter(scope: Scope): void {
    this.#frames.push({ scope, atStart: this.variables, ifCutShort: this.variables });
    this.#open.add(scope);
    if (!this.earlier) return;
    const later = scope.kind === "deferred" ? this.earlier.#ever : this.earlier.#afterLoops.get(scope);
    if (later) this.variables = this.#merge(this.variables, later, scope.kind === "deferred" ? [] : [COMPUTED]);
  }

  #leave(): void {
    const { scope, atStart, ifCutShort } = this.#frames.pop()!;
    this.#open.delete(scope);
    if (scope.kind === "loop") this.#afterLoops.set(scope, this.variables);
    this.variables = scope.kind === "process" ? atStart : this.#merge(ifCutShort, this.variables);
    this.#noteChange();
  }

  /** A chain of `&&` can end after any of its commands. */
  #noteChange(): void {
    const frame = this.#frames.at(-1);
    if (frame?.scope.kind === "branch") frame.ifCutShort = this.#merge(frame.ifCutShort, this.variables);
  }

  /** @param ifUnset The values of a variable that only one side has. */
  #merge(one: Variables, other: Variables, ifUnset: readonly WordValue[] = [COMPUTED]): Variables {
    if (one === other) return one;
    const merged = new Map<string, readonly WordValue[]>();
    for (const name of new Set([...one.keys(), ...other.keys()])) {
      const [first = ifUnset, second = ifUnset] = [one.get(name), other.get(name)];
      const isSame = first === second || second.length === 0;
      this.budget.spend(COSTS.value * (isSame ? 1 : first.length + second.length));
      merged.set(name, isSame ? first : uniqueValues([...first, ...second]));
    }
    return merged;
  }
}
