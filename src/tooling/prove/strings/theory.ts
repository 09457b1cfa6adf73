// The theory solver for strings. Given which comparisons hold, it finds strings that fit. It is sound but incomplete: a
// conflict that it reports is real, but it may find neither strings nor a conflict.
import { getOrInsert } from "../../../util/caches";
import { ANY_RUN, oneOf, PatternAutomaton, type Automaton, type PatternElement } from "./automaton";
import { ALPHANUMERIC, StringAtom, atom, EQUAL, REGEX, type StringRelation } from "./relations";
import { satisfy, type PatternConstraint, type StringAssignment } from "./search";
import { term, variablesIn, type StringTerm, type StringVariable } from "./terms";

const MAX_GUESSES = 120;
const MAX_CONFLICTS = 8;

/** A comparison, with whether it must hold or must not. */
export interface TheoryLiteral {
  readonly atom: StringAtom;
  readonly holds: boolean;
}

/** Literals that cannot all be true together. */
interface TheoryConflict {
  readonly conflict: readonly TheoryLiteral[];
}

export type TextOf = (variable: StringVariable) => string;

const equation = (left: StringTerm, right: StringTerm, holds = true): TheoryLiteral => ({
  atom: new StringAtom(EQUAL, left, right),
  holds,
});
const isEquation = (literal: TheoryLiteral): boolean => literal.holds && literal.atom.relation === EQUAL;

const runOf = (characters: string): PatternElement => ({ ...oneOf(characters), repeats: true });

/** The variables that are results of functions, including those nested in arguments. */
function resultsIn(literals: readonly TheoryLiteral[]): StringVariable[] {
  const all = new Set(variablesIn(literals.flatMap(({ atom }) => [atom.left, atom.right])));
  for (const { origin } of all) for (const inner of variablesIn(origin ? [origin.argument] : [])) all.add(inner);
  return [...all].filter(({ origin }) => origin);
}

function rangesIn(literals: readonly TheoryLiteral[]): TheoryLiteral[] {
  return resultsIn(literals).flatMap((result) => {
    const { range } = result.origin!.fn;
    return range ? { atom: new StringAtom(REGEX, term(result), term(range)), holds: true } : [];
  });
}

/**
 * A literal that must hold, and another literal that it contradicts.
 *
 * @param atoms Each literal's comparison after substitution. Its right side is constant.
 */
function clashAmong(atoms: ReadonlyMap<TheoryLiteral, StringAtom>): TheoryLiteral[] | undefined {
  for (const [literal, { relation, left, right }] of atoms) {
    for (const [other, atom] of literal.holds ? atoms : []) {
      const implied =
        atom.left.key === left.key ? relation.implies!(right.text!, atom.relation, atom.right.text!) : undefined;
      if (implied === !other.holds) return [literal, other];
    }
  }
  return undefined;
}

/** Eliminates the variables that equations define. It also applies congruence: equal arguments give equal results. */
class Substitution {
  /** The given equations, and those that follow from congruence. */
  readonly equations: TheoryLiteral[];
  readonly #terms = new Map<StringVariable, StringTerm>();

  constructor(literals: readonly TheoryLiteral[]) {
    this.equations = literals.filter(isEquation);
    const open = new Set(resultsIn(literals));
    for (let size = -1; size < this.#terms.size + this.equations.length;) {
      size = this.#terms.size + this.equations.length;
      for (const { atom } of this.equations) this.#define(this.atom(atom));
      const firsts = new Map<string, StringVariable>();
      for (const result of open) {
        const { fn, argument } = result.origin!;
        const { text, key } = this.term(argument);
        const first = getOrInsert(firsts, `${fn.name} ${key}`, () => result);
        if (text === undefined && first === result) continue;
        this.equations.push(equation(term(result), term(text === undefined ? first : fn.apply(text))));
        open.delete(result);
      }
    }
  }

