// The comparisons of texts. To the solver each is a Boolean, and `theory.ts` finds the texts.
import { getOrInsert } from "../../../util/caches";
import { hasWildcard, matchesGlob } from "../../../util/glob";
import { FALSE, not, truth, TRUE, variable, type Bool } from "../logic/formula";
import { ANY_RUN, exactly, oneOf, type Step } from "./automaton";
import { newestIn, term, unknownText, withoutCommonEnds, type Term } from "./terms";

export interface Relation {
  readonly name: string;
  holds(left: string, right: string): boolean;
  /** What the left side matches, given the right. */
  pattern(right: string): Step[];
  /** Equations that are likely to make it hold. */
  guesses?(left: Term, right: Term): [Term, Term][];
}

export const EQUAL: Relation = { name: "=", holds: (a, b) => a === b, pattern: exactly };

export const GLOB: Relation = {
  name: "glob",
  holds: matchesGlob,
  pattern: (glob) => [...glob].map((each) => (each === "*" ? ANY_RUN : each === "?" ? oneOf("", true) : oneOf(each))),
  guesses: (text, glob) => [
    [glob, text],
    [glob, term("*")],
  ],
};

const STARTS: Relation = {
  name: "starts",
  holds: (text, start) => text.startsWith(start),
  pattern: (start) => [...exactly(start), ANY_RUN],
  guesses: (text, start) => {
    const ending = typeof text.parts.at(-1) === "string" ? (text.parts.at(-1) as string) : "";
    return [
      [text, start],
      [text, term(start, unknownText("x"), ending)],
    ];
  },
};

const containing = (name: string, isNegated: boolean): Relation => ({
  name,
  holds: (text, characters) => [...text].some((each) => characters.includes(each) !== isNegated),
  pattern: (characters) => [ANY_RUN, oneOf(characters, isNegated), ANY_RUN],
});
const HAS_ONE_OF = containing("has", false);
export const HAS_OTHERS = containing("has others", true);

export class Atom {
  readonly key: string;

  constructor(
    readonly relation: Relation,
    readonly left: Term,
    readonly right: Term,
  ) {
    this.key = `${relation.name} ${left.key} ${right.key}`;
  }
}

/** The comparison in its simplest form, or its outcome where that is plain. */
export function atom(relation: Relation, left: Term, right: Term): Atom | boolean {
  if (left.text !== undefined && right.text !== undefined) return relation.holds(left.text, right.text);
  if (left.key === right.key) return true;
  if (relation === GLOB && right.text === "*") return true;
  if (relation === GLOB && right.text !== undefined && !hasWildcard(right.text)) return atom(EQUAL, left, right);
  if (relation !== EQUAL) return new Atom(relation, left, right);
  const [a, b] = withoutCommonEnds(left, right) ?? [];
  if (!a || !b || (a.text !== undefined && b.text !== undefined)) return false;
  return a.text !== undefined || (b.text === undefined && b.key < a.key)
    ? new Atom(EQUAL, b, a)
    : new Atom(EQUAL, a, b);
}

function claim(relation: Relation, left: Term, right: Term): Bool {
  const found = atom(relation, left, right);
  if (typeof found === "boolean") return truth(found);
  return getOrInsert(newestIn(found.left, found.right).claims, found.key, () => variable("truth", found));
}

export const equal = (a: Term, b: Term): Bool => claim(EQUAL, a, b);
export const glob = (text: Term, pattern: Term): Bool => claim(GLOB, text, pattern);
export const startsWith = (text: Term, start: Term): Bool => (start.text === "" ? TRUE : claim(STARTS, text, start));
export const hasOneOf = (text: Term, characters: string): Bool =>
  characters === "" ? FALSE : claim(HAS_ONE_OF, text, term(characters));
export const hasOnly = (text: Term, characters: string): Bool => not(claim(HAS_OTHERS, text, term(characters)));

export const DIGITS = "0123456789";
export const LOWER_CASE = "abcdefghijklmnopqrstuvwxyz";
export const ALPHANUMERIC = LOWER_CASE + DIGITS + LOWER_CASE.toUpperCase();
