// Given which comparisons hold, finds the texts. Where it says that there are none, that is a proof.
import { getOrInsert } from "../../../util/caches";
import { ANY_RUN, Automaton, oneOf, type PatternElement } from "./automaton";
import { ALPHANUMERIC, StringAtom, atom, EQUAL, HAS_OTHERS } from "./relations";
import { satisfy, type PatternConstraint, type StringAssignment } from "./search";
import { term, variablesIn, type StringTerm, type StringVariable } from "./terms";

const MAX_GUESSES = 120;
const MAX_CONFLICTS = 8;

export interface TheoryLiteral {
  readonly atom: StringAtom;
  readonly holds: boolean;
}

/** Literals that cannot all be so. */
interface TheoryConflict {
  readonly conflict: readonly TheoryLiteral[];
}

export type TextOf = (unknown: StringVariable) => string;

const equation = (left: StringTerm, right: StringTerm, holds = true): TheoryLiteral => ({
  atom: new StringAtom(EQUAL, left, right),
  holds,
});
const isEquation = (literal: TheoryLiteral): boolean => literal.holds && literal.atom.relation === EQUAL;

const runOf = (characters: string): PatternElement => ({ ...oneOf(characters), repeats: true });

/** The unknowns that are results of functions, those inside arguments too. */
function resultsIn(literals: readonly TheoryLiteral[]): StringVariable[] {
  const all = new Set(variablesIn(literals.flatMap(({ atom }) => [atom.left, atom.right])));
  for (const { origin } of all) for (const inner of variablesIn(origin ? [origin.argument] : [])) all.add(inner);
  return [...all].filter(({ origin }) => origin);
}

function rangesIn(literals: readonly TheoryLiteral[]): TheoryLiteral[] {
  return resultsIn(literals).flatMap((result) => {
    const { range } = result.origin!.fn;
    return range ? { atom: new StringAtom(HAS_OTHERS, term(result), term(range)), holds: false } : [];
  });
}

/** Puts terms in place of the unknowns that equations define. A function gives one result for one argument. */
class Substitution {
  /** The given equations, and those that follow from them. */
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
    // A function's result stays where it can, since its argument is guessed from it.
    if (found.left.soleVariable?.origin) sides.reverse();
    for (const [side, other] of [sides, sides.toReversed()] as [StringTerm, StringTerm][]) {
      if (side.soleVariable && !variablesIn([other]).includes(side.soleVariable))
        return void this.#terms.set(side.soleVariable, other);
    }
  }

  term(given: StringTerm): StringTerm {
    return given.with((unknown) => {
      const found = this.#terms.get(unknown);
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
  readonly texts: StringAssignment;
}

export class StringTheory {
  readonly #automata = new Map<string, Automaton>();

  #automaton(key: string, elements: () => PatternElement[]): Automaton {
    return getOrInsert(this.#automata, key, () => new Automaton(elements()));
  }

  /** Meets the literals that have a known text on their right once equations are solved. The rest are left to chance. */
  #solveExactPart(literals: readonly TheoryLiteral[]): PartialSolution | TheoryConflict | undefined {
    const substitution = new Substitution(literals);
    const conflictOf = (culprits: readonly TheoryLiteral[]): TheoryConflict => ({
      conflict: literals.filter((literal) => isEquation(literal) || culprits.includes(literal)),
    });
    const seen = new Map<string, TheoryLiteral>();
    const constraints: (PatternConstraint & { literal: TheoryLiteral })[] = [];
    for (const literal of new Set([...substitution.equations, ...literals, ...rangesIn(literals)])) {
      const found = substitution.atom(literal.atom);
      if (found === literal.holds) continue;
      if (typeof found === "boolean") return conflictOf([literal]);
      const duplicate = getOrInsert(seen, found.key, () => literal);
      if (duplicate.holds !== literal.holds) return conflictOf([duplicate, literal]);
      const { relation, left, right } = found;
      const { text } = right;
      if (text === undefined || new Set(variablesIn([left])).size < left.occurrences.length) continue;
      const automaton = this.#automaton(`${relation.name} ${text}`, () => relation.pattern(text));
      constraints.push({ term: left, automaton, matches: literal.holds, literal });
    }
    const texts: StringAssignment = new Map();
    constraints.sort((a, b) => Number(b.matches) - Number(a.matches));
    const conflict = satisfy(constraints, texts);
    if (conflict === "gave up") return undefined;
    return conflict ? conflictOf(conflict.map(({ literal }) => literal)) : { substitution, constraints, texts };
  }

  /** Gives each unknown its usual text where it can have that, and else one of plain characters. */
  #beautify({ substitution, constraints, texts }: PartialSolution): TextOf {
    let kept = constraints;
    for (const unknown of [...texts.keys()]) {
      const { preferred, origin } = unknown;
      const plain = origin?.fn.characters ?? `${ALPHANUMERIC}_-`;
      const niceForms = [
        this.#automaton(`${EQUAL.name} ${preferred}`, () => EQUAL.pattern(preferred)),
        this.#automaton(`word ${plain}`, () => [oneOf(ALPHANUMERIC), runOf(plain), oneOf(ALPHANUMERIC)]),
        this.#automaton(`ends well ${plain}`, () => [runOf(plain), oneOf(ALPHANUMERIC)]),
        this.#automaton("ends well", () => [oneOf(".", true), ANY_RUN, oneOf(ALPHANUMERIC)]),
      ];
      for (const automaton of niceForms) {
        const [withNiceForm, tried] = [[{ term: term(unknown), automaton, matches: true }, ...kept], new Map(texts)];
        if (satisfy(withNiceForm, tried)) continue;
        kept = withNiceForm;
        for (const [each, text] of tried) texts.set(each, text);
        break;
      }
    }
    return (unknown) => substitution.term(term(unknown)).read((each) => texts.get(each) ?? each.preferred);
  }

  /** What to try next, if these texts break a literal or a function. */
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
    const likely = broken.holds ? (relation.guesses?.(left, right) ?? []).map(([a, b]) => equation(a, b)) : [];
    const pins = [pin(right), pin(left), pin(right, false), pin(left, false)];
    const isNew = ({ atom, holds }: TheoryLiteral): boolean =>
      atom.left.text === undefined && !literals.some((each) => each.holds === holds && each.atom.key === atom.key);
    return [...likely, ...pins].filter(isNew).map((guess) => [guess]);
  }

  /** @returns Undefined if it finds neither texts nor a proof. */
  solve(
    literals: readonly TheoryLiteral[],
  ): { readonly conflicts: TheoryConflict["conflict"][] } | { readonly textOf: TextOf } | undefined {
    const conflicts: TheoryConflict["conflict"][] = [];
    let first = this.#solveExactPart(literals);
    // To find several at once spares turns of the solver.
    for (let rest = literals; first && "conflict" in first; first = this.#solveExactPart(rest)) {
      const conflict = this.#minimiseConflict(first.conflict);
      if (conflicts.push(conflict) === MAX_CONFLICTS) break;
      rest = rest.filter((literal) => literal !== (conflict.findLast(({ holds }) => !holds) ?? conflict.at(-1)));
    }
    if (conflicts.length > 0) return { conflicts };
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

  /** The fewer literals a clash has, the more it rules out. */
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