  #define(found: StringAtom | boolean): void {
    if (typeof found === "boolean") return;
    const sides = [found.left, found.right];
    // Keep a function's result as a variable where possible, since its argument is guessed from it.
    if (found.left.soleVariable?.origin) sides.reverse();
    for (const [side, other] of [sides, sides.toReversed()] as [StringTerm, StringTerm][]) {
      if (side.soleVariable && !variablesIn([other]).includes(side.soleVariable))
        return void this.#terms.set(side.soleVariable, other);
    }
  }

  term(given: StringTerm): StringTerm {
    return given.with((variable) => {
      const found = this.#terms.get(variable);
      return found && this.term(found);
    });
  }

  atom({ relation, left, right }: StringAtom): StringAtom | boolean {
    return atom(relation, this.term(left), this.term(right));
  }
}

interface PartialSolution {
  readonly substitution: Substitution;
  readonly constraints: readonly PatternConstraint[];
  readonly assignment: StringAssignment;
}

export class StringTheory {
  readonly #automata = new Map<string, Automaton>();

  #automaton(key: string, elements: () => PatternElement[]): Automaton {
    return getOrInsert(this.#automata, key, () => new PatternAutomaton(elements()));
  }

  #automatonOf(relation: StringRelation, right: string): Automaton {
    return getOrInsert(this.#automata, `${relation.name} ${right}`, () => relation.automaton!(right));
  }

