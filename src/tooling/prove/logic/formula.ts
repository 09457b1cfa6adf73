// Formulas over Booleans and numbers. They are hash-consed: equal formulas are one object, so two policies share every
// subformula that they have in common.
import { getOrInsert } from "../../../util/caches";

type Operation = "constant" | "variable" | "not" | "and" | "less" | "sum" | "if";

/** The types of formulas. Each numeric sort includes those before it. */
const SORTS = ["boolean", "natural", "integer", "real"] as const;
export type Sort = (typeof SORTS)[number];

let count = 0;

export class Formula {
  /** Increases in order of creation. */
  readonly id = count++;
  /** For a variable: what it stands for, such as a comparison of strings. Z3 sees only the variable. */
  meaning: object | undefined;
  /** For a variable: a constraint to assert in every query that uses the variable. */
  definition: (() => Bool) | undefined;
  /** The hash-consing table of the formulas whose newest part this is, so that they are garbage-collected with it. */
  parents: Map<string, Formula> | undefined;

  /** @param value The value of a constant. True is 1. */
  constructor(
    readonly operation: Operation,
    readonly sort: Sort,
    readonly parts: readonly Formula[] = [],
    readonly value = 0,
  ) {}

  get isConstant(): boolean {
    return this.operation === "constant";
  }

  get key(): string {
    return this.isConstant ? `=${this.value}` : `${this.id}`;
  }
}

export type Bool = Formula;
export type Num = Formula;

export const TRUE: Bool = new Formula("constant", "boolean", [], 1);
export const FALSE: Bool = new Formula("constant", "boolean", [], 0);
export const bool = (value: boolean): Bool => (value ? TRUE : FALSE);

export function number(value: number): Num {
  return new Formula("constant", !Number.isSafeInteger(value) ? "real" : value < 0 ? "integer" : "natural", [], value);
}

export function variable(sort: Sort, meaning?: object): Formula {
  return Object.assign(new Formula("variable", sort), { meaning });
}

function interned(operation: Operation, sort: Sort, parts: readonly Formula[]): Formula {
  const newest = parts.filter((part) => !part.isConstant).reduce((a, b) => (a.id > b.id ? a : b));
  const key = `${operation} ${parts.map((part) => part.key).join()}`;
  return getOrInsert((newest.parents ??= new Map<string, Formula>()), key, () => new Formula(operation, sort, parts));
}

export function not(claim: Bool): Bool {
  if (claim.isConstant) return bool(claim === FALSE);
  return claim.operation === "not" ? claim.parts[0]! : interned("not", "boolean", [claim]);
}

export function all(claims: Iterable<Bool>): Bool {
  const open = new Set(claims);
  open.delete(TRUE);
  for (const claim of open)
    if (claim === FALSE || (claim.operation === "not" && open.has(claim.parts[0]!))) return FALSE;
  const parts = [...open].sort((a, b) => a.id - b.id);
  return parts.length > 1 ? interned("and", "boolean", parts) : (parts[0] ?? TRUE);
}

export const any = (claims: readonly Bool[]): Bool => (claims.includes(TRUE) ? TRUE : not(all(claims.map(not))));
export const and = (...claims: Bool[]): Bool => all(claims);
export const or = (...claims: Bool[]): Bool => any(claims);
export const implies = (antecedent: Bool, consequent: Bool): Bool => or(not(antecedent), consequent);
export const xor = (a: Bool, b: Bool): Bool => ifElse(a, not(b), b);

/** A disjunction that can be used before all its disjuncts are known. They must all be added before it is solved. */
export class OpenDisjunction {
  readonly #negations: Bool[] = [];
  readonly #claim = not(new Formula("and", "boolean", this.#negations));

  with(claim: Bool): Bool {
    if (!this.#negations.includes(not(claim))) this.#negations.push(not(claim));
    return this.#claim;
  }
}

const widest = (a: Num, b: Num): Sort => SORTS[Math.max(SORTS.indexOf(a.sort), SORTS.indexOf(b.sort))]!;

export function ifElse(test: Bool, then: Formula, otherwise: Formula): Formula {
  if (test.isConstant || then.key === otherwise.key) return test === FALSE ? otherwise : then;
  if (then.sort !== "boolean") return interned("if", widest(then, otherwise), [test, then, otherwise]);
  if (then === TRUE) return or(test, otherwise);
  return otherwise === TRUE ? implies(test, then) : or(and(test, then), and(not(test), otherwise));
}

export function less(a: Num, b: Num): Bool {
  if (a.isConstant && b.isConstant) return bool(a.value < b.value);
  return a === b ? FALSE : interned("less", "boolean", [a, b]);
}

export const atMost = (a: Num, b: Num): Bool => not(less(b, a));
export const sameNumber = (a: Num, b: Num): Bool => and(atMost(a, b), atMost(b, a));

export function plus(a: Num, b: Num): Num {
  if (a.isConstant && b.isConstant) return number(a.value + b.value);
  return a.key === ZERO.key ? b : b.key === ZERO.key ? a : interned("sum", widest(a, b), [a, b]);
}

export const ZERO: Num = number(0);
export const ONE: Num = number(1);

/** Evaluates a formula other than a variable, given the values of its parts. */
export function compute<T>({ operation, value }: Formula, parts: readonly T[], valueOf: (part: T) => number): number {
  switch (operation) {
    case "not":
      return 1 - valueOf(parts[0]!);
    case "and":
      return Number(parts.every(valueOf));
    case "less":
      return Number(valueOf(parts[0]!) < valueOf(parts[1]!));
    case "sum":
      return valueOf(parts[0]!) + valueOf(parts[1]!);
    case "if":
      return valueOf(parts[valueOf(parts[0]!) ? 1 : 2]!);
    default:
      return value;
  }
}

/**
 * Computes an entry of `done` for each subformula that has none, bottom-up. It uses no recursion, since the formula of
 * thousands of rules would overflow the stack.
 */
export function fold<T>(root: Formula, done: Map<Formula, T>, entryOf: (formula: Formula) => T): T {
  const stack = [root];
  while (stack.length > 0) {
    const top = stack.at(-1)!;
    const height = stack.length;
    if (!done.has(top)) for (const part of top.parts) if (!done.has(part)) stack.push(part);
    if (stack.length > height) continue;
    stack.pop();
    if (!done.has(top)) done.set(top, entryOf(top));
  }
  return done.get(root)!;
}
