import { getOrInsert } from "../../../util/caches";

/** One character out of some, or out of all but some; or any run of those. */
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

/** The steps that may come next, after the characters so far. */
export interface AutomatonState {
  readonly id: number;
  readonly positions: readonly number[];
  readonly accepts: boolean;
  /** No more characters can change whether it accepts. */
  readonly isSettled: boolean;
  readonly next: Map<string, AutomatonState>;
}

/** Reads a text against a pattern. Its states are made as they are reached. */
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
    // Whatever could follow from before a run of anything can follow from that run too.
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