  /**
   * Solves the literals whose right side is constant after substitution. The others are ignored here and checked later.
   */
  #solveExactPart(literals: readonly TheoryLiteral[]): PartialSolution | TheoryConflict | undefined {
    const substitution = new Substitution(literals);
    const conflictOf = (culprits: readonly TheoryLiteral[]): TheoryConflict => ({
      conflict: literals.filter((literal) => isEquation(literal) || culprits.includes(literal)),
    });
    const seen = new Map<string, TheoryLiteral>();
    const related = new Map<TheoryLiteral, StringAtom>();
    const constraints: (PatternConstraint & { literal: TheoryLiteral })[] = [];
    for (const literal of new Set([...substitution.equations, ...literals, ...rangesIn(literals)])) {
      const found = substitution.atom(literal.atom);
      if (found === literal.holds) continue;
      if (typeof found === "boolean") return conflictOf([literal]);
      const duplicate = getOrInsert(seen, found.key, () => literal);
      if (duplicate.holds !== literal.holds) return conflictOf([duplicate, literal]);
      const { relation, left, right } = found;
      const { text } = right;
      if (text !== undefined && relation.implies) related.set(literal, found);
      if (text === undefined || !relation.automaton || new Set(variablesIn([left])).size < left.occurrences.length)
        continue;
      const automaton = this.#automatonOf(relation, text);
      constraints.push({ term: left, automaton, matches: literal.holds, literal });
    }
    const clash = clashAmong(related);
    if (clash) return conflictOf(clash);
    const assignment: StringAssignment = new Map();
    constraints.sort((a, b) => Number(b.matches) - Number(a.matches));
    const conflict = satisfy(constraints, assignment);
    if (conflict === "gave up") return undefined;
    return conflict ? conflictOf(conflict.map(({ literal }) => literal)) : { substitution, constraints, assignment };
  }

  /**
   * Makes an example readable: each variable gets its preferred string if it can, and else one of ordinary characters.
   */
  #beautify({ substitution, constraints, assignment }: PartialSolution): TextOf {
    let kept = constraints;
    for (const variable of [...assignment.keys()]) {
      const { preferred, origin } = variable;
      const plain = origin?.fn.characters ?? `${ALPHANUMERIC}_-`;
      const niceForms = [
        this.#automatonOf(EQUAL, preferred),
        this.#automaton(`word ${plain}`, () => [oneOf(ALPHANUMERIC), runOf(plain), oneOf(ALPHANUMERIC)]),
        this.#automaton(`ends well ${plain}`, () => [runOf(plain), oneOf(ALPHANUMERIC)]),
        this.#automaton("ends well", () => [oneOf(".", true), ANY_RUN, oneOf(ALPHANUMERIC)]),
      ];
      for (const automaton of niceForms) {
        const [withNiceForm, tried] = [
          [{ term: term(variable), automaton, matches: true }, ...kept],
          new Map(assignment),
        ];
        if (satisfy(withNiceForm, tried)) continue;
        kept = withNiceForm;
        for (const [each, text] of tried) assignment.set(each, text);
        break;
      }
    }
    return (variable) => substitution.term(term(variable)).read((each) => assignment.get(each) ?? each.preferred);
  }

  /**
   * The extra literals to try next, if the strings violate a literal or a function. Undefined if they violate nothing.
   */
  #guesses(literals: readonly TheoryLiteral[], textOf: TextOf): TheoryLiteral[][] | undefined {
    const pin = (side: StringTerm, holds = true): TheoryLiteral => equation(side, term(side.read(textOf)), holds);
    const wrong = resultsIn(literals).find(
      (each) => textOf(each) !== each.origin!.fn.apply(each.origin!.argument.read(textOf)),
    );
    if (wrong) {
      const { fn, argument } = wrong.origin!;
      const isGuessed = literals.some((each) => isEquation(each) && each.atom.left === argument);
      const inverses = isGuessed ? [] : fn.inverses(term(wrong)).map((inverse) => [equation(argument, inverse)]);
      return [...inverses, [pin(argument)], [pin(term(wrong), false)]];
    }
    const broken = literals.find(
      ({ atom: { relation, left, right }, holds }) => relation.holds(left.read(textOf), right.read(textOf)) !== holds,
    );
    if (!broken) return undefined;
    const { relation, left, right } = broken.atom;
    const holding = literals.flatMap(({ atom, holds }) => (holds && atom.left.key === left.key ? atom : []));
    const likely = broken.holds ? (relation.guesses?.(left, right, holding) ?? []).map(([a, b]) => equation(a, b)) : [];
    const pins = [pin(right), pin(left), pin(right, false), pin(left, false)];
    const isNew = ({ atom, holds }: TheoryLiteral): boolean =>
      atom.left.text === undefined && !literals.some((each) => each.holds === holds && each.atom.key === atom.key);
    return [...likely, ...pins].filter(isNew).map((guess) => [guess]);
  }

  /**
   * Finds strings that satisfy the literals, or conflicts among them. Returns undefined if it finds neither.
   *
   * @param mayGuess If false, it looks only for conflicts.
   */
  solve(
    literals: readonly TheoryLiteral[],
    mayGuess = true,
  ): { readonly conflicts: TheoryConflict["conflict"][] } | { readonly textOf: TextOf } | undefined {
    const conflicts: TheoryConflict["conflict"][] = [];
    let first = this.#solveExactPart(literals);
    // Finding several conflicts at once saves calls to Z3.
    for (let rest = literals; first && "conflict" in first; first = this.#solveExactPart(rest)) {
      const conflict = this.#minimiseConflict(first.conflict);
      if (conflicts.push(conflict) === MAX_CONFLICTS) break;
      rest = rest.filter((literal) => literal !== (conflict.findLast(({ holds }) => !holds) ?? conflict.at(-1)));
    }
    if (conflicts.length > 0) return { conflicts };
    if (!mayGuess) return undefined;
    let guesses = 0;
    const repair = (
      all: readonly TheoryLiteral[],
      solved: PartialSolution | TheoryConflict | undefined,
      depth: number,
    ): TextOf | undefined => {
      if (!solved || "conflict" in solved) return undefined;
      const textOf = this.#beautify(solved);
      const options = this.#guesses(all, textOf);
      if (!options) return textOf;
      for (const more of depth > 0 ? options.map((guess) => [...all, ...guess]) : []) {
        const found = guesses++ < MAX_GUESSES ? repair(more, this.#solveExactPart(more), depth - 1) : undefined;
        if (found) return found;
      }
      return undefined;
    };
    const hard = resultsIn(literals).length + literals.filter(({ atom }) => atom.right.text === undefined).length;
    const textOf = repair(literals, first, hard + 2);
    return textOf && { textOf };
  }

  /** Removes the literals that a conflict does not need, since a smaller conflict rules out more assignments. */
  #minimiseConflict(conflict: readonly TheoryLiteral[]): readonly TheoryLiteral[] {
    return conflict.reduce((kept, literal) => {
      const rest = kept.filter((each) => each !== literal);
      return this.isConflict(rest) ? rest : kept;
    }, conflict);
  }

  isConflict(literals: readonly TheoryLiteral[]): boolean {
    return "conflict" in (this.#solveExactPart(literals) ?? {});
  }
}
