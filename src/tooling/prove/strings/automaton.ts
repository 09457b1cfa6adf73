import { getOrInsert } from "../../../util/caches";

/** One element of a pattern: a character in a set (or outside it, if negated), or any number of such characters. */
export interface PatternElement {
  readonly characters: string;
  readonly isNegated: boolean;
  readonly repeats: boolean;
}

export const oneOf = (characters: string, isNegated = false): PatternElement => ({
  characters,
  isNegated,
  repeats: false,
});
export const ANY_RUN: PatternElement = { characters: "", isNegated: true, repeats: true };
export const exactly = (text: string): PatternElement[] => [...text].map((character) => oneOf(character));

export const acceptsCharacter = ({ characters, isNegated }: PatternElement, character: string): boolean =>
  characters.includes(character) !== isNegated;

/** A state of the automaton: the positions in the pattern that the characters so far can lead to. */
export interface AutomatonState {
  readonly id: number;
  readonly positions: readonly number[];
  readonly accepts: boolean;
  /** True if no further characters can change `accepts`. */
  readonly isSettled: boolean;
  readonly next: Map<string, AutomatonState>;
}

/** A deterministic finite automaton for a pattern, built lazily by the subset construction. */
export class Automaton {
  readonly start: AutomatonState;
  readonly #states = new Map<string, AutomatonState>();

  constructor(readonly elements: readonly PatternElement[]) {
    this.start = this.#state([0]);
  }

  #state(reached: readonly number[]): AutomatonState {
    const { elements } = this;
    const all = new Set(reached);
    for (const position of all) if (elements[position]?.repeats) all.add(position + 1);
    // A `*` can absorb anything, so the positions before the last `*` that was reached are redundant.
    const from = Math.max(0, ...[...all].filter((position) => elements[position] === ANY_RUN));
    const positions = [...all].filter((position) => position >= from).sort((a, b) => a - b);
    return getOrInsert(this.#states, positions.join(), () => ({
      id: this.#states.size,
      positions,
      accepts: all.has(elements.length),
      isSettled: positions.length === 0 || (from === elements.length - 1 && elements[from] === ANY_RUN),
      next: new Map(),
    }));
  }

  after(state: AutomatonState, text: string): AutomatonState {
    for (const character of text) {
      if (state.isSettled) break;
      const { positions, next } = state;
      state = getOrInsert(next, character, () =>
        this.#state(
          positions.flatMap((position) => {
            const element = this.elements[position];
            return element && acceptsCharacter(element, character) ? [element.repeats ? position : position + 1] : [];
          }),
        ),
      );
    }
    return state;
  }
}
