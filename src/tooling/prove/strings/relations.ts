// Comparisons of strings. Z3 sees each as a Boolean variable, and theory.ts finds strings that fit Z3's choice.
import { getOrInsert } from "../../../util/caches";
import { foldLetters, hasWildcard, matchesAnyCase, matchesGlob } from "../../../util/glob";
import { findsRegex, whyInvalidRegex } from "../../../util/regex";
import { and, FALSE, not, bool, TRUE, variable, type Bool } from "../logic/formula";
import { ANY_RUN, exactly, oneOf, PatternAutomaton, type Automaton } from "./automaton";
import { RegexAutomaton } from "./regex-automaton";
import { newestIn, term, stringVariable, withoutCommonEnds, type StringTerm } from "./terms";

export interface StringRelation {
  readonly name: string;
  holds(left: string, right: string): boolean;
  /** True if the relation holds between every string and itself. */
  readonly isReflexive?: boolean;
  /** The automaton that accepts the left side, given a constant right side. Without one, strings are only guessed. */
  automaton?(right: string): Automaton;
  /**
   * For a relation with no automaton: if a string has this relation to `right`, whether the string has the relation
   * `other` to `otherRight`. Undefined if that does not follow.
   */
  implies?(right: string, other: StringRelation, otherRight: string): boolean | undefined;
  /**
   * Equations that are likely to make the relation hold, for when no automaton applies.
   *
   * @param holding All the comparisons of the left side that must hold.
   */
  guesses?(left: StringTerm, right: StringTerm, holding: readonly StringAtom[]): [StringTerm, StringTerm][];
}

export const EQUAL: StringRelation = {
  name: "=",
  isReflexive: true,
  holds: (a, b) => a === b,
  automaton: (text) => new PatternAutomaton(exactly(text)),
};

const globAutomaton = (glob: string, spellingsOf: (character: string) => string): Automaton =>
  new PatternAutomaton(
    [...glob].map((each) => (each === "*" ? ANY_RUN : each === "?" ? oneOf("", true) : oneOf(spellingsOf(each)))),
  );

export const GLOB: StringRelation = {
  name: "glob",
  holds: matchesGlob,
  isReflexive: true,
  automaton: (glob) => globAutomaton(glob, (character) => character),
  guesses: (text, glob) => [
    [glob, text],
    [glob, term("*")],
  ],
};

function casesOf(character: string): string {
  const letters = [...LOWER_CASE, ...LOWER_CASE.toUpperCase(), "\u017f", "\u212a"];
  return letters.filter((each) => foldLetters(each) === foldLetters(character)).join("") || character;
}

const IGLOB: StringRelation = {
  ...GLOB,
  name: "iglob",
  holds: matchesAnyCase,
  automaton: (glob) => globAutomaton(glob, casesOf),
};

/** The pattern on the right is valid, and is found in the text on the left. */
export const REGEX: StringRelation = {
  name: "regex",
  holds: (text, pattern) => findsRegex(text, pattern) === true,
  automaton: (pattern) => (whyInvalidRegex(pattern) ? new PatternAutomaton([oneOf("")]) : new RegexAutomaton(pattern)),
  guesses: (text, pattern) => [
    [pattern, text],
    [pattern, term(".*")],
  ],
};

/** The left side is not a valid regular expression. The right side is ignored. */
const INVALID_REGEX: StringRelation = {
  name: "invalid regex",
  holds: (pattern) => whyInvalidRegex(pattern) !== undefined,
  guesses: (pattern) => [[pattern, term("(")]],
};

const STARTS: StringRelation = {
  name: "starts",
  holds: (text, start) => text.startsWith(start),
  isReflexive: true,
  automaton: (start) => new PatternAutomaton([...exactly(start), ANY_RUN]),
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
  automaton: (characters) => new PatternAutomaton([ANY_RUN, oneOf(characters, isNegated), ANY_RUN]),
});
const HAS_ONE_OF = containing("has", false);
const HAS_OTHERS = containing("has others", true);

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
  if (relation.isReflexive && left.key === right.key) return true;
  if (relation === GLOB && right.text === "*") return true;
  if (relation === GLOB && right.text !== undefined && !hasWildcard(right.text)) return atom(EQUAL, left, right);
  if (relation !== EQUAL) return new StringAtom(relation, left, right);
  const [a, b] = withoutCommonEnds(left, right) ?? [];
  if (!a || !b || (a.text !== undefined && b.text !== undefined)) return false;
  return a.text !== undefined || (b.text === undefined && b.key < a.key)
    ? new StringAtom(EQUAL, b, a)
    : new StringAtom(EQUAL, a, b);
}

export function claim(relation: StringRelation, left: StringTerm, right: StringTerm): Bool {
  const found = atom(relation, left, right);
  if (typeof found === "boolean") return bool(found);
  return getOrInsert(newestIn(found.left, found.right).claims, found.key, () => variable("boolean", found));
}

export const equal = (a: StringTerm, b: StringTerm): Bool => claim(EQUAL, a, b);
export const glob = (text: StringTerm, pattern: StringTerm): Bool => claim(GLOB, text, pattern);
export const iglob = (text: StringTerm, pattern: StringTerm): Bool => claim(IGLOB, text, pattern);
export const isInvalidRegex = (pattern: StringTerm): Bool => claim(INVALID_REGEX, pattern, term());
export const regex = (text: StringTerm, pattern: StringTerm): Bool =>
  and(not(isInvalidRegex(pattern)), claim(REGEX, text, pattern));
export const startsWith = (text: StringTerm, start: StringTerm): Bool =>
  start.text === "" ? TRUE : claim(STARTS, text, start);
export const hasOneOf = (text: StringTerm, characters: string): Bool =>
  characters === "" ? FALSE : claim(HAS_ONE_OF, text, term(characters));
export const hasOnly = (text: StringTerm, characters: string): Bool => not(claim(HAS_OTHERS, text, term(characters)));

export const DIGITS = "0123456789";
export const LOWER_CASE = "abcdefghijklmnopqrstuvwxyz";
export const ALPHANUMERIC = LOWER_CASE + DIGITS + LOWER_CASE.toUpperCase();
