// Given which comparisons hold, finds the texts. Where it says that there are none, that is a proof.
import { getOrInsert } from "../../../util/caches";
import { ANY_RUN, Automaton, oneOf, type Step } from "./automaton";
import { ALPHANUMERIC, Atom, atom, EQUAL, HAS_OTHERS } from "./relations";
import { satisfy, type Constraint, type Texts } from "./search";
import { term, unknownsIn, type Term, type Unknown } from "./terms";

const MOST_GUESSES = 120;
const MOST_CLASHES = 8;

export interface Literal {
  readonly atom: Atom;
  readonly holds: boolean;
}

/** Literals that cannot all be so. */
interface Clash {
  readonly clash: readonly Literal[];
}

export type TextOf = (unknown: Unknown) => string;

const equation = (left: Term, right: Term, holds = true): Literal => ({ atom: new Atom(EQUAL, left, right), holds });
const isEquation = (literal: Literal): boolean => literal.holds && literal.atom.relation === EQUAL;

const runOf = (characters: string): Step => ({ ...oneOf(characters), repeats: true });

/** The unknowns that are results of functions, those inside arguments too. */
function resultsIn(literals: readonly Literal[]): Unknown[] {
  const all = new Set(unknownsIn(literals.flatMap(({ atom }) => [atom.left, atom.right])));
  for (const { origin } of all) for (const inner of unknownsIn(origin ? [origin.argument] : [])) all.add(inner);
  return [...all].filter(({ origin }) => origin);
}

function rangesIn(literals: readonly Literal[]): Literal[] {
  return resultsIn(literals).flatMap((result) => {
    const { range } = result.origin!.fn;
    return range ? { atom: new Atom(HAS_OTHERS, term(result), term(range)), holds: false } : [];
  });
}

/** Puts terms in place of the unknowns that equations define. A function gives one result for one argument. */
class Substitution {
  /** The given equations, and those that follow from them. */
  readonly equations: Literal[];
  readonly #terms = new Map<Unknown, Term>();

  constructor(literals: readonly Literal[]) {
    this.equations = literals.filter(isEquation);
    const open = new Set(resultsIn(literals));
    for (let size = -1; size < this.#terms.size + this.equations.length;) {
      size = this.#terms.size + this.equations.length;
      for (const { atom } of this.equations) this.#define(this.atom(atom));
      const firsts = new Map<string, Unknown>();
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

  #define(found: Atom | boolean): void {
    if (typeof found === "boolean") return;
    const sides = [found.left, found.right];
    // A function's result stays where it can, since its argument is guessed from it.
    if (found.left.alone?.origin) sides.reverse();
    for (const [side, other] of [sides, sides.toReversed()] as [Term, Term][]) {
      if (side.alone && !unknownsIn([other]).includes(side.alone)) return void this.#terms.set(side.alone, other);
    }
  }

  term(given: Term): Term {
    return given.with((unknown) => {
      const found = this.#terms.get(unknown);
      return found && this.term(found);
    });
  }

  atom({ relation, left, right }: Atom): Atom | boolean {
    return atom(relation, this.term(left), this.term(right));
  }
}

interface Solved {
  readonly substitution: Substitution;
  readonly constraints: readonly Constraint[];
  readonly texts: Texts;
}

export class Theory {
  readonly #automata = new Map<string, Automaton>();

  #automaton(key: string, steps: () => Step[]): Automaton {
    return getOrInsert(this.#automata, key, () => new Automaton(steps()));
  }

  /** Meets the literals that have a known text on their right once equations are solved. The rest are left to chance. */
  #core(literals: readonly Literal[]): Solved | Clash | undefined {
    const substitution = new Substitution(literals);
    const clashOf = (culprits: readonly Literal[]): Clash => ({
      clash: literals.filter((literal) => isEquation(literal) || culprits.includes(literal)),
    });
    const seen = new Map<string, Literal>();
    const constraints: (Constraint & { literal: Literal })[] = [];
    for (const literal of new Set([...substitution.equations, ...literals, ...rangesIn(literals)])) {
      const found = substitution.atom(literal.atom);
      if (found === literal.holds) continue;
      if (typeof found === "boolean") return clashOf([literal]);
      const twin = getOrInsert(seen, found.key, () => literal);
      if (twin.holds !== literal.holds) return clashOf([twin, literal]);
      const { relation, left, right } = found;
      const { text } = right;
      if (text === undefined || new Set(unknownsIn([left])).size < left.slots.length) continue;
      const automaton = this.#automaton(`${relation.name} ${text}`, () => relation.pattern(text));
      constraints.push({ term: left, automaton, matches: literal.holds, literal });
    }
    const texts: Texts = new Map();
    constraints.sort((a, b) => Number(b.matches) - Number(a.matches));
    const clash = satisfy(constraints, texts);
    if (clash === "gave up") return undefined;
    return clash ? clashOf(clash.map(({ literal }) => literal)) : { substitution, constraints, texts };
  }

