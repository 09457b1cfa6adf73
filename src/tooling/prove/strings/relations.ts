// Comparisons of strings. Z3 sees each as a Boolean variable, and theory.ts finds strings that fit Z3's choice.
import { getOrInsert } from "../../../util/caches";
import { hasWildcard, matchesGlob } from "../../../util/glob";
import { FALSE, not, bool, TRUE, variable, type Bool } from "../logic/formula";
import { ANY_RUN, exactly, oneOf, type PatternElement } from "./automaton";
import { newestIn, term, stringVariable, withoutCommonEnds, type StringTerm } from "./terms";

export interface StringRelation {
  readonly name: string;
  holds(left: string, right: string): boolean;
  /** The pattern that the left side must match, given a constant right side. */
  pattern(right: string): PatternElement[];
  /** Equations that are likely to make the relation hold, for when the right side is not constant. */
  guesses?(left: StringTerm, right: StringTerm): [StringTerm, StringTerm][];
}

export const EQUAL: StringRelation = { name: "=", holds: (a, b) => a === b, pattern: exactly };

export const GLOB: StringRelation = {
  name: "glob",
  holds: matchesGlob,
  pattern: (glob) => [...glob].map((each) => (each === "*" ? ANY_RUN : each === "?" ? oneOf("", true) : oneOf(each))),
  guesses: (text, glob) => [
    [glob, text],
    [glob, term("*")],
  ],
};

const STARTS: StringRelation = {
  name: "starts",
  holds: (text, start) => text.startsWith(start),
  pattern: (start) => [...exactly(start), ANY_RUN],
  guesses: (text, start) => {
    const ending = typeof text.parts.at(-1) === "string" ? (text.parts.at(-1) as string) : "";
    return [
      [text, start],
      [text, term(start, stringVariable("x"), ending)],
    ];
  },
};

const containing = (name: string, isNegated: boolean): StringRelation => ({
  name,
  holds: (text, characters) => [...text].some((each) => characters.includes(each) !== isNegated),
  pattern: (characters) => [ANY_RUN, oneOf(characters, isNegated), ANY_RUN],
});
const HAS_ONE_OF = containing("has", false);
export const HAS_OTHERS = containing("has others", true);

/** One comparison of two terms: an atom of the string theory. */
export class StringAtom {
  readonly key: string;

  constructor(
    readonly relation: StringRelation,
    readonly left: StringTerm,
    readonly right: StringTerm,
  ) {
    this.key = `${relation.name} ${left.key} ${right.key}`;
  }
}

/** The comparison in its simplest form, or its result if that is already certain. */
export function atom(relation: StringRelation, left: StringTerm, right: StringTerm): StringAtom | boolean {
  if (left.text !== undefined && right.text !== undefined) return relation.holds(left.text, right.text);
  if (left.key === right.key) return true;
  if (relation === GLOB && right.text === "*") return true;
  if (relation === GLOB && right.text !== undefined && !hasWildcard(right.text)) return atom(EQUAL, left, right);
  if (relation !== EQUAL) return new StringAtom(relation, left, right);
  const [a, b] = withoutCommonEnds(left, right) ?? [];
  if (!a || !b || (a.text !== undefined && b.text !== undefined)) return false;
  return a.text !== undefined || (b.text === undefined && b.key < a.key)
    ? new StringAtom(EQUAL, b, a)
    : new StringAtom(EQUAL, a, b);
}

function claim(relation: StringRelation, left: StringTerm, right: StringTerm): Bool {
  const found = atom(relation, left, right);
  if (typeof found === "boolean") return bool(found);
  return getOrInsert(newestIn(found.left, found.right).claims, found.key, () => variable("boolean", found));
}

export const equal = (a: StringTerm, b: StringTerm): Bool => claim(EQUAL, a, b);
export const glob = (text: StringTerm, pattern: StringTerm): Bool => claim(GLOB, text, pattern);
export const startsWith = (text: StringTerm, start: StringTerm): Bool =>
  start.text === "" ? TRUE : claim(STARTS, text, start);
export const hasOneOf = (text: StringTerm, characters: string): Bool =>
  characters === "" ? FALSE : claim(HAS_ONE_OF, text, term(characters));
export const hasOnly = (text: StringTerm, characters: string): Bool => not(claim(HAS_OTHERS, text, term(characters)));

export const DIGITS = "0123456789";
export const LOWER_CASE = "abcdefghijklmnopqrstuvwxyz";
export const ALPHANUMERIC = LOWER_CASE + DIGITS + LOWER_CASE.toUpperCase();