  /** Gives each unknown its usual text where it can have that, and else one of plain characters. */
  #tidy({ substitution, constraints, texts }: Solved): TextOf {
    let kept = constraints;
    for (const unknown of [...texts.keys()]) {
      const { usual, origin } = unknown;
      const plain = origin?.fn.characters ?? `${ALPHANUMERIC}_-`;
      const wishes = [
        this.#automaton(`${EQUAL.name} ${usual}`, () => EQUAL.pattern(usual)),
        this.#automaton(`word ${plain}`, () => [oneOf(ALPHANUMERIC), runOf(plain), oneOf(ALPHANUMERIC)]),
        this.#automaton(`ends well ${plain}`, () => [runOf(plain), oneOf(ALPHANUMERIC)]),
        this.#automaton("ends well", () => [oneOf(".", true), ANY_RUN, oneOf(ALPHANUMERIC)]),
      ];
      for (const automaton of wishes) {
        const [wished, tried] = [[{ term: term(unknown), automaton, matches: true }, ...kept], new Map(texts)];
        if (satisfy(wished, tried)) continue;
        kept = wished;
        for (const [each, text] of tried) texts.set(each, text);
        break;
      }
    }
    return (unknown) => substitution.term(term(unknown)).read((each) => texts.get(each) ?? each.usual);
  }

  /** What to try next, if these texts break a literal or a function. */
  #guesses(literals: readonly Literal[], textOf: TextOf): Literal[][] | undefined {
    const pin = (side: Term, holds = true): Literal => equation(side, term(side.read(textOf)), holds);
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
    const isNew = ({ atom, holds }: Literal): boolean =>
      atom.left.text === undefined && !literals.some((each) => each.holds === holds && each.atom.key === atom.key);
    return [...likely, ...pins].filter(isNew).map((guess) => [guess]);
  }

  /** @returns Undefined if it finds neither texts nor a proof. */
  solve(
    literals: readonly Literal[],
  ): { readonly clashes: Clash["clash"][] } | { readonly textOf: TextOf } | undefined {
    const clashes: Clash["clash"][] = [];
    let first = this.#core(literals);
    // To find several at once spares turns of the solver.
    for (let rest = literals; first && "clash" in first; first = this.#core(rest)) {
      const clash = this.#smallest(first.clash);
      if (clashes.push(clash) === MOST_CLASHES) break;
      rest = rest.filter((literal) => literal !== (clash.findLast(({ holds }) => !holds) ?? clash.at(-1)));
    }
    if (clashes.length > 0) return { clashes };
    let guesses = 0;
    const mend = (all: readonly Literal[], solved: Solved | Clash | undefined, depth: number): TextOf | undefined => {
      if (!solved || "clash" in solved) return undefined;
      const textOf = this.#tidy(solved);
      const options = this.#guesses(all, textOf);
      if (!options) return textOf;
      for (const more of depth > 0 ? options.map((guess) => [...all, ...guess]) : []) {
        const found = guesses++ < MOST_GUESSES ? mend(more, this.#core(more), depth - 1) : undefined;
        if (found) return found;
      }
      return undefined;
    };
    const hard = resultsIn(literals).length + literals.filter(({ atom }) => atom.right.text === undefined).length;
    const textOf = mend(literals, first, hard + 2);
    return textOf && { textOf };
  }

  /** The fewer literals a clash has, the more it rules out. */
  #smallest(clash: readonly Literal[]): readonly Literal[] {
    return clash.reduce((kept, literal) => {
      const rest = kept.filter((each) => each !== literal);
      return this.isClash(rest) ? rest : kept;
    }, clash);
  }

  isClash(literals: readonly Literal[]): boolean {
    return "clash" in (this.#core(literals) ?? {});
  }
}
